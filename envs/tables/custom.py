"""Building a domain from a Gymnasium environment, with or without code of one's own."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..affordances import Affordances
from ..domain import Domain
from ..inputs import UsageError, unknown
from ..layout import Layout, Mark
from .dynamics import Dynamics
from .gym import check_against_steps, make_env, read_dynamics, start_distribution, time_limit
from .options import Option, primitive, solved

States = Callable[[int], bool] | Iterable[int] | int
"""A set of states: a predicate, a mask, the state ids, or one id."""


@dataclass(frozen=True)
class Subgoal:
    """An option that goes to any state in `goal`. Its policy comes from value iteration."""

    goal: States


@dataclass(frozen=True)
class Follow:
    """An option with a given policy. Each part is a function of the state or a table over states.

    `policy` gives an action or a probability per action; `termination` gives the probability of
    ending on arrival in a state.
    """

    policy: Callable[[int], Any] | ArrayLike
    termination: Callable[[int], Any] | ArrayLike


def from_gymnasium(
    env: Any,
    *,
    options: Mapping[str, Subgoal | Follow],
    intents: Mapping[str, States],
    success: States,
    primitives: bool = False,
    affordance_sets: Mapping[str, Sequence[str] | Callable[[int, str], bool]] | None = None,
    discount: float = 0.99,
    max_steps: int | None = None,
    name: str = "custom",
) -> Domain:
    """A domain from an environment with discrete spaces and a `P` table.

    Args:
        env: The environment, or its id. Its `P` is checked against real steps.
        options: The options by name.
        intents: For each intent, the final states that complete it.
        success: The states in which the end of an episode counts as success.
        primitives: Whether to add each action as a one-step option, `action_N`.
        affordance_sets: Named sets, each a list of options or a predicate of (state, option name).
        discount: γ.
        max_steps: The cap on options and episodes. Default: the environment's time limit, or 100.
        name: Shown in progress lines and reports.
    """
    named = {"options": options, "intents": intents, "affordance_sets": affordance_sets or {}}
    for what, given in named.items():
        if not (isinstance(given, Mapping) and all(isinstance(key, str) for key in given)):
            raise UsageError(f"{what} must be a dictionary whose keys are names, as strings.")
    env = make_env(env) if isinstance(env, str) else env
    dynamics = read_dynamics(env)
    count, max_steps = dynamics.num_states, time_limit(env) if max_steps is None else max_steps
    if not (0 < discount < 1 and max_steps >= 1 and max_steps % 1 == 0):
        raise UsageError("discount must lie strictly between 0 and 1, and max_steps be 1, 2, 3, …")
    if not intents or not (options or primitives):
        raise UsageError("A domain needs at least one option and one intent.")
    check_against_steps(env, dynamics)

    actions = range(dynamics.num_actions if primitives else 0)
    built = [primitive(f"action_{action}", action, count) for action in actions]
    built += [_option(key, value, dynamics, discount) for key, value in options.items()]
    names = [option.name for option in built]
    starts, succeeded = start_distribution(env, count), _mask(success, count, "success")
    if not succeeded[dynamics.next_state[dynamics.terminal]].any():
        raise UsageError("No episode can end in a state that `success` names.")
    return Domain(
        name=name,
        dynamics=dynamics,
        options=tuple(built),
        intents={key: _mask(value, count, f"Intent {key!r}") for key, value in intents.items()},
        actor_starts=dynamics.reachable(starts),
        episode_starts=starts,
        success=succeeded,
        discount=discount,
        max_steps=int(max_steps),
        affordance_sets={
            key: _affordances(key, value, names, count)
            for key, value in (affordance_sets or {}).items()
        },
        layout=_layout(env, count),
    )


def gym_domain(env_id: str, **kwargs: Any) -> Domain:
    """Primitive actions and a go-to option per state; success is the best-paid way to end."""
    env = make_env(env_id, **kwargs)
    dynamics = read_dynamics(env)
    if not dynamics.terminal.any():
        raise UsageError(f"No episode of {env_id} ever ends, so nothing counts as success.")
    best_paid = dynamics.terminal & (dynamics.reward == dynamics.reward[dynamics.terminal].max())
    goals = np.unique(dynamics.next_state[best_paid])
    domain = from_gymnasium(
        env,
        options={f"goto_{state}": Subgoal(state) for state in range(dynamics.num_states)},
        intents={"succeed": goals},
        success=goals,
        primitives=True,
        name=f"gym:{env_id}",
    )
    actions = Affordances.everywhere(domain.num_states, range(dynamics.num_actions))
    # Most go-to options are of no use and may run into the cap, yet each has to be found out.
    steps = max(domain.least_steps, 30 * domain.num_options * domain.max_steps)
    return replace(domain, affordance_sets={"primitives": actions}, least_steps=steps)


def _mask(states: States, count: int, what: str) -> np.ndarray:
    if callable(states):
        mask = np.array([bool(states(state)) for state in range(count)])
    else:
        ids = np.array(list(states) if isinstance(states, Iterable) else [states])
        if ids.shape == (count,) and (ids.dtype == bool or (count > 2 and set(ids) <= {0, 1})):
            ids = np.flatnonzero(ids)
        if ids.size and (ids.dtype.kind not in "iu" or ids.min() < 0 or ids.max() >= count):
            raise UsageError(f"{what} must name states from 0 to {count - 1}.")
        mask = np.isin(np.arange(count), ids)
    if not mask.any():
        raise UsageError(f"{what} holds in no state.")
    return mask


def _table(values: Callable[[int], Any] | ArrayLike, count: int) -> np.ndarray:
    table = np.asarray([values(state) for state in range(count)] if callable(values) else values)
    return np.full(count, table) if table.ndim == 0 else table


def _option(name: str, given: Subgoal | Follow, dynamics: Dynamics, discount: float) -> Option:
    count, actions = dynamics.num_states, dynamics.num_actions
    if isinstance(given, Subgoal):
        goal = _mask(given.goal, count, f"The subgoal of {name!r}")
        option = solved(name, dynamics, lambda s, a, s2: goal[s2], discount)
        return replace(option, definition=(goal,))
    if not isinstance(given, Follow):
        raise UsageError(f"Option {name!r} must be a Subgoal or a Follow.")
    policy, beta = _table(given.policy, count), _table(given.termination, count).astype(float)
    if policy.shape == (count, actions):
        valid = policy.min() >= 0 and np.allclose(policy.sum(axis=1), 1)
    else:
        valid = policy.shape == (count,) and policy.dtype.kind in "iu"
        valid = valid and policy.min() >= 0 and policy.max() < actions
    if not valid:
        raise UsageError(
            f"The policy of {name!r} must give, for each of the {count} states, an action from 0 "
            f"to {actions - 1} or {actions} probabilities that sum to one."
        )
    if beta.shape != (count,) or not np.all((beta >= 0) & (beta <= 1)):
        raise UsageError(f"The termination of {name!r} must give a probability for each state.")
    return Option(name, lambda: policy, lambda s, a, s2: beta[s2], (policy, beta))


def _affordances(
    name: str, given: Sequence[str] | Callable[[int, str], bool], options: list[str], count: int
) -> Affordances:
    if callable(given):
        mask = np.array([[given(state, option) for option in options] for state in range(count)])
    else:
        for option in set(given) - set(options):
            raise unknown(f"option in the set {name!r}:", option, options)
        mask = np.tile(np.isin(options, given), (count, 1))
    if not mask.any():
        raise UsageError(f"The affordance set {name!r} is empty.")
    return Affordances.from_mask(mask)


def _layout(env: Any, count: int) -> Layout | None:
    """A grid, if the environment has a `desc` with one letter per state, as FrozenLake does."""
    letters = np.asarray(getattr(env.unwrapped, "desc", []))
    if letters.ndim != 2 or letters.size != count:
        return None
    floor = max(letters.flat, key=list(letters.flat).count)
    marks = [Mark(str(x.astype(str)), at) for at, x in enumerate(letters.flat) if x != floor]
    rows, columns = letters.shape
    return Layout(rows, columns, list(range(count)), [0] * count, ["the map"], [[]], marks)
