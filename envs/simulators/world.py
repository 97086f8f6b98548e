"""Executing options in one instance of an environment, and checking all that it answers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..transitions import LARGEST_REWARD
from .experience import EARLIER, Features
from .faults import ERRORS, OLD_GYM, SimulatorFault, env_raised
from .instances import open_env
from .option_set import OptionSet
from .simulator import Simulator
from .skills import Execution
from .spaces import as_numpy, check_shape, is_blank, plain_copy

SUCCESS = "is_success"  # the key in `info` by which environments say how an episode went
SEVERAL_REWARDS = " To combine several, use gymnasium.wrappers.TransformReward."


class Executed(NamedTuple):
    """What one execution of an option did. It becomes a row of `Experience`."""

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
    recall: list[int]


class World:
    """An environment, with the episode that is under way in it.

    Actors, the evaluator and `play` all step through one, so what an environment answers is
    converted and checked here. `observation` stays as it was given, for the user's own functions.
    """

    def __init__(self, simulator: Simulator, on_call: Callable[[], None] = lambda: None) -> None:
        """The environment is made on first use. `on_call` runs before each call to it."""
        self.simulator, self._on_call = simulator, on_call
        self.options = OptionSet(simulator)  # learned ones get replaced
        self.on_step: Callable[[Any, float], None] | None = None  # gets observation and reward
        self._env: Any = None
        self.observation: Any = None
        self.info: dict = {}
        self.features: Features = ()
        self.seed, self.actions = 0, list[Any]()  # the episode so far; actions as rows
        self.terminal, self.truncated = False, True
        self.is_masked = False  # whether each action of the episode has had a mask
        self._first: Any = None  # a copy of the episode's first observation

    @property
    def env(self) -> Any:
        if self._env is None:
            self._on_call()
            self._env = open_env(self.simulator)
        return self._env

    @property
    def over(self) -> bool:
        return self.terminal or self.truncated

    @property
    def succeeded(self) -> bool | None:
        """Whether the finished episode succeeded, by the domain's `success` or its last `info`."""
        succeeded = self.simulator.succeeded(self.features)
        if succeeded is None and (stated := self.info.get(SUCCESS)) is not None:
            return bool(_number(stated, f"info[{SUCCESS!r}] ="))
        return succeeded

    def use(self, options: OptionSet) -> None:
        """Switches to other options, between episodes.

        They may bring other features and intents.
        """
        self.options, self.simulator = options, options.simulator

    def reset(self, seed: int) -> None:
        answer = self._call("reset", self.env.reset, seed=seed)
        if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], dict)):
            raise SimulatorFault(
                f"The environment's reset() must return (observation, info). {OLD_GYM}"
            )
        self.observation, self.info = answer[0], self.simulator.full_info(*answer)
        if self.simulator.feature_space is not None:
            check_shape(self.simulator.feature_space, self.observation)
        self.seed, self.actions, self.terminal, self.truncated = seed, [], False, False
        self.is_masked = True
        self._first = plain_copy(self.observation) if self._reads_arrays else self.observation
        self.options.see(self.observation, self.info)
        self.look()

    def replay(self, seed: int, actions: np.ndarray) -> None:
        """Goes back to where an episode was, given its `seed` and `actions`."""
        self.reset(seed)
        for row in actions:
            if not self.over:
                self.step(self.simulator.action_spec.action(row), "of the last checkpoint")
        self.look()

    def give_up(self) -> None:
        """Ends the episode, as its time limit would."""
        self.terminal, self.truncated = False, True

    def look(self) -> Features:
        """Reads the features of the newest observation, and keeps them as `features`."""
        self.features = self.options.features(self.observation, self.info)
        return self.features

    def step(self, action: Any, option: str) -> float:
        """Takes one action, and returns its reward. `option` is the name to blame in an error."""
        actions = self.simulator.action_spec
        row = actions.row(action)  # first, as it may be changed in place
        self.is_masked = self.is_masked and actions.mask(self.info) is not None
        self._on_call()
        try:
            observation, reward, terminal, truncated, info = self._env.step(action)
        except ERRORS as error:
            raise env_raised("step", error, f", in the option {option!r},") from error
        reward = _number(reward, "the reward", SEVERAL_REWARDS)
        if not abs(reward) <= LARGEST_REWARD / self.simulator.max_steps:
            raise SimulatorFault(
                f"The environment gave the reward {reward}, which is not finite or too large to "
                f"sum, for action {action} of the option {option!r}."
            )
        self.terminal = bool(_number(terminal, "terminated ="))
        self.truncated = bool(_number(truncated, "truncated =")) and not self.terminal
        if self.over:
            observation = self._last_valid(observation, info)
        self.observation, self.info = observation, self.simulator.full_info(observation, info)
        self.actions.append(row)
        self.options.see(self.observation, self.info, row, reward)
        if self.on_step:
            self.on_step(observation, reward)
        return reward

    def execute(self, option: int, rng: np.random.Generator) -> Executed:
        """Follows an option until it, or the episode, is over."""
        simulator, before = self.simulator, self.features
        behaviour = self.options.behaviour(option)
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
        if simulator.has_arrived(after):
            self.terminal, self.truncated, cut = True, False, False
        completed, earlier = [False] * len(simulator.intents), self.options.achieved
        if duration:
            completed = self.options.completed(before, option, after)
        recall = [
            EARLIER if x else int(now)
            for x, now in zip(earlier, self.options.achieved, strict=True)
        ]
        # An option that stalls is always cut off, and has to count as a failure some time.
        ending = self.terminal, self.truncated, cut and 2 * duration < len(self.actions)
        paid = total, discounted
        return Executed(before, option, duration, *paid, after, *ending, completed, recall)

    def close(self) -> None:
        env, self._env = self._env, None
        if env is not None:
            self._call("close", env.close)

    @property
    def _reads_arrays(self) -> bool:
        """Whether observations are turned into arrays, for learned options."""
        return bool(self.simulator.learned)

    def _last_valid(self, last: Any, info: dict) -> Any:
        """The observation to keep as an episode's last.

        Many environments have nothing to show once an episode is over, and give None or NaN. The
        observation before then stands in, or the first if that one was overwritten in place.
        """
        candidates = last, self.observation, self._first
        return next((x for x in candidates if self._is_valid(x, info)), last)

    def _is_valid(self, observation: Any, info: dict) -> bool:
        """Whether features and learned options can read the observation.

        A user's `features` is tried only on a blank observation. If it fails on any other, that is
        a mistake, which must not be covered up.
        """
        simulator = self.simulator
        try:
            if self._reads_arrays:
                simulator.step_task.observations.arrays(observation)
            if simulator.feature_space is not None or is_blank(observation):
                simulator.read(observation, info)
        except SimulatorFault:
            return False
        return True

    def _call(self, method: str, function: Callable[..., Any], **arguments: Any) -> Any:
        self._on_call()
        try:
            return function(**arguments)
        except ERRORS as error:
            raise env_raised(method, error) from error


def _number(given: Any, what: str, remedy: str = "") -> float:
    """Reads a reward or a flag, which may come as an array of any library that holds one number."""
    try:
        return float(given if isinstance(given, int | float) else as_numpy(given).item())
    except (TypeError, ValueError) as error:
        raise SimulatorFault(
            f"The environment gave {what} {given!r:.80}, which is not one number.{remedy}"
        ) from error
