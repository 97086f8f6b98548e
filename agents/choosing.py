"""The policy over options: it follows the plan, unless the features prove to hide something."""

from collections import Counter

import numpy as np

from ..envs.simulators.experience import Features
from ..envs.simulators.faults import SimulatorFault
from ..models.planning.q_function import ActionValues, QFunction

ROUNDING = 1e-12  # of a value: a smaller difference is a tie


class Chooser:
    """For one episode, or a part of one."""

    values: ActionValues  # for the latest choice

    def __init__(self, q_function: QFunction, rng: np.random.Generator) -> None:
        self._q_function, self._rng = q_function, rng
        self._failures: Counter[int] = Counter()  # of each option, since the features last changed
        self._idle: list[int] = []  # the options that gave no action, since the last step
        self._last = -1

    def best(self, features: Features) -> int:
        """The option of the highest value."""
        self.values = self._q_function.at(features)
        return self.greedy(features, self.values)

    def greedy(self, features: Features, values: ActionValues) -> int:
        """The same, for one who has looked the values up already.

        If the option has changed nothing more often in a row than chance explains, the features
        hide why. Every second try then goes to another, but only to one that is known to be better
        than failing for ever.
        """
        (options,) = self.usable(features, values.affordable).nonzero()
        value = values.value[options]
        top = value[value.argmax()]  # on so few numbers, `max` is slower
        options = options[~(value < top - ROUNDING * abs(top))]
        option = int(options[0])
        if len(options) > 1:
            option = int(options[draw(values.chance[options], self._rng)])
        if option == self._last and self._failures[option] >= max(values.patience[option], 1):
            return self._instead_of(option, values)
        return option

    def note(self, before: Features, option: int, after: Features, duration: int) -> None:
        """Takes in what an option has done."""
        self._idle = [] if duration else [*self._idle, option]
        self._last = option if duration else self._last
        if after == before:
            self._failures[option] += 1
        elif self._failures:
            self._failures.clear()

    def usable(self, features: Features, wanted: np.ndarray) -> np.ndarray:
        """The `wanted` [O] options that may act here, or if there are none, the others that may."""
        for mask in (wanted, ~wanted):
            if self._idle:
                mask = mask.copy()
                mask[self._idle] = False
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
