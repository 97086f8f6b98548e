"""Steps as a table of what changed: the distinct transitions, by each component."""

from typing import NamedTuple

import numpy as np

from ...envs.simulators.observation_spec import FEW_VALUES
from ...envs.simulators.rules import VALUE, Component, Rule, cells, readable_parts
from ...envs.simulators.trajectory import StepTask, Trajectory


class Changes(NamedTuple):
    """T distinct transitions, over C components.

    Shares are taken over distinct transitions, so that they describe the world, and depend little
    on what the policy happens to repeat.
    """

    components: list[Component]
    before: np.ndarray  # [C, T]
    after: np.ndarray  # [C, T]
    changed: np.ndarray  # [C, T]
    action: np.ndarray  # all alike, unless actions are `Discrete`
    rewarded: np.ndarray
    terminal: np.ndarray
    times: np.ndarray  # how often each was seen
    order: np.ndarray  # for each row of the steps, its transition, or −1 where they break off

    @classmethod
    def of(cls, steps: Trajectory, task: StepTask, usual_reward: float) -> "Changes":
        spec, (rows,) = task.observations, steps.acted.nonzero()
        parts = readable_parts(spec)
        first, ids = _distinct([steps.observation[n] for n in parts])
        action = steps.action[rows, 0] * task.actions.is_discrete
        figures = ids[rows], ids[rows + 1], action, steps.reward[rows] > usual_reward
        table = np.column_stack([*figures, steps.terminal[rows]]).astype(np.int64)
        kept, which = _distinct([table])
        start, end, action, rewarded, terminal = table[kept].T
        components, columns = [], []
        for n in parts:
            array = steps.observation[n][first]
            components += [Component(n, place) for place in range(array[0].size)]
            columns += list(array.reshape(len(array), -1).T)
            if spec.parts[n].is_grid:
                for channel, values in enumerate(cells(spec.parts[n], array).transpose(2, 0, 1)):
                    for value in _things(values):
                        components.append(Component(n, channel, value))
                        columns.append((values == value).sum(axis=1, dtype=np.int16))
        is_small = all(np.abs(x.astype(float)).max() < 2**15 for x in columns)
        values = np.array(columns, np.int16 if is_small else np.int64)
        before, after = values.take(start, axis=1), values.take(end, axis=1)
        flags = rewarded > 0, terminal > 0
        order = np.full(steps.size, -1)
        order[rows] = which
        counts = np.bincount(which), order
        return cls(components, before, after, before != after, action, *flags, *counts)

    def meeting(self, rule: Rule) -> np.ndarray:
        """[T]: where an intent is completed, or a feature changes."""
        if rule.component is None:
            return self.rewarded
        if rule.component not in self.components:
            return np.zeros(len(self.times), bool)
        c = self.components.index(rule.component)
        if rule == Rule(VALUE, rule.component):
            return self.changed[c]
        return rule.holds(self.before[c], self.action, self.after[c], 0)

    def gaps(self, c: int) -> np.ndarray:
        """The numbers of steps from one of a component's changes to its next."""
        rows = np.flatnonzero(self.changed[c, self.order] & (self.order >= 0))
        return np.diff(rows)[np.diff(np.cumsum(self.order < 0)[rows]) == 0]

    def usual(self, c: int) -> int:
        """A component's most common value."""
        values, which = np.unique(self.before[c], return_inverse=True)
        return int(values[np.bincount(which, self.times).argmax()])


def _things(channel: np.ndarray) -> list[int]:
    """The values of a grid's channel that are worth counting: all but the background's."""
    values, counts = np.unique(channel, return_counts=True)
    things = np.delete(values, counts.argmax())
    return [int(x) for x in things] if len(values) <= FEW_VALUES else []


def _distinct(arrays: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each distinct kind among arrays [N, ...], and each row's kind."""
    rows = np.hstack([np.ascontiguousarray(x).reshape(len(x), -1).view(np.uint8) for x in arrays])
    keys = rows.view(f"V{rows.shape[1]}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True)[1:]
