"""Reading a Gymnasium environment's table, time limit and start distribution."""

from typing import Any

import numpy as np

from ..inputs import UsageError
from .dynamics import Dynamics

RESETS = 1000
ONE_INSTANCE = (
    "Pass the id of a single gymnasium.Env, or give from_simulator a function that makes one. "
    "--actors then runs several side by side."
)
ONE_AGENT = (
    "tapm learns one policy. Pass a gymnasium.Env that shows one agent's view and plays the "
    "others itself, or that takes the actions of all as one Dict."
)
_OF_MAKE = "max_episode_steps", "disable_env_checker"  # arguments that `gymnasium.make` keeps


def make_env(env_id: str, **kwargs: Any) -> Any:
    """Calls `gymnasium.make`, and turns its refusals into usage errors."""
    import gymnasium

    try:
        return gymnasium.make(env_id, **kwargs)
    except (gymnasium.error.Error, ImportError, LookupError, TypeError, ValueError) as error:
        _check_is_registered_singly(env_id, kwargs, error)
        hint = f" Write {for_minigrid(env_id)}." if for_minigrid(env_id) else ""
        hint *= isinstance(error, gymnasium.error.NameNotFound)
        raise UsageError(f"Gymnasium cannot make {env_id!r}: {error}{hint}") from error


def check_is_env(env: Any) -> None:
    """Refuses what is not one Gymnasium environment with one agent, and says what to pass."""
    import gymnasium

    if isinstance(env, gymnasium.Env) and not isinstance(env, gymnasium.vector.VectorEnv):
        return
    what = f"The environment is a {type(env).__module__}.{type(env).__name__}"
    if hasattr(env, "possible_agents"):
        raise UsageError(f"{what}, which has several agents, as in PettingZoo. {ONE_AGENT}")
    if hasattr(env, "num_envs"):
        raise UsageError(f"{what}, which is a vector environment. {ONE_INSTANCE}")
    raise UsageError(
        f"{what}, which is no gymnasium.Env. The package Shimmy adapts one that was written for "
        "the old `gym`."
    )


def _check_is_registered_singly(env_id: str, kwargs: dict[str, Any], error: Exception) -> None:
    """Refuses an id that stands for several instances or agents.

    Gymnasium's own `error` does not name that cause.
    """
    from gymnasium.envs.registration import load_env_creator, registry

    if (spec := registry.get(env_id.rpartition(":")[2])) is None:
        return
    if (entry := spec.entry_point) is None:
        raise UsageError(f"{env_id} is registered only as a vector environment. {ONE_INSTANCE}")
    if "must inherit from the gymnasium.Env class" in str(error):
        create: Any = entry if callable(entry) else load_env_creator(entry)
        own = {key: x for key, x in kwargs.items() if key not in _OF_MAKE}
        check_is_env(create(**spec.kwargs | own))


def for_minigrid(env_id: str) -> str:
    """How to name a task of MiniGrid, which Gymnasium knows only once that is imported."""
    if not env_id.startswith(("MiniGrid-", "BabyAI-")):
        return ""
    return f"minigrid:{env_id}, or gym:minigrid:{env_id} for its stock observation"


def layers(env: Any) -> list[Any]:
    """The wrappers from the outside in, and last the environment itself."""
    import gymnasium

    return [env, *layers(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def stated(env: Any, *names: str) -> Any:
    """The outermost attribute with one of these names, or None."""
    found = (getattr(layer, name, None) for layer in layers(env) for name in names)
    return next((value for value in found if value is not None), None)


def has_table(env: Any) -> bool:
    """Whether an environment states a table `P`, with states and actions that count from 0."""
    spaces = env.observation_space, env.action_space
    numbered = all(type(x).__name__ == "Discrete" and getattr(x, "start", 0) == 0 for x in spaces)
    return numbered and stated(env, "P") is not None


def check_is_gymnasiums(kind: str, space: Any) -> None:
    from gymnasium.spaces import Space

    if not isinstance(space, Space):
        raise UsageError(
            f"The {kind} space is a {type(space).__module__}.{type(space).__name__}, which is "
            "not one of Gymnasium's. Port the environment from the old `gym` package: import "
            "Env and spaces from gymnasium, and follow its reset and step."
        )


def read_dynamics(env: Any) -> Dynamics:
    """The dynamics that `P` describes, on the environment or on a wrapper."""
    from gymnasium.spaces import Discrete

    for kind, space in (("observation", env.observation_space), ("action", env.action_space)):
        check_is_gymnasiums(kind, space)
        if not isinstance(space, Discrete):
            raise UsageError(
                f"The {kind} space is a {type(space).__name__}. A table needs Discrete spaces; "
                "from_simulator takes any observation."
            )
        if space.start != 0:
            raise UsageError(f"The {kind} space counts from {space.start}; a table counts from 0.")
    if stated(env, "fickle_passenger"):
        raise UsageError(
            "The fickle passenger changes destination by a hidden flag that is in neither the "
            "state nor P, so a model read from P would be wrong. Leave fickle_passenger off, or "
            "write an environment whose state includes the flag."
        )
    if (table := stated(env, "P")) is None:
        raise UsageError(
            "The environment has no table P[state][action] of its outcomes. Use from_simulator."
        )
    return Dynamics.from_table(table, int(env.observation_space.n), int(env.action_space.n))


def stated_limit(env: Any) -> int | None:
    """The limit of the environment's `TimeLimit` wrapper, if it has one."""
    return stated(env, "_max_episode_steps")


def time_limit(env: Any) -> int:
    """The cap on a table's episodes: the environment's time limit, or else 100."""
    return stated_limit(env) or 100


def start_distribution(env: Any, num_states: int) -> tuple[np.ndarray, bool]:
    """The distribution of start states, and whether it is only estimated from resets.

    It is exact where `initial_state_distrib` or `isd` states one that the resets bear out.
    """
    seen = np.bincount([env.reset(seed=seed)[0] for seed in range(RESETS)], minlength=num_states)
    for name in ("initial_state_distrib", "isd"):
        if (given := stated(env, name)) is None:
            continue
        given = np.asarray(given, float)
        if given.shape == seen.shape and not np.any((seen > 0) & (given <= 0)):
            given = given / given.sum()
            if not implausible(seen.cumsum(), RESETS, given.cumsum()).any():
                return given, False
        elif name != "isd":
            raise UsageError(f"reset() starts in states that {name} rules out.")
    return seen / RESETS, True


def implausible(count: Any, tries: int, chance: Any) -> np.ndarray:
    """Whether `count` of `tries` is too far from `chance` to be believed.

    By Hoeffding's bound, a true chance is rejected less than once in 10⁹ times.
    """
    return np.abs(count / tries - chance) > np.sqrt(11 / tries)
