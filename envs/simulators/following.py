"""`Follow` in a simulator: a given policy, be it a function, a table or a trained model."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from ..tables.custom import Follow
from .action_spec import ActionSpec
from .faults import SimulatorFault
from .skills import Behaviour, Steps


def following(
    name: str, follow: Follow, actions: ActionSpec, observation_space: Any, cap: int
) -> Behaviour:
    """The behaviour of a `Follow` option in a simulator."""
    policy = _function(follow.policy, observation_space)
    termination = _function(follow.termination, observation_space)

    def steps(observation: Any, info: dict, rng: np.random.Generator) -> Steps:
        model = _Model(follow.policy) if hasattr(follow.policy, "predict") else None
        while True:
            mask = actions.mask(info)
            action = model.act(observation, mask) if model else policy(observation)
            if actions.is_discrete and np.shape(action) == (len(actions.numbered),):
                if (index := _draw(name, np.asarray(action, float), mask, rng)) is None:
                    return
                action = actions.numbered[index]
            observation, info = yield action
            if not 0 <= (ending := float(termination(observation))) <= 1:
                raise SimulatorFault(
                    f"The termination of {name!r} gave {ending:g}: no probability."
                )
            if rng.random() < ending:
                return

    return Behaviour(name, steps, int(follow.max_steps or cap))


def notes_on_model(name: str, follow: Follow) -> list[str]:
    """A warning if a Stable-Baselines3 model seems to have lost its `VecNormalize`.

    That library saves a model without it, so it is easily forgotten. The sign is a stored unscaled
    observation: a model with no replay buffer has one only if it was trained behind a
    `VecNormalize`.
    """
    model = follow.policy
    had_one = getattr(model, "_last_original_obs", None) is not None
    if not had_one or hasattr(model, "replay_buffer") or _normaliser(model) is not None:
        return []
    return [
        f"The model of the option {name!r} was trained behind a VecNormalize, and has none now. "
        "If that scaled its observations, load it with env=VecNormalize.load(FILE, envs)."
    ]


def _normaliser(model: Any) -> Any:
    """The model's `VecNormalize`, if it has one. Its `predict` does not apply it."""
    return model.get_vec_normalize_env() if hasattr(model, "get_vec_normalize_env") else None


class _Model:
    """Acts by a model with Stable-Baselines3's `predict`, for one execution of an option.

    The memory of a recurrent model starts empty.
    """

    def __init__(self, model: Any) -> None:
        self._normaliser = _normaliser(model)
        self._predict, self._state = model.predict, None
        self._takes_masks = "action_masks" in inspect.signature(model.predict).parameters

    def act(self, observation: Any, mask: np.ndarray | None) -> Any:
        more = {"action_masks": mask} if self._takes_masks else {}
        if self._normaliser is not None:
            observation = self._normaliser.normalize_obs(observation)
        starts = np.array([self._state is None])
        action, self._state = self._predict(
            observation, state=self._state, episode_start=starts, deterministic=True, **more
        )
        return action


def _function(given: Any, space: Any) -> Callable[[Any], Any]:
    """A policy or a termination as a function of the observation, however it was given.

    An array with an axis for each whole number of the observation is indexed from the `start` of
    their spaces.
    """
    from gymnasium.spaces import Discrete, MultiDiscrete, Tuple

    if callable(given) or hasattr(given, "predict"):
        return given
    if not np.ndim(given):
        return lambda observation: given
    parts = space if isinstance(space, Tuple) else [space]
    if all(isinstance(part, Discrete | MultiDiscrete) for part in parts):
        table, numbers = np.asarray(given), ActionSpec(space)
        if np.array_equal(table.shape[: numbers.dimensions], numbers.high - numbers.low + 1):
            return lambda seen: table[tuple((numbers.row(seen) - numbers.low).astype(int))]
    return given.__getitem__


def _draw(
    name: str, chances: np.ndarray, mask: np.ndarray | None, rng: np.random.Generator
) -> int | None:
    """Draws an action among those that the mask allows, or None if they all have no chance."""
    if not (chances.min() >= 0 and abs(chances.sum() - 1) < 1e-3):
        raise SimulatorFault(f"The policy of {name!r} gave {chances}, which do not sum to one.")
    chances = chances if mask is None else chances * mask
    return int(rng.choice(len(chances), p=chances / chances.sum())) if chances.any() else None
