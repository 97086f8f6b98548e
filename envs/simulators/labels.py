"""What single steps teach the learned options.

`step_labels` says which intents a step completes or undoes. `Hindsight` gives the steps as they
would have been with another goal (Andrychowicz et al., 2017).
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cached_property
from typing import Any

import numpy as np

from .experience import Features
from .faults import SimulatorFault
from .instances import open_env
from .observation_spec import GOALS
from .simulator import Simulator
from .spaces import as_numpy, rebuilt
from .trajectory import Trajectory

COMPLETED, UNDONE = 1, -1

SUCCESS = "is_success", "success"  # the keys of `info` in Gymnasium-Robotics
REWARD, TERMINATED = "compute_reward", "compute_terminated"  # the methods of a `GoalEnv`


def step_labels(simulator: Simulator, before: Features, after: Features) -> np.ndarray:
    """[intents]: whether one step has `COMPLETED` or `UNDONE` each given intent, or else 0.

    An option is judged from its start to its end. Stepping south and back completes "one cell
    north" on the last step, but not as a whole. So a step undoes an intent if taking it back would
    complete the intent, and staying put would not. The option's head counts that as a failure.
    """

    def achieved(start: Features, end: Features) -> np.ndarray:
        return np.array(simulator.achieved(start, simulator.intent_options, end), bool)

    completed, undone = achieved(before, after), False
    if before != after:
        with suppress(SimulatorFault):  # an intent need not be ready for what never happens
            undone = achieved(after, before) & ~achieved(before, before)
    return np.where(completed, COMPLETED, UNDONE * undone)


class _Unusable(Exception):
    """Says why an episode cannot be replayed with another goal."""


class Hindsight:
    """Replays episodes with other goals, in an environment whose steps do not depend on the goal.

    Rewards come from the environment's `compute_reward`, endings from its `compute_terminated` if
    it has one, and features from the domain. An episode is used only if these, given the real goal,
    tell what really happened. `notes` says why any other was left out.
    """

    def __init__(self, simulator: Simulator) -> None:
        self._simulator, self._spec = simulator, simulator.step_task.observations
        paths = [part.path for part in self._spec.parts]
        self._desired, self._achieved = (paths.index((key,)) for key in GOALS)
        self._episodes, self._left_out = 0, Counter[str]()

    def __call__(self, steps: Trajectory, goals: int, rng: np.random.Generator) -> list[Trajectory]:
        """Up to `goals` copies of each episode. The goal of each is a place that it reached."""
        copies = []
        for episode in steps.episodes():
            self._episodes += 1
            try:
                copies += list(self._copies(episode, goals, rng))
            except _Unusable as reason:
                self._left_out[str(reason)] += 1
        return copies

    @property
    def notes(self) -> list[str]:
        """A sentence with the most common reason, if any episodes were left out."""
        share = self._left_out.total() / max(self._episodes, 1)
        return [
            f"hindsight could not replay {max(share, 0.01):.0%} of the episodes with other goals, "
            f"as {reason}: mend that, or do without by --set options.hindsight_goals=0"
            for reason, _ in self._left_out.most_common(1)
        ]

    def _copies(
        self, real: Trajectory, goals: int, rng: np.random.Generator
    ) -> Iterator[Trajectory]:
        _check_same(self._toward(real, real.observation[self._desired]), real)
        achieved = real.observation[self._achieved]
        changes = np.diff(np.nan_to_num(achieved.astype(float), posinf=0, neginf=0), axis=0)
        moved = np.abs(changes).reshape(real.size - 1, -1).sum(axis=1)
        for row in 1 + rng.choice(len(moved), goals, p=moved / moved.sum()) if moved.any() else ():
            copy = self._toward(real, np.broadcast_to(achieved[row], achieved.shape))
            if np.ptp(copy.reward[copy.acted]) or copy.terminal[1:].any():  # not there all along
                yield copy

    def _toward(self, steps: Trajectory, desired: np.ndarray) -> Trajectory:
        """The steps as they would have been with these goals [N, ...], up to the episode's end."""
        achieved = steps.observation[self._achieved]
        paid = self._ask(REWARD, achieved, desired)
        arrived = paid == self._ask(REWARD, desired[:1], desired[:1])
        terminal = self._endings(steps, desired, arrived)
        size = terminal.argmax() + 2 if terminal.any() else steps.size
        observation = list(steps.observation)
        observation[self._desired] = desired.astype(observation[self._desired].dtype)
        copy = steps._replace(observation=tuple(observation), terminal=terminal)
        copy = copy._replace(reward=np.roll(paid, -1) * steps.acted).rows(slice(size))
        features = [self._features(copy, row, bool(arrived[row])) for row in range(size)]
        acted = copy.acted & (np.arange(size) < size - 1)
        return copy._replace(features=np.array(features, np.int32), acted=acted)

    def _endings(self, steps: Trajectory, desired: np.ndarray, arrived: np.ndarray) -> np.ndarray:
        """[N]: whether each action would have ended the episode, given other goals.

        Without `compute_terminated`, the real ending has to tell. If it came on first reaching the
        real goal, then arriving ends an episode. If not, endings do not depend on the goal, and
        stay as they were.
        """
        achieved, real = (steps.observation[x] for x in (self._achieved, self._desired))
        if TERMINATED in self._methods:
            return np.roll(self._ask(TERMINATED, achieved, desired) != 0, -1) & steps.acted
        if steps.terminal.any():
            paid, best = self._ask(REWARD, np.stack([achieved[-1], real[-1]]), real[[-1, -1]])
            on_the_way = self._ask(REWARD, achieved[1:-1], real[1:-1])
            if paid == best and best not in on_the_way:
                return np.roll(arrived, -1) & steps.acted
        return steps.terminal

    def _ask(self, name: str, achieved: np.ndarray, desired: np.ndarray) -> np.ndarray:
        """[N]: what a method of the environment says of each pair of goals."""
        if name not in self._methods:
            raise _Unusable(f"the environment has no method {name}(achieved, desired, info)")
        try:
            return _for_each(self._methods[name], achieved, desired)
        except Exception as error:
            what = f"{type(error).__name__}: {error!s:.100}"
            raise _Unusable(f"{name}, which is given an empty info, raised {what}") from error

    def _features(self, steps: Trajectory, row: int, arrived: bool) -> tuple[int, ...]:
        parts = zip(self._spec.parts, steps.observation, strict=True)
        observation = rebuilt(self._spec.space, {part.path: x[row] for part, x in parts})
        try:
            return self._simulator.read(observation, dict.fromkeys(SUCCESS, arrived))
        except SimulatorFault as fault:
            raise _Unusable(
                "`features` fails on an observation's arrays and an info that holds only is_success"
            ) from fault

    @cached_property
    def _methods(self) -> dict[str, Callable[..., Any]]:
        """The environment's `compute_reward` and `compute_terminated`, as far as it has them."""
        try:
            env = open_env(self._simulator)
        except SimulatorFault as fault:
            raise _Unusable("the learner cannot make an environment of its own") from fault
        with closing(env):
            names = filter(env.has_wrapper_attr, (REWARD, TERMINATED))
            methods = {name: env.get_wrapper_attr(name) for name in names}
        return {x: f for x, f in methods.items() if not getattr(f, "__isabstractmethod__", False)}


def _for_each(method: Callable[..., Any], achieved: np.ndarray, desired: np.ndarray) -> np.ndarray:
    """Calls a method on each pair of goals.

    If that fails, the method is taken to be written for Stable-Baselines3's batches, and gets all
    pairs at once.
    """
    try:
        answers = [method(*pair, {}) for pair in zip(achieved, desired, strict=True)]
    except (IndexError, TypeError, ValueError):
        answers = method(achieved, desired, np.array([{} for _ in achieved]))
    return as_numpy(answers, float).reshape(len(achieved))


def _check_same(replayed: Trajectory, real: Trajectory) -> None:
    if not np.array_equal(replayed.terminal, real.terminal):
        raise _Unusable(f"{TERMINATED} does not end them where they ended")
    if not np.allclose(replayed.reward, real.reward, atol=1e-5 * np.abs(real.reward).max()):
        raise _Unusable(f"{REWARD} does not give the rewards that they got, as under a wrapper")
    if not np.array_equal(replayed.features, real.features):
        raise _Unusable("`features` needs more of info than is_success")
