"""Reading a Gymnasium environment's `P` table, and holding it against real steps."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from ..inputs import UsageError
from .dynamics import Dynamics

CHECKED_STEPS = 20_000


def make_env(env_id: str, **kwargs: Any) -> Any:
    """`gymnasium.make`, with its refusals as usage errors."""
    import gymnasium

    try:
        return gymnasium.make(env_id, **kwargs)
    except (gymnasium.error.Error, ImportError, LookupError, TypeError, ValueError) as error:
        raise UsageError(f"Gymnasium cannot make {env_id!r}: {error}") from error


def read_dynamics(env: Any) -> Dynamics:
    """The dynamics that `env.unwrapped.P` describes."""
    from gymnasium.spaces import Discrete

    for kind, space in (("observation", env.observation_space), ("action", env.action_space)):
        if not isinstance(space, Discrete) or space.start != 0:
            raise UsageError(
                f"The {kind} space is a {type(space).__name__}. tapm needs Discrete spaces that "
                "count from 0; continuous or compound ones must be discretised first."
            )
    if getattr(env.unwrapped, "fickle_passenger", False):
        raise UsageError(
            "The fickle passenger changes destination by a hidden flag that is in neither the "
            "state nor P, so a model read from P would be wrong. Leave fickle_passenger off, or "
            "write an environment whose state includes the flag."
        )
    if not hasattr(env.unwrapped, "P"):
        raise UsageError("The environment has no table P[state][action] of its outcomes.")
    sizes = int(env.observation_space.n), int(env.action_space.n)
    return Dynamics.from_table(env.unwrapped.P, *sizes)


def time_limit(env: Any) -> int:
    """That of the environment's `TimeLimit` wrapper, or else 100."""
    name = "_max_episode_steps"
    return env.get_wrapper_attr(name) if env.has_wrapper_attr(name) else 100


def start_distribution(env: Any, num_states: int) -> np.ndarray:
    """The environment's `initial_state_distrib`, or else the frequencies of 1,000 resets."""
    seen = np.bincount([env.reset(seed=seed)[0] for seed in range(1000)], minlength=num_states)
    stated = np.asarray(getattr(env.unwrapped, "initial_state_distrib", seen), float)
    if stated.shape != seen.shape or np.any((seen > 0) & (stated <= 0)):
        raise UsageError("reset() starts in states that initial_state_distrib rules out.")
    return stated / stated.sum()


def check_against_steps(env: Any, dynamics: Dynamics) -> None:
    """Takes random real steps, and refuses outcomes or frequencies that `P` cannot explain."""
    seen: defaultdict[tuple[int, int], Counter] = defaultdict(Counter)
    state, _ = env.reset(seed=0)
    for action in np.random.default_rng(0).integers(dynamics.num_actions, size=CHECKED_STEPS):
        next_state, reward, terminated, truncated, _ = env.step(int(action))
        seen[int(state), int(action)][int(next_state), float(reward), bool(terminated)] += 1
        state = env.reset()[0] if terminated or truncated else next_state
    for (state, action), outcomes in seen.items():
        tries = outcomes.total()
        for (next_state, reward, terminated), count in outcomes.items():
            matches = (
                (dynamics.next_state[state, action] == next_state)
                & (np.abs(dynamics.reward[state, action] - reward) <= 1e-6 * (1 + abs(reward)))
                & (dynamics.terminal[state, action] == terminated)
            )
            stated = dynamics.probability[state, action] @ matches
            # By Hoeffding's bound, a true P fails this for one outcome less than once in 10⁹.
            if stated == 0 or abs(count / tries - stated) > np.sqrt(11 / tries):
                raise UsageError(
                    f"P disagrees with step(): action {action} in state {state} gave state "
                    f"{next_state}, reward {reward:g}, terminated={terminated} in {count} of "
                    f"{tries} tries, but P gives that a probability of {stated:.3g}."
                )
