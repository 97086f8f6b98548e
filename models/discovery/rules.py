"""Features and intents as data: rules over the numbers of an observation."""

from collections.abc import Sequence
from copy import copy
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...envs.simulators.observation_spec import ObservationSpec, Part, part_of
from ...envs.simulators.spaces import name_of
from ...envs.simulators.trajectory import StepTask, Trajectory

VALUE, HAPPENED, JUMPED = "value", "happened", "jumped"  # the kinds of feature
BECOMES, RISES, FALLS, TURNS = "becomes", "rises", "falls", "turns"
JUMPS, REWARDED = "jumps", "rewarded"
MOST_VALUES = 256  # of a feature. A number outside that range is taken modulo this.
FAR = 1e30  # stands in for an infinite number, so that becoming infinite is a jump like any other


class Component(NamedTuple):
    """One number of an observation, or how many cells of a grid's channel hold a value."""

    part: int  # of the `rule_spec`. Given features are counted back from its end.
    place: int  # in the flattened part; for a count, the channel
    counted: int | None = None  # the value, for a count

    @property
    def is_given(self) -> bool:
        return self.part < 0

    def read(self, spec: ObservationSpec, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """The component's values [N] in N observations, given as an array for each part."""
        array = arrays[self.part]
        if self.counted is None:
            numbers = array.reshape(len(array), -1)[:, self.place]
            return finite(numbers).astype(float if array.dtype.kind == "f" else np.int64)
        return (cells(spec.parts[self.part], array)[..., self.place] == self.counted).sum(axis=1)

    def size(self, spec: ObservationSpec) -> int:
        """How many values a feature can have that holds this component."""
        part = spec.parts[self.part]
        if self.counted is not None:
            return min(part.num_cells + 1, MOST_VALUES)
        low, high = part.low.flat[self.place], part.high.flat[self.place]
        return int(min(high + 1, MOST_VALUES)) if low >= 0 else MOST_VALUES

    def name(self, spec: ObservationSpec) -> str:
        """A name made of the observation's own keys, such as `inventory[5]`."""
        part = spec.parts[self.part]
        if self.counted is None:
            index = [int(x) for x in np.unravel_index(self.place, part.shape)]
            return f"{name_of(part.path)}{index or ''}"
        channel = f"[{self.place}]" if part.channels_first else f"[:, :, {self.place}]"
        return f"count of {self.counted} in {name_of(part.path)}{channel * (len(part.shape) == 3)}"


class Rule(NamedTuple):
    """A feature, or an intent that one step completes.

    | `kind` | Is |
    |---|---|
    | `VALUE` | A feature: the component's value |
    | `BECOMES` | The component changes to `after` |
    | `RISES`, `FALLS` | It changes upward, or downward |
    | `TURNS` | It changes from `before` to `after`, on a step with this `action` |
    | `HAPPENED` | A feature: how often that has happened in this episode, and not been undone |
    | `JUMPS` | It changes by more than `before`: up if `after` is 1, down if −1, either way if 0 |
    | `JUMPED` | A feature: whether it has in this episode, or if `after` is 1, which way last |
    | `REWARDED` | The reward is above `before` |
    """

    kind: str
    component: Component | None = None
    before: float = 0
    after: int = 0
    action: int = 0

    @property
    def is_feature(self) -> bool:
        return self.kind in (VALUE, HAPPENED, JUMPED)

    @property
    def feature(self) -> "Rule | None":
        """The feature in which this intent leaves its mark."""
        if self.kind in (TURNS, HAPPENED):
            return self._replace(kind=HAPPENED)
        if self.kind in (JUMPS, JUMPED):
            return self._replace(kind=JUMPED, after=abs(self.after))
        return None if self.kind == REWARDED else Rule(VALUE, self.component)

    @property
    def events(self) -> dict[str, "Rule"]:
        """The intents whose completion this feature remembers, by the names of its values.

        The first gives it the value 1, and the second 2. A `VALUE` remembers nothing, and has none.
        """
        if self.kind == JUMPED and self.after:
            return {"up": self._replace(kind=JUMPS), "down": self._replace(kind=JUMPS, after=-1)}
        kind = {HAPPENED: TURNS, JUMPED: JUMPS}.get(self.kind)
        return {"yes": self._replace(kind=kind)} if kind else {}

    def holds(self, before: Any, action: Any, after: Any, reward: Any) -> Any:
        """Whether a step completes this intent, given the component's values before and after.

        It takes one step, or arrays of them.
        """
        if self.kind == REWARDED:
            return reward > self.before
        if self.kind == BECOMES:
            return (before != self.after) & (after == self.after)
        if self.kind in (RISES, FALLS):
            return after > before if self.kind == RISES else after < before
        if self.kind in (JUMPS, JUMPED):
            is_directed = self.kind == JUMPS and self.after
            shift = (after - before) * self.after if is_directed else abs(after - before)
            return shift > self.before
        return (action == self.action) & (before == self.before) & (after == self.after)

    def progress(self, before: Any, action: Any, after: Any, reward: Any) -> Any:
        """1 if the step completes this intent, −1 if it undoes it, and else 0.

        As with a given intent, it undoes it if the same step backwards would complete it. Without
        that, the quickest way to open a door is to shut the one that has just been opened.
        """
        forward = self.holds(before, action, after, reward)
        return 2 * forward - (forward | self.holds(after, action, before, reward))

    def labels(self, steps: Trajectory, task: StepTask) -> np.ndarray:
        """The `progress` [N] that each of these steps makes."""
        values = np.zeros(steps.size)
        if self.component:
            values = self.component.read(rule_spec(task), with_features(steps, task).observation)
        progress = self.progress(values, steps.action[:, 0], np.roll(values, -1), steps.reward)
        return progress * steps.acted

    def name(self, spec: ObservationSpec) -> str:
        """The rule in words, as users see it, such as `inventory[5] rises`."""
        if self.component is None:
            return "is rewarded"
        subject = self.component.name(spec)
        change = f"{subject} from {self.before} to {self.after}"
        return {
            VALUE: subject,
            BECOMES: f"{subject} becomes {self.after}",
            TURNS: f"action {self.action} turns {change}",
            HAPPENED: f"action {self.action} has turned {change}",
            JUMPS: f"{subject} jumps" + {1: " up", -1: " down"}.get(self.after, ""),
            JUMPED: f"last jump of {subject}" if self.after else f"{subject} has jumped",
        }.get(self.kind, f"{subject} {self.kind}")


@lru_cache(maxsize=8)
def rule_spec(task: StepTask) -> ObservationSpec:
    """What rules are about: the parts of the observation, and then one for each given feature."""
    from gymnasium.spaces import Discrete

    spec, sizes = copy(task.observations), zip(task.feature_names, task.feature_sizes, strict=False)
    spec.parts = [*spec.parts, *(part_of(Discrete(size), (name,)) for name, size in sizes)]
    return spec


def with_features(steps: Trajectory, task: StepTask) -> Trajectory:
    """The steps with the given features appended to their observation, as in `rule_spec`."""
    given = steps.features.T[: len(task.feature_names)]
    return steps._replace(observation=(*steps.observation, *given))


def finite(numbers: np.ndarray) -> np.ndarray:
    """The numbers as rules read them, with `FAR` in place of infinity."""
    if numbers.dtype.kind != "f" or not np.isinf(numbers).any():
        return numbers
    return np.clip(numbers.astype(float), -FAR, FAR)


def readable_parts(task: StepTask, floats: bool) -> list[int]:
    """The places in `rule_spec` of the parts that discovery searches.

    Those hold whole numbers or bits, or with `floats` any numbers. Pictures and texts are left out,
    as no pixel or hashed bit means anything by itself.
    """
    parts = [(n, x) for n, x in enumerate(task.observations.parts) if not x.is_text]
    seen = [n for n, x in parts if (floats or x.dtype.kind != "f") and not x.is_picture]
    return [*seen, *range(-len(task.feature_names), 0)]


def channel_of(grid: Part, place: int) -> int:
    """The channel that holds the number at this place of the flattened grid."""
    if grid.channels_first:
        return place // grid.num_cells
    return place % (grid.low.size // grid.num_cells)


def cells(grid: Part, array: np.ndarray) -> np.ndarray:
    """Reshapes N observations of a grid to [N, cells, channels]."""
    array = np.moveaxis(array, 1, -1) if grid.channels_first else array
    return array.reshape(len(array), grid.num_cells, -1)
