"""A simulator's options, with the learned ones following the weights that a plan brings."""

from collections import deque
from functools import partial
from typing import Any

import numpy as np

from ...envs.simulators.experience import Features
from ...envs.simulators.option_set import OptionSet
from ...envs.simulators.simulator import Simulator
from ...envs.simulators.skills import Steps
from ...models.options.exploration import RandomActions, with_random_digits
from ...models.options.memory import NO_AMOUNTS, EpisodeMemory, watched_parts
from ...store.arrays import Arrays, unnest
from ..messages import OPTIONS


class LearnedOptions(OptionSet):
    """All options of a simulator that has learned ones. They share a memory of the episode."""

    _memory: EpisodeMemory | None = None
    _searches = False  # whether it needs a memory even if the network reads none

    def __init__(self, simulator: Simulator, explores: bool) -> None:
        super().__init__(simulator)
        self._task, self._explores = simulator.step_task, explores
        self._recent: deque[list[np.ndarray]] = deque()
        self._watched = watched_parts(self._task.observations)
        self.random_actions = RandomActions(1)  # the reward's; a hold outlasts an option
        for option in simulator.learned:
            self[option] = self[option]._replace(begin=self._pursue_reward)
        for head, option in enumerate(simulator.intent_options):
            self[option] = self[option]._replace(begin=partial(self._pursue_intent, head, option))

    def use(self, plan: Arrays) -> None:
        from ...models.options.acting import OptionValues  # domains without any do without JAX

        arrays, heads = unnest(OPTIONS, plan), self._task.num_intents + 1
        self._values = OptionValues(arrays, self._task)
        self._random_shares = arrays["random_actions"] if self._explores else np.zeros(heads)
        self.frames = self._values.frames
        self.random_actions.longest_hold = self._values.settings.longest_hold
        if not self._memory and (self._values.remembered_actions or self._searches):
            self._memory = EpisodeMemory(
                len(self.simulator.actions), self._values.remembered_actions
            )

    def see(
        self, observation: Any, info: dict, action: Any = None, reward: float | None = None
    ) -> None:
        self.is_diverted = False
        if self.frames == 1 and not self._memory:
            return
        arrays = self._task.observations.arrays(observation)
        if action is None:
            self._recent = deque([arrays] * self.frames, self.frames)
        self._recent.append(arrays)
        if self._memory:
            view = hash(b"".join(x.tobytes() for x in arrays))
            index = None if action is None else int(action) - self.simulator.actions.start
            amounts = np.concatenate([NO_AMOUNTS, *(arrays[n] for n in self._watched)], axis=None)
            self._memory.see(view, self.features(observation, info), index, amounts)

    def remembered(self) -> np.ndarray | None:
        return self._memory.bits() if self._memory and self._values.remembered_actions else None

    def _frames(self, observation: Any) -> Any:
        return self._recent or [self._task.observations.arrays(observation)]

    def _pursue_reward(self, seen: Any, info: dict, rng: np.random.Generator) -> Steps:
        values, code = self._values, self._values.code
        while True:
            allowed = code.allowed(self._task.actions.mask(info))
            was_held = self.random_actions.is_held
            choice = self.random_actions.draw(self._random_shares[-1], code, allowed, rng)
            self.is_diverted = choice is not None and not was_held
            if choice is None:
                features = self.network_features(self.features(seen, info))
                inputs = values.inputs(self._frames(seen), features, self.remembered())
                if self._explores:
                    allowed = with_random_digits(code, allowed, rng)
                choice = values.greedy(inputs, allowed, rng)
            seen, info = yield code.action(choice)

    def _pursue_intent(
        self, head: int, option: int, seen: Any, info: dict, rng: np.random.Generator
    ) -> Steps:
        from ...models.options.acting import Attempt

        code, actions = self._values.code, self._task.actions
        memory = self._memory if self._values.remembered_actions else None
        attempt, after = Attempt(self._values, head, memory), self.features(seen, info)
        random_actions = RandomActions(
            1 if actions.is_choice.all() else self.random_actions.longest_hold
        )
        while True:
            allowed = code.allowed(actions.mask(info))
            choice = random_actions.draw(self._random_shares[head], code, allowed, rng)
            if choice is None:
                choice = attempt.choose(
                    self._frames(seen), self.network_features(after), allowed, rng
                )
            seen, info = yield code.action(choice)
            before, after = after, self.features(seen, info)
            if self._has_ended(before, option, after):
                return

    def _has_ended(self, before: Features, option: int, after: Features) -> bool:
        return any(self.simulator.achieved(before, [option], after))
