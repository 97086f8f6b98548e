"""Steps as they would have been with another goal (hindsight: Andrychowicz et al., 2017)."""

from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cached_property
from typing import Any

import numpy as np

from .observation_spec import GOALS
from .sharing import open_env
from .simulator import Simulator
from .trajectory import Trajectory
from .trees import rebuilt

SUCCESS = "is_success", "success"  # the keys of `info` in Gymnasium-Robotics


class Hindsight:
    """For environments with Gymnasium-Robotics' `GoalEnv` interface, whose steps do not depend on
    the goal. Rewards and endings come from their own functions, and features from the domain's.

    Steps are used only if those functions, given the real goal, tell what really happened. So a
    wrapper that changes the reward, or a feature that reads more of `info`, turns this off.
    """

    def __init__(self, simulator: Simulator) -> None:
        self._simulator, self._spec = simulator, simulator.step_task.observations
        paths = [part.path for part in self._spec.parts]
        self._desired, self._achieved = (paths.index((key,)) for key in GOALS)

    def __call__(self, steps: Trajectory, goals: int, rng: np.random.Generator) -> list[Trajectory]:
        """Up to `goals` copies of each episode, each with a place that it got to as its goal."""
        copies = []
        for episode in steps.episodes():
            # The user's functions were not written for this, and may fail in any way.
            with suppress(Exception):
                copies += self._copies(episode, goals, rng)
        return copies

    def _copies(
        self, real: Trajectory, goals: int, rng: np.random.Generator
    ) -> Iterator[Trajectory]:
        achieved = real.observation[self._achieved]
        moved = np.abs(np.diff(achieved.astype(float), axis=0)).reshape(real.size - 1, -1).sum(1)
        if not (moved.any() and _same(self._toward(real, real.observation[self._desired]), real)):
            return
        for row in 1 + rng.choice(len(moved), goals, p=moved / moved.sum()):
            copy = self._toward(real, np.broadcast_to(achieved[row], achieved.shape))
            if np.ptp(copy.reward[copy.acted]) or copy.terminal[1:].any():  # not there all along
                yield copy

    def _toward(self, steps: Trajectory, desired: np.ndarray) -> Trajectory:
        """The steps with these goals [N, ...], as far as the episode would then have gone."""
        reward_of, ends_at = self._functions
        achieved = steps.observation[self._achieved]
        paid = np.array([reward_of(*pair, {}) for pair in zip(achieved, desired, strict=True)])
        ended = [bool(ends_at(*pair, {})) for pair in zip(achieved, desired, strict=True)]
        terminal = np.roll(ended, -1) & steps.acted
        size = terminal.argmax() + 2 if terminal.any() else steps.size
        observation = list(steps.observation)
        observation[self._desired] = desired.astype(observation[self._desired].dtype)
        arrived = paid == reward_of(desired[0], desired[0], {})
        copy = steps._replace(observation=tuple(observation), terminal=terminal)
        copy = copy._replace(reward=np.float64(np.roll(paid, -1) * steps.acted)).rows(slice(size))
        features = [self._features(copy, row, bool(arrived[row])) for row in range(size)]
        acted = copy.acted & (np.arange(size) < size - 1)
        return copy._replace(features=np.array(features, np.int32), acted=acted)

    def _features(self, steps: Trajectory, row: int, arrived: bool) -> tuple[int, ...]:
        parts = zip(self._spec.parts, steps.observation, strict=True)
        observation = rebuilt(self._spec.space, {part.path: x[row] for part, x in parts})
        return self._simulator.read(observation, dict.fromkeys(SUCCESS, arrived))

    @cached_property
    def _functions(self) -> Any:
        """None where the environment lacks them, so that it is made only once."""
        with suppress(Exception), closing(open_env(self._simulator)) as env:
            return [env.get_wrapper_attr(x) for x in ("compute_reward", "compute_terminated")]


def _same(one: Trajectory, other: Trajectory) -> bool:
    return (
        np.array_equal(one.features, other.features)
        and np.array_equal(one.terminal, other.terminal)
        and np.allclose(one.reward, other.reward)
    )
