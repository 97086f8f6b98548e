"""One environment of a simulator: executes options in it, and checks all that comes back."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..transitions import LARGEST_REWARD
from .experience import Features
from .faults import ERRORS, OLD_GYM, SimulatorFault, env_raised
from .observations import check_shape
from .option_set import OptionSet
from .sharing import open_env
from .simulator import Simulator
from .skills import Execution


class Executed(NamedTuple):
    """A row of `Experience`."""

    features: Features
    option: int
    duration: int
    reward: float
    discounted_reward: float
    next_features: Features
    terminal: bool
    truncated: bool
    cut: bool
    completed: list[bool]


class World:
    """An environment, with the episode that is under way in it."""

    def __init__(self, simulator: Simulator, on_call: Callable[[], None] = lambda: None) -> None:
        """The environment is made on first use. `on_call` runs before each call to it."""
        self.simulator, self._on_call = simulator, on_call
        self.options = OptionSet(simulator)  # learned ones get replaced
        self._env: Any = None
        self.observation: Any = None
        self.info: dict = {}
        self.features: Features = ()
        self.seed, self.actions = 0, list[Any]()  # the episode so far; actions as rows
        self.terminal, self.truncated = False, True

    @property
    def env(self) -> Any:
        if self._env is None:
            self._on_call()
            self._env = open_env(self.simulator)
        return self._env

    @property
    def over(self) -> bool:
        return self.terminal or self.truncated

    def use(self, options: OptionSet) -> None:
        """From the next episode on. They may bring other features and intents with them."""
        self.options, self.simulator = options, options.simulator

    def reset(self, seed: int) -> None:
        answer = self._call("reset", self.env.reset, seed=seed)
        if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], dict)):
            raise SimulatorFault(
                f"The environment's reset() must return (observation, info). {OLD_GYM}"
            )
        self.observation, self.info = answer
        if self.simulator.feature_space is not None:
            check_shape(self.simulator.feature_space, self.observation)
        self.seed, self.actions, self.terminal, self.truncated = seed, [], False, False
        self.options.see(self.observation, self.info)
        self.look()

    def replay(self, seed: int, actions: np.ndarray) -> None:
        """Goes back to where an episode was, given its `seed` and `actions`."""
        self.reset(seed)
        for row in actions:
            if not self.over:
                self.step(self.simulator.action_spec.action(row), "of the last checkpoint")
        self.look()

    def look(self) -> Features:
        self.features = self.options.features(self.observation, self.info)
        return self.features

    def step(self, action: Any, option: str) -> float:
        """Returns the reward."""
        row = self.simulator.action_spec.row(action)  # first, as it may be changed in place
        self._on_call()
        try:
            self.observation, reward, terminal, truncated, self.info = self._env.step(action)
        except ERRORS as error:
            raise env_raised("step", error, f", in the option {option!r},") from error
        try:
            reward = float(reward)
        except (TypeError, ValueError) as error:
            raise SimulatorFault(
                f"The environment gave the reward {reward!r:.80}, which is not one number. To "
                "combine several, use gymnasium.wrappers.TransformReward."
            ) from error
        if not abs(reward) <= LARGEST_REWARD / self.simulator.max_steps:
            raise SimulatorFault(
                f"The environment gave the reward {reward}, which is not finite or too large to "
                f"sum, for action {action} of the option {option!r}."
            )
        self.terminal, self.truncated = bool(terminal), bool(truncated and not terminal)
        self.actions.append(row)
        self.options.see(self.observation, self.info, row, reward)
        return reward

    def execute(self, option: int, rng: np.random.Generator) -> Executed:
        """Follows an option until it, or the episode, is over."""
        simulator, before = self.simulator, self.features
        behaviour = self.options[option]
        execution = Execution(behaviour, simulator.action_spec, rng)
        duration, total, discounted, cut = 0, 0.0, 0.0, False
        while not self.terminal:
            action = execution.next_action(self.observation, self.info)
            if action is None or (cut := self.truncated):
                break
            reward = self.step(action, behaviour.name)
            total, discounted = total + reward, discounted + simulator.discount**duration * reward
            duration += 1
        after = self.look() if duration else before
        completed = [False] * len(simulator.intents)
        if duration:
            completed = self.options.completed(before, option, after)
        # An option that stalls is always cut off, and has to count as a failure some time.
        ending = self.terminal, self.truncated, cut and 2 * duration < len(self.actions)
        return Executed(before, option, duration, total, discounted, after, *ending, completed)

    def close(self) -> None:
        env, self._env = self._env, None
        if env is not None:
            self._call("close", env.close)

    def _call(self, method: str, function: Callable[..., Any], **arguments: Any) -> Any:
        self._on_call()
        try:
            return function(**arguments)
        except ERRORS as error:
            raise env_raised(method, error) from error
