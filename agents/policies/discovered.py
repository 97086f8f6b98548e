"""The options of a run that discovers its features and intents."""

from functools import partial
from typing import Any

import numpy as np

from ...envs.simulators.discovered import Discovered, Tracker
from ...envs.simulators.experience import Features
from ...envs.simulators.rules import REWARDED
from ...envs.simulators.skills import Steps
from ...models.interface import Arrays
from ...models.options.search import Search
from ..messages import OPTIONS
from .learned import LearnedOptions


class DiscoveredOptions(LearnedOptions):
    """They remember what has happened in the episode, which the features are made of.

    The option for being rewarded does not end on a reward, since a stored policy is told of none.
    """

    def __init__(self, simulator: Discovered, explores: bool) -> None:
        super().__init__(simulator, explores)
        self._intents = simulator.abstraction.intents
        self._tracker = Tracker(simulator.abstraction, self._task.observations)
        self._met = [False] * len(self._intents)  # since the latest option began
        self._search, self._search_share = None, 0.0
        if explores and self._intents and self._task.actions.is_discrete:
            self._search = Search(len(simulator.actions))
        self[0] = self[0]._replace(begin=partial(self._begin, self._pursue_reward, True))
        for option, intent in enumerate(self._intents, 1):
            pursue = partial(self._pursue_intent, intent.slot or 0, option)
            begin = partial(self._begin, pursue, intent.rule.kind == REWARDED)
            self[option] = self[option]._replace(begin=begin)

    def use(self, plan: Arrays) -> None:
        super().use(plan)
        self._search_share = float(plan[f"{OPTIONS}/searches"]) if self._search else 0.0

    def see(self, observation: Any, action: Any = None, reward: float | None = None) -> None:
        super().see(observation, action, reward)
        self._tracker.see(observation, action, reward)
        self._met = [a or b for a, b in zip(self._met, self._tracker.completed, strict=True)]
        if self._search:
            view = hash(b"".join(x.tobytes() for x in self._task.observations.arrays(observation)))
            index = None if action is None else int(action) - self.simulator.actions.start
            self._search.see(view, self._tracker.features, index)

    def features(self, observation: Any, info: dict) -> Features:
        return self._tracker.features

    def network_features(self, features: Features) -> Features:
        """None, so that steps mean the same under every version."""
        return (0,)

    def completed(self, before: Features, option: int, after: Features) -> list[bool]:
        return [*(met and n == option for n, met in enumerate(self._met, 1)), option == 0]

    def _has_ended(self, before: Features, option: int, after: Features) -> bool:
        return self._met[option - 1] and self._intents[option - 1].rule.kind != REWARDED

    def _begin(
        self, pursue: Any, may_search: bool, seen: Any, info: dict, rng: np.random.Generator
    ) -> Steps:
        self._met = [False] * len(self._intents)
        if may_search and self._search and rng.random() < self._search_share:
            return self._look_around(self._search, info, rng)
        return pursue(seen, info, rng)

    def _look_around(self, search: Search, info: dict, rng: np.random.Generator) -> Steps:
        grid = self._values.grid
        while True:
            allowed = grid.allowed(self._task.actions.mask(info))
            _, info = yield grid.action(search.choose(allowed, rng))
