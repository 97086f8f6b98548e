"""The options of a run that discovers its features and intents."""

from functools import lru_cache, partial
from typing import Any

import numpy as np

from ...envs.simulators.discovered import Discovered, Tracker
from ...envs.simulators.experience import Features
from ...envs.simulators.rules import REWARDED
from ...envs.simulators.simulator import KEPT, PURSUIT
from ...envs.simulators.skills import Steps
from ...models.interface import Arrays
from ...models.options.memory import EpisodeMemory
from ..messages import OPTIONS
from .learned import LearnedOptions


class DiscoveredOptions(LearnedOptions):
    """They remember what has happened in the episode, which the features are made of.

    The option for being rewarded does not end on a reward, since a stored policy is told of none.
    """

    def __init__(self, simulator: Discovered, explores: bool) -> None:
        super().__init__(simulator, explores)
        self._intents = simulator.abstraction.intents
        self._first, self._given = simulator.base.num_options, simulator.given  # theirs come first
        self._given_completed = lru_cache(KEPT)(simulator.base.completed)
        self._tracker = Tracker(simulator.abstraction, simulator.base)
        self._met = [False] * len(self._intents)  # since the latest option began
        self._searches = explores and bool(self._intents) and self._task.actions.is_discrete
        self._search_share = 0.0
        for option in (x for x, intent in simulator.learned.items() if intent == PURSUIT):
            begin = partial(self._begin, self._pursue_reward, True)
            self[option] = self[option]._replace(begin=begin)
        for option, intent in enumerate(self._intents, self._first):
            pursue = partial(self._pursue_intent, intent.slot or 0, option)
            begin = partial(self._begin, pursue, intent.rule.kind == REWARDED)
            self[option] = self[option]._replace(begin=begin)

    def use(self, plan: Arrays) -> None:
        super().use(plan)
        self._search_share = float(plan[f"{OPTIONS}/searches"]) if self._searches else 0.0

    def see(
        self, observation: Any, info: dict, action: Any = None, reward: float | None = None
    ) -> None:
        self._tracker.see(observation, info, action, reward)
        self._met = [a or b for a, b in zip(self._met, self._tracker.completed, strict=True)]
        super().see(observation, info, action, reward)

    def features(self, observation: Any, info: dict) -> Features:
        return self._tracker.features

    def network_features(self, features: Features) -> Features:
        """Only the given ones, so that steps mean the same under every version."""
        return self._given(features)

    def completed(self, before: Features, option: int, after: Features) -> list[bool]:
        own = [met and n == option for n, met in enumerate(self._met, self._first)]
        if option >= self._first:
            return own + [False] * (len(self.simulator.intents) - len(own))
        return own + self._given_completed(self._given(before), option, self._given(after))

    def _has_ended(self, before: Features, option: int, after: Features) -> bool:
        if (intent := option - self._first) < 0:
            return super()._has_ended(before, option, after)
        return self._met[intent] and self._intents[intent].rule.kind != REWARDED

    def _begin(
        self, pursue: Any, may_search: bool, seen: Any, info: dict, rng: np.random.Generator
    ) -> Steps:
        self._met = [False] * len(self._intents)
        if may_search and self._searches and self._memory and rng.random() < self._search_share:
            return self._look_around(self._memory, info, rng)
        return pursue(seen, info, rng)

    def _look_around(self, memory: EpisodeMemory, info: dict, rng: np.random.Generator) -> Steps:
        grid = self._values.grid
        while True:
            allowed = grid.allowed(self._task.actions.mask(info))
            _, info = yield grid.action(memory.least_tried(allowed, self._values.settings, rng))
