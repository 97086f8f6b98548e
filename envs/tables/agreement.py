"""Checking an environment's table `P` against what its `step` and its wrappers really do."""

import copy
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np

from ..inputs import UsageError
from .dynamics import Dynamics
from .gym import implausible, layers
from .options import heading_for

RANDOM_STEPS = 20_000
SOUGHT_REWARDS = 10  # at most so many that random steps missed are then looked for
STEPS_TO_SEEK = 2_000

SeenOutcomes = defaultdict[tuple[int, int], Counter]


def check_agreement(env: Any, dynamics: Dynamics, starts: np.ndarray) -> None:
    """Refuses an environment that does what its table does not say."""
    possible = dynamics.possible(starts)
    for layer in layers(env):
        if hasattr(layer, "P"):
            break
        _check_wrapper(layer, dynamics, possible)
    seen: SeenOutcomes = defaultdict(Counter)
    rng, offered = np.random.default_rng(0), list(map(np.flatnonzero, dynamics.offered))
    draws = iter(rng.random(RANDOM_STEPS))
    _walk(env, lambda s: offered[s][int(next(draws) * len(offered[s]))], RANDOM_STEPS, seen)
    _check_tally(seen, dynamics)
    for _ in range(SOUGHT_REWARDS):
        missed = possible & _unseen(dynamics, seen)
        if not missed.any():
            break
        sought = missed & (dynamics.reward == dynamics.reward[missed].max())
        seeker = heading_for("seek", dynamics, lambda *_, x=sought: x, 0.99, dynamics.num_states)
        _walk(env, seeker.policy().item, STEPS_TO_SEEK, seen)
        _check_tally(seen, dynamics)
        possible &= ~sought


def _walk(env: Any, policy: Callable[[int], Any], steps: int, seen: SeenOutcomes) -> None:
    """Takes `steps` real steps by a policy, and counts their outcomes in `seen`."""
    state, _ = env.reset(seed=0) if not seen else env.reset()
    for _ in range(steps):
        if not 0 <= state < env.observation_space.n:
            raise UsageError(f"P disagrees with step(), which gave the state {state}.")
        action = int(policy(int(state)))
        try:
            next_state, reward, terminated, truncated, _ = env.step(action)
        except Exception as error:
            raise UsageError(
                f"step({action}) fails in state {state}: {type(error).__name__}: {error}"
            ) from error
        seen[int(state), action][int(next_state), float(reward), bool(terminated)] += 1
        state = env.reset()[0] if terminated or truncated else next_state


def _unseen(dynamics: Dynamics, seen: SeenOutcomes) -> np.ndarray:
    """[S, A, K]: the outcomes whose reward and ending no real step has shown together."""
    unseen = np.ones(dynamics.reward.shape, bool)
    for (state, action), outcomes in seen.items():
        for outcome in outcomes:
            unseen[state, action] &= ~_matches(dynamics, state, action, outcome)
    kind = dynamics.reward + 1j * dynamics.terminal
    return ~np.isin(kind, kind[~unseen])


def _matches(dynamics: Dynamics, state: int, action: int, outcome: tuple) -> np.ndarray:
    next_state, reward, terminated = outcome
    return (
        (dynamics.next_state[state, action] == next_state)
        & (np.abs(dynamics.reward[state, action] - reward) <= 1e-6 * (1 + abs(reward)))
        & (dynamics.terminal[state, action] == terminated)
    )


def _check_tally(seen: SeenOutcomes, dynamics: Dynamics) -> None:
    for (state, action), outcomes in seen.items():
        tries = outcomes.total()
        for outcome, count in outcomes.items():
            chance = dynamics.probability[state, action] @ _matches(
                dynamics, state, action, outcome
            )
            if chance == 0 or implausible(count, tries, chance):
                raise UsageError(
                    f"P disagrees with step(): action {action} in state {state} gave "
                    f"{_words(outcome)} in {count} of {tries} tries, but P gives that a "
                    f"probability of {chance:.3g}."
                )


def _words(outcome: tuple) -> str:
    next_state, reward, terminated = outcome
    return f"state {next_state}, reward {reward:g}, terminated={terminated}"


class _Scripted(gymnasium.Wrapper):
    """A stand-in for the environment inside a wrapper, whose `step` gives a chosen outcome."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.start, self.outcome, self.taken = 0, (0, 0.0, False), 0

    def reset(self, **_: Any) -> tuple[int, dict]:  # pyright: ignore[reportIncompatibleMethodOverride]
        return self.start, {}

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict]:
        self.taken = action
        return *self.outcome, False, {}


def _check_wrapper(wrapper: Any, dynamics: Dynamics, possible: np.ndarray) -> None:
    """Refuses a wrapper that changes any outcome of the table, however rare that is.

    Each outcome is passed through a copy of the wrapper.
    """
    passive = type(wrapper).step is gymnasium.Wrapper.step
    if passive or type(wrapper).__module__.endswith(("wrappers.common", "wrappers.rendering")):
        return
    probe = copy.copy(wrapper)
    probe.env = inside = _Scripted(wrapper.env)
    moves = isinstance(wrapper, gymnasium.ObservationWrapper)  # others may ask the real one
    tables = dynamics.next_state, dynamics.reward, dynamics.terminal
    for state, action, k in np.argwhere(possible).tolist():
        inside.start, inside.outcome = state, tuple(x[state, action, k].item() for x in tables)
        inside.taken, got = action, inside.outcome
        with suppress(Exception):  # it needs more of a step than P says, so real steps must judge
            probe.reset()
            arrival, reward, ended, *_ = probe.step(action)
            got = int(arrival) if moves else got[0], float(reward), bool(ended)
        if inside.taken != action:
            change = f"action {action} into {inside.taken}"
        elif not _matches(dynamics, state, action, got)[k]:
            change = f"({_words(inside.outcome)}) into ({_words(got)})"
        else:
            continue
        raise UsageError(
            f"P disagrees with step(): in state {state}, the wrapper {type(wrapper).__name__} "
            f"turns {change}. Leave it out, or give it a P of its own that says what it does."
        )
