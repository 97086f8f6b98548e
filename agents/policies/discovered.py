"""The options of a run that discovers its features and intents."""

from functools import lru_cache, partial
from typing import Any

import numpy as np

from ...envs.simulators.discovered import Discovered, Tracker
from ...envs.simulators.experience import Features
from ...envs.simulators.rules import REWARDED
from ...envs.simulators.simulator import KEPT, PURSUIT
from ...envs.simulators.skills import Steps
from ...models.options.memory import EpisodeMemory
from ...store.arrays import Arrays
from ..messages import OPTIONS
from .learned import LearnedOptions

GREEDY_SHARE = 0.5  # of an actor's tries of the reward's option, once the plan has others
COMMON = 0.5  # rewards count as common once fewer than this share of tries are searches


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
        self._search_share, self._is_actors = 0.0, explores
        self._is_exploring = False  # in the try that is under way
        self._explored: list[bool] = []  # for each try that has taken a step
        for option in (x for x, intent in simulator.learned.items() if intent == PURSUIT):
            begin = partial(self._begin, self._try_for_reward, True)
            self[option] = self[option]._replace(begin=begin)
        for option, intent in enumerate(self._intents, self._first):
            pursue = partial(self._pursue_intent, intent.slot or 0, option)
            begin = partial(self._begin, pursue, intent.rule.kind == REWARDED)
            self[option] = self[option]._replace(begin=begin)

    def use(self, plan: Arrays) -> None:
        self._explores = self._is_actors
        super().use(plan)
        self._usual_shares = self._random_shares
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
        self._explored += [self._is_exploring] * self._is_actors
        self._is_exploring = False
        own = [met and n == option for n, met in enumerate(self._met, self._first)]
        if option >= self._first:
            return own + [False] * (len(self.simulator.intents) - len(own))
        return own + self._given_completed(self._given(before), option, self._given(after))

    def take_explored(self) -> list[bool]:
        """For each try that has taken a step since the last call, whether it was exploring.

        Such a try is unlike what a policy would do, so the model must not go by it. An option that
        gets anywhere only by its random actions would seem to work, and the policy would then stand
        still with it.
        """
        explored, self._explored = self._explored, []
        return explored

    def _has_ended(self, before: Features, option: int, after: Features) -> bool:
        if (intent := option - self._first) < 0:
            return super()._has_ended(before, option, after)
        return self._met[intent] and self._intents[intent].rule.kind != REWARDED

    def _begin(
        self, pursue: Any, may_search: bool, seen: Any, info: dict, rng: np.random.Generator
    ) -> Steps:
        self._met, self._is_exploring = [False] * len(self._intents), False
        self._explores, self._random_shares = self._is_actors, self._usual_shares
        if may_search and self._searches and self._memory and rng.random() < self._search_share:
            # While rewards are rare, only searches can tell the plan where they are to be had.
            self._is_exploring = self._search_share < COMMON
            return self._look_around(self._memory, info, rng)
        return pursue(seen, info, rng)

    def _try_for_reward(self, seen: Any, info: dict, rng: np.random.Generator) -> Steps:
        """Where the plan has a choice, an actor makes some tries with no random action."""
        if self._is_actors and self._intents:
            self._is_exploring = rng.random() >= GREEDY_SHARE
            if not self._is_exploring:
                self._explores, self._random_shares = False, np.zeros_like(self._usual_shares)
                self.random_actions.let_go()
        return self._pursue_reward(seen, info, rng)

    def _look_around(self, memory: EpisodeMemory, info: dict, rng: np.random.Generator) -> Steps:
        code = self._values.code
        while True:
            allowed = code.allowed(self._task.actions.mask(info))
            _, info = yield code.action(memory.least_tried(allowed, self._values.settings, rng))
