"""A simulator's options, with the learned ones following the weights that a plan brings."""

from collections import deque
from functools import partial
from typing import Any

import numpy as np

from ...envs.simulators.simulator import Simulator
from ...envs.simulators.skills import OptionSet, Steps
from ...models.interface import Arrays, unnest
from ...models.options.exploration import RandomActions
from ..messages import OPTIONS


def options_of(plan: Arrays, simulator: Simulator) -> OptionSet:
    """As they are played and judged, with no random actions."""
    if not simulator.learned:
        return OptionSet(simulator.options)
    options = LearnedOptions(simulator, explores=False)
    options.use(plan)
    return options


class LearnedOptions(OptionSet):
    """All options of a simulator that has learned ones. It remembers the latest frames."""

    def __init__(self, simulator: Simulator, explores: bool) -> None:
        super().__init__(simulator.options)
        self._simulator, self._task, self._explores = simulator, simulator.step_task, explores
        self._recent: deque[list[np.ndarray]] = deque()
        self.random_actions = RandomActions(holds=True)  # the reward's; a hold outlasts an option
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

    def see(self, observation: Any, first: bool) -> None:
        if self.frames > 1:
            arrays = self._task.observations.arrays(observation)
            if first:
                self._recent = deque([arrays] * self.frames, self.frames)
            self._recent.append(arrays)

    def _frames(self, observation: Any) -> Any:
        return self._recent if self.frames > 1 else [self._task.observations.arrays(observation)]

    def _pursue_reward(self, seen: Any, info: dict, rng: np.random.Generator) -> Steps:
        from ...models.options.acting import greedy

        values, grid = self._values, self._values.grid
        while True:
            allowed = grid.allowed(self._task.actions.mask(info))
            choice = self.random_actions.draw(self._random_shares[-1], grid, allowed, rng)
            if choice is None:
                features = self._simulator.read(seen, info)
                choice = greedy(values(self._frames(seen), features)[-1], allowed, rng)
            seen, info = yield grid.action(choice)

    def _pursue_intent(
        self, head: int, option: int, seen: Any, info: dict, rng: np.random.Generator
    ) -> Steps:
        from ...models.options.acting import Attempt

        simulator, grid, actions = self._simulator, self._values.grid, self._task.actions
        attempt, after = Attempt(self._values, head), simulator.read(seen, info)
        random_actions = RandomActions(holds=not actions.is_choice.all())
        while True:
            allowed = grid.allowed(actions.mask(info))
            choice = random_actions.draw(self._random_shares[head], grid, allowed, rng)
            if choice is None:
                choice = attempt.choose(self._frames(seen), after, allowed, rng)
            seen, info = yield grid.action(choice)
            before, after = after, simulator.read(seen, info)
            if any(simulator.achieved(before, [option], after)):
                return
