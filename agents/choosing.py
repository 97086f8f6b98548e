"""The policy over options: it follows the plan, unless the features prove to hide something."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..envs.simulators.experience import Features
from ..envs.simulators.faults import SimulatorFault
from ..models.planning.q_function import ActionValues, Effort, QFunction

MOST_IDLE_CALLS = 2000  # in a row that give no action, before their skills are given up
ROUNDING = 1e-12  # of a value: a smaller difference is a tie


class Chooser:
    """Chooses the options of one episode, or of a part of one.

    Attributes:
        q_function: The plan's values, with the memory of this episode's searches.
    """

    values: ActionValues  # for the latest choice

    def __init__(self, q_function: QFunction, rng: np.random.Generator) -> None:
        self.q_function, self._rng = q_function.anew(rng), rng
        self._failures: Counter[int] = Counter()  # of each option, since the features last changed
        self._idle: list[int] = []  # the options that gave no action, since the last step
        self._last = -1

    @property
    def effort(self) -> Effort:
        return self.q_function.effort

    def best(self, features: Features, achieved: Sequence[bool]) -> int:
        """The option of the highest value, given the intents that the episode has `achieved`."""
        return self.greedy(self.q_function.state(features, achieved))

    def greedy(self, state: Features) -> int:
        """The option of the highest value in a state.

        If it has changed nothing more often in a row than chance explains, the features hide why.
        A search then looks for a way without it. Otherwise every second try goes to another
        option, but only to one that is known to be better than failing for ever.
        """
        option = self._highest(state)
        option = self._instead_of(option, self.values) if self._keeps_failing(option) else option
        return self.q_function.call(option, state)

    def _keeps_failing(self, option: int) -> bool:
        patience = max(self.values.patience[option], 1)
        return option == self._last and self._failures[option] >= patience

    def _highest(self, features: Features) -> int:
        self.values = values = self.q_function.at(features)
        (options,) = self.usable(features, values.affordable).nonzero()
        value = values.value[options]
        top = value[value.argmax()]  # on so few numbers, `max` is slower
        options = options[~(value < top - ROUNDING * abs(top))]
        return int(options[draw(values.chance[options], self._rng) if len(options) > 1 else 0])

    def note(self, before: Features, option: int, after: Features, duration: int) -> None:
        """Takes in what an option has done."""
        self._idle = [] if duration else [*self._idle, int(option)]
        self._last = option if duration else self._last
        if after == before:
            self._failures[option] += 1
            self.q_function.note_failure(
                after, option, self._failures[option] if duration else np.inf
            )
        elif self._failures:
            self._failures.clear()

    def usable(self, features: Features, wanted: np.ndarray) -> np.ndarray:
        """The `wanted` [O] options that may act here, or if there are none, the others that may."""
        for mask in (wanted, ~wanted):
            if self._idle:
                mask = mask.copy()
                mask[self._idle[::-1][MOST_IDLE_CALLS * self.q_function.has_calls :]] = False
            if np.count_nonzero(mask):
                return mask
        raise SimulatorFault(
            f"No skill yields an action where the features are {features}, so the episode cannot "
            "go on. Add one that always acts, or primitives=True."
        )

    def _instead_of(self, failing: int, values: ActionValues) -> int:
        """Of the options that are better than its failing, the best that has failed least."""
        better = np.flatnonzero(values.value > values.stuck[failing]).tolist()
        others = [x for x in better if x != failing and x not in self._idle]
        return max(others, key=lambda x: (-self._failures[x], values.value[x]), default=failing)


def draw(weights: np.ndarray, rng: np.random.Generator) -> int:
    """An index, with chances in proportion to the weights; or even ones, if all are zero."""
    so_far = weights.cumsum()
    if not so_far[-1]:
        so_far = np.arange(1, len(weights) + 1)
    return int(so_far[:-1].searchsorted(rng.random() * so_far[-1], side="right"))
