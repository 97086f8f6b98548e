"""Single steps as a table in which discovery can look up what each one changed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...envs.simulators.observation_spec import FEW_VALUES, Part
from ...envs.simulators.trajectory import StepTask, Trajectory
from .rules import (
    JUMPED,
    JUMPS,
    VALUE,
    Component,
    Rule,
    cells,
    finite,
    readable_parts,
    rule_spec,
    with_features,
)


class Changes(NamedTuple):
    """The T distinct transitions among some steps, by what they did to each number observed.

    The C `components` hold whole numbers, and the Q `quantities` hold other floats. An array with
    no shape noted has an entry for each transition.

    Shares are taken over distinct transitions, so that they describe the world, and depend little
    on what the policy happens to repeat.
    """

    components: list[Component]
    before: np.ndarray  # [C, T]
    after: np.ndarray  # [C, T]
    changed: np.ndarray  # [C, T]
    quantities: list[Component]
    shifts: np.ndarray  # [Q, T]: by how much each changed
    action: np.ndarray  # all alike, unless actions are `Discrete`
    offered: np.ndarray  # the share of all transitions in which the mask allowed that action
    rewarded: np.ndarray
    terminal: np.ndarray
    times: np.ndarray  # how often each was seen
    order: np.ndarray  # for each row of the steps, its transition, or −1 where they break off

    @classmethod
    def of(cls, steps: Trajectory, task: StepTask, least_reward: float, floats: bool) -> "Changes":
        """Tabulates the steps.

        A step counts as rewarded if it pays more than `least_reward`. Parts of the observation that
        hold floats are read only with `floats`.
        """
        steps, spec = with_features(steps, task), rule_spec(task)
        parts, (rows,) = readable_parts(task, floats), steps.acted.nonzero()
        first, ids = _distinct([steps.observation[n] for n in parts])
        action = steps.action[rows, 0] * task.actions.is_discrete
        figures = ids[rows], ids[rows + 1], action, steps.reward[rows] > least_reward
        table = np.column_stack([*figures, steps.terminal[rows]]).astype(np.int64)
        kept, which = _distinct([table])
        start, end, action, rewarded, terminal = table[kept].T
        whole, others = {}, {}
        for n in parts:
            seen = finite(steps.observation[n][first])
            for component, column in _columns(n, spec.parts[n], seen):
                if _is_whole(column):
                    whole[component] = column
                elif not spec.parts[n].is_grid:
                    others[component] = column
        is_small = all(np.abs(x.astype(float)).max() < 2**15 for x in whole.values())
        values = np.array([*whole.values()], np.int16 if is_small else np.int64)
        before, after = (values.reshape(-1, len(first)).take(x, axis=1) for x in (start, end))
        levels = np.array([*others.values()], float).reshape(-1, len(first))
        quantities = list(others), levels.take(end, axis=1) - levels.take(start, axis=1)
        offered = np.ones(len(kept))
        if task.actions.is_discrete:
            offered = steps.mask[rows[kept]].mean(axis=0)[action - task.actions.numbered.start]
        flags = rewarded > 0, terminal > 0
        order = np.full(steps.size, -1)
        order[rows] = which
        counts = np.bincount(which), order
        numbers = list(whole), before, after, before != after
        return cls(*numbers, *quantities, action, offered, *flags, *counts)

    def meeting(self, rule: Rule) -> np.ndarray:
        """Which transitions [T] complete this intent, or change this feature."""
        if rule.component is None:
            return self.rewarded
        is_jump = rule.kind in (JUMPS, JUMPED)
        if is_jump and rule.component in self.quantities:
            return rule.holds(0, self.action, self.shifts[self.quantities.index(rule.component)], 0)
        if is_jump or rule.component not in self.components:
            return np.zeros(len(self.times), bool)
        c = self.components.index(rule.component)
        if rule == Rule(VALUE, rule.component):
            return self.changed[c]
        return rule.holds(self.before[c], self.action, self.after[c], 0)

    def among(self, rows: np.ndarray) -> np.ndarray:
        """Which transitions [T] occur in the marked rows [N] of the steps."""
        return np.isin(np.arange(len(self.times)), self.order[rows])

    def in_order(self, column: np.ndarray) -> np.ndarray:
        """Spreads a column [T] over the rows [N] of the steps. A row with no action gets 0."""
        return column[self.order] * (self.order >= 0)

    def gaps(self, events: np.ndarray) -> np.ndarray:
        """The numbers of steps from each of these [T] events to the next in the same episode."""
        rows = np.flatnonzero(self.in_order(events))
        return np.diff(rows)[np.diff(np.cumsum(self.order < 0)[rows]) == 0]

    def usual(self, c: int) -> int:
        """A component's most common value."""
        values, which = np.unique(self.before[c], return_inverse=True)
        return int(values[np.bincount(which, self.times).argmax()])


def _columns(n: int, part: Part, array: np.ndarray) -> Iterator[tuple[Component, np.ndarray]]:
    """The components of the `n`th part, each with its values [N] in the observations [N, ...]."""
    for place, column in enumerate(array.reshape(len(array), -1).T):
        yield Component(n, place), column
    for channel, values in enumerate(cells(part, array).transpose(2, 0, 1) if part.is_grid else ()):
        for value in _things(values):
            yield Component(n, channel, value), (values == value).sum(axis=1, dtype=np.int16)


def _is_whole(values: np.ndarray) -> bool:
    """Whether all are whole numbers. Floats from 2^24 on are so by rounding, and do not count."""
    return values.dtype.kind != "f" or bool(np.all((values % 1 == 0) & (np.abs(values) < 2.0**24)))


def _things(channel: np.ndarray) -> list[int]:
    """The values of a grid's channel that are worth counting: all but the background's."""
    values, counts = np.unique(channel, return_counts=True)
    things = np.delete(values, counts.argmax())
    return [int(x) for x in things] if len(values) <= FEW_VALUES and _is_whole(values) else []


def _distinct(arrays: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each distinct kind among arrays [N, ...], and each row's kind."""
    rows = np.hstack([np.ascontiguousarray(x).reshape(len(x), -1).view(np.uint8) for x in arrays])
    keys = rows.view(f"V{rows.shape[1]}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True)[1:]
