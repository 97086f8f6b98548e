"""Choosing options by a plan's advice, with a short memory of what has not worked."""

from collections import Counter

import numpy as np

from ..envs.simulators.experience import Features
from ..envs.simulators.faults import SimulatorFault
from ..models.planning.advice import Advice, Adviser

FADING = 0.9  # of the way to something novel, each time that one episode takes it


class Chooser:
    """For one episode, or a part of one."""

    advice: Advice  # for the latest choice

    def __init__(self, adviser: Adviser, rng: np.random.Generator) -> None:
        self._adviser, self._rng = adviser, rng
        self._failures: Counter[int] = Counter()  # of each option, since the features last changed
        self._idle: list[int] = []  # the options that gave no action, since the last step
        self._last = -1
        self._chosen: dict[Features, dict[int, int]] = {}

    def best(self, features: Features, or_curious: bool = False) -> int:
        """The option of the highest value. Where none has one, a drawn affordable option.

        The features may hide why an option fails. So once it has failed more often than chance
        explains, every second try goes to the other option that has failed least.
        """
        advice, usable = self._advise(features)
        value = np.where(usable, advice.value, -np.inf)
        top = value[value.argmax()]  # on so few numbers, `max` and `any` are slower
        if or_curious and top == -np.inf:
            return self.curious(features)
        if top == -np.inf and advice.promise is not None:
            weights = np.cumsum(advice.promise * usable)
            return int(weights.searchsorted(self._rng.random() * weights[-1], side="right"))
        option = self._any(value == top if top > -np.inf else usable)
        if option == self._last and self._failures[option] >= advice.patience[option]:
            return self._instead_of(option, advice)
        return option

    def curious(self, features: Features, outside: bool = False) -> int:
        """The option that is, or leads to, what is least tried; `outside` the set, if it can be."""
        advice, usable = self._advise(features)
        if outside and np.count_nonzero(others := self._not_idle(~advice.affordable)):
            usable = others
        appeal = np.maximum(advice.novelty, advice.onward)
        chosen = self._chosen.setdefault(features, {})
        for option, times in chosen.items():
            novelty = advice.novelty[option] / (1 + times) ** 0.5
            appeal[option] = max(novelty, advice.onward[option] * FADING**times)
        appeal = np.where(usable, appeal, -1)
        option = self._any(appeal == appeal[appeal.argmax()])
        chosen[option] = chosen.get(option, 0) + 1
        return option

    def note(self, before: Features, option: int, after: Features, duration: int) -> None:
        self._idle = [] if duration else [*self._idle, option]
        self._last = option if duration else self._last
        if after == before:
            self._failures[option] += 1
        elif self._failures:
            self._failures.clear()

    def _advise(self, features: Features) -> tuple[Advice, np.ndarray]:
        """With the options to choose from: the affordable ones, unless none of them will act."""
        self.advice = advice = self._adviser.advise(features)
        if np.count_nonzero(usable := self._not_idle(advice.affordable)):
            return advice, usable
        if np.count_nonzero(usable := self._not_idle(~advice.affordable)):
            return advice, usable
        raise SimulatorFault(
            f"No skill yields an action where the features are {features}, so the episode cannot "
            "go on. Add one that always acts, or primitives=True."
        )

    def _instead_of(self, failing: int, advice: Advice) -> int:
        others = [x for x in range(len(advice.value)) if x != failing and x not in self._idle]

        def promise(option: int) -> tuple:
            return -self._failures[option], advice.affordable[option], advice.value[option]

        return max(others, key=promise, default=failing)

    def _not_idle(self, mask: np.ndarray) -> np.ndarray:
        if self._idle:
            mask = mask.copy()
            mask[self._idle] = False
        return mask

    def _any(self, mask: np.ndarray) -> int:
        (options,) = mask.nonzero()
        return int(options[int(self._rng.random() * len(options)) if len(options) > 1 else 0])
