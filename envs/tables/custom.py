"""Building a domain from a Gymnasium environment and a user's options and intents."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..affordances import Affordances, Intent
from ..domain import Completes, Domain
from ..inputs import UsageError, check_names, unknown
from ..layout import Layout, Mark
from .dynamics import Dynamics, check_episodes_end
from .gym import make_env, read_dynamics, start_distribution, time_limit
from .options import Option, heading_for, primitive

States = Callable[[int], bool] | Iterable[int] | int
"""A set of states: a predicate, a mask, the state ids, or one id."""
Pairs = Sequence[str] | Callable[[int, str], bool]
"""An affordance set: the names of its options, or a predicate of (state, option name)."""


@dataclass(frozen=True)
class Subgoal:
    """An option that goes to some states. Its policy comes from value iteration.

    Args:
        goal: A predicate of the state, a mask, the state ids, or one id.
    """

    goal: States


@dataclass(frozen=True)
class Follow:
    """An option with a given policy.

    Each of its two parts is a function of the state or a table over states. In a simulator they are
    given the observation.

    Args:
        policy: Gives an action, or a probability for each. It may also be a model with Stable-
            Baselines3's `predict`.
        termination: Gives the probability of ending on arrival in a state.
        max_steps: In a simulator, the option is cut off after this many.
    """

    policy: Callable[[Any], Any] | ArrayLike | Any
    termination: Callable[[int], Any] | ArrayLike
    max_steps: int | None = None

    def check(self, name: str) -> None:
        """Refuses a `max_steps` that is no whole number from 1 up. `name` is the option's."""
        steps = self.max_steps
        if not (steps is None or (isinstance(steps, Real) and steps >= 1 and steps % 1 == 0)):
            raise UsageError(f"max_steps of the option {name!r} must be 1, 2, 3, …")


def from_gymnasium(
    env: Any,
    *,
    options: Mapping[str, Subgoal | Follow],
    intents: Mapping[str, States | Intent],
    success: States | None = None,
    primitives: bool = False,
    affordance_sets: Mapping[str, Pairs] | None = None,
    discount: float = 0.99,
    max_steps: int | None = None,
    name: str = "custom",
) -> Domain:
    """A domain from an environment with discrete spaces and a `P` table.

    Args:
        env: The environment, or its id. Its `P` is checked against real steps.
        options: The options by name.
        intents: For each intent, the final states that complete it, or an `Intent` on state ids.
        success: The states in which the end of an episode counts as success, if any.
        primitives: Whether to add each action as a one-step option, `action_N`.
        affordance_sets: Named sets, each a list of options or a predicate of (state, option name).
        discount: γ. It may be 1 where every episode ends.
        max_steps: The cap on options and episodes. Default: the environment's time limit, or 100.
        name: Shown in progress lines and reports.
    """
    from .agreement import check_agreement  # it imports Gymnasium, which takes its time

    env = make_env(env) if isinstance(env, str) else env
    dynamics = read_dynamics(env)
    starts, estimated = start_distribution(env, dynamics.num_states)
    check_agreement(env, dynamics, starts)
    domain = domain_of_table(
        dynamics,
        starts,
        options=options,
        intents=intents,
        success=success,
        primitives=primitives,
        affordance_sets=affordance_sets,
        discount=discount,
        max_steps=time_limit(env) if max_steps is None else max_steps,
        name=name,
    )
    return replace(domain, layout=_layout(env, dynamics.num_states), starts_estimated=estimated)


def domain_of_table(
    dynamics: Dynamics,
    starts: np.ndarray,
    *,
    options: Mapping[str, Subgoal | Follow],
    intents: Mapping[str, States | Intent],
    success: States | None = None,
    primitives: bool = False,
    affordance_sets: Mapping[str, Pairs] | None = None,
    discount: float = 0.99,
    max_steps: int = 100,
    name: str = "custom",
) -> Domain:
    """Builds a domain from a table and a start distribution, with `from_gymnasium`'s keywords."""
    check_names(options=options, intents=intents, affordance_sets=affordance_sets or {})
    if not (0 < discount <= 1 and max_steps >= 1 and max_steps % 1 == 0):
        raise UsageError("discount must be above 0 and at most 1, and max_steps be 1, 2, 3, …")
    if not intents or not (options or primitives):
        raise UsageError("A domain needs at least one option and one intent.")
    if discount == 1:
        check_episodes_end(dynamics, starts)

    count, actions = dynamics.num_states, range(dynamics.num_actions if primitives else 0)
    built = [primitive(f"action_{action}", action, count) for action in actions]
    built += [_option(key, value, dynamics, discount, max_steps) for key, value in options.items()]
    names, running = [option.name for option in built], dynamics.reachable(starts)
    of_transitions = {key: x for key, x in intents.items() if isinstance(x, Intent)}
    return Domain(
        name=name,
        dynamics=dynamics,
        options=tuple(built),
        intents={key: _final_states(key, value, count) for key, value in intents.items()},
        predicates={key: _predicate(key, x, names) for key, x in of_transitions.items()},
        actor_starts=running,
        episode_starts=starts,
        success=_success(success, dynamics),
        discount=float(discount),
        max_steps=int(max_steps),
        affordance_sets={
            key: _affordances(key, value, names, count)
            for key, value in (affordance_sets or {}).items()
        },
        allowed=_allowed(dynamics, built, len(actions), running),
    )


def _final_states(name: str, intent: States | Intent, count: int) -> np.ndarray:
    """[S]: the final states in which an intent can be completed.

    For an `Intent` these are all states, so that a classifier which looks only at final states
    prunes nothing.
    """
    if isinstance(intent, Intent):
        return np.ones(count, bool)
    return state_mask(intent, count, f"Intent {name!r}")


def _predicate(name: str, intent: Intent, options: list[str]) -> Completes:
    def completed(before: int, option: int, after: int) -> bool:
        try:
            return bool(intent.completed(before, options[option], after))
        except Exception as error:
            raise UsageError(
                f"Intent {name!r} fails on ({before}, {options[option]!r}, {after}): "
                f"{type(error).__name__}: {error}"
            ) from error

    return lambda *columns: np.fromiter(map(completed, *(x.tolist() for x in columns)), bool)


def _success(states: States | None, dynamics: Dynamics) -> np.ndarray:
    if states is None:
        return np.zeros(dynamics.num_states, bool)
    mask = state_mask(states, dynamics.num_states, "success")
    if not mask[dynamics.next_state[dynamics.terminal]].any():
        hint = "" if dynamics.terminal.any() else " No episode ever ends, so leave it out."
        raise UsageError(f"No episode can end in a state that `success` names.{hint}")
    return mask


def _allowed(
    dynamics: Dynamics, options: list[Option], primitives: int, running: np.ndarray
) -> np.ndarray | None:
    """[S, O]: which options exist in each state, or None if all states have all actions.

    A primitive exists where its action does. A given policy that takes a missing action is refused.
    """
    if dynamics.available is None:
        return None
    for option in (option for option in options if len(option.definition) == 2):
        policy = option.definition[0]
        taken = policy > 0 if policy.ndim == 2 else np.eye(dynamics.num_actions, dtype=bool)[policy]
        for row, action in np.argwhere((taken & ~dynamics.available)[running]):
            raise UsageError(
                f"The policy of {option.name!r} takes action {action} in state {running[row]}, "
                "which lacks that action."
            )
    allowed = np.ones((dynamics.num_states, len(options)), bool)
    allowed[:, :primitives] = dynamics.available[:, :primitives]
    return allowed


def state_mask(states: States, count: int, what: str) -> np.ndarray:
    """[S]: a set of states as a mask, however it was given. `what` names it in an error."""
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


def _option(
    name: str, given: Subgoal | Follow, dynamics: Dynamics, discount: float, cap: int
) -> Option:
    count, actions = dynamics.num_states, dynamics.num_actions
    if isinstance(given, Subgoal):
        goal = state_mask(given.goal, count, f"The subgoal of {name!r}")
        option = heading_for(name, dynamics, lambda s, a, s2: goal[s2], discount, cap)
        return replace(option, definition=(goal,))
    if not isinstance(given, Follow):
        raise UsageError(f"Option {name!r} must be a Subgoal or a Follow.")
    given.check(name)
    if (given.max_steps or cap) < cap:
        raise UsageError(
            f"The option {name!r} has max_steps, but in a table an option ends by its state alone. "
            "Give it a termination above 0, or use from_simulator."
        )
    policy, beta = given.policy, _table(given.termination, count).astype(float)
    if predict := getattr(policy, "predict", None):
        policy = predict(np.arange(count), deterministic=True)[0]
    policy = _table(policy, count)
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


def _affordances(name: str, given: Pairs, options: list[str], count: int) -> Affordances:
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
    """The map of an environment that has a `desc` with a letter per state, as FrozenLake does."""
    letters = np.asarray(getattr(env.unwrapped, "desc", []))
    if letters.ndim != 2 or letters.size != count:
        return None
    floor = max(letters.flat, key=list(letters.flat).count)
    marks = [Mark(str(x.astype(str)), at) for at, x in enumerate(letters.flat) if x != floor]
    rows, columns = letters.shape
    return Layout(rows, columns, list(range(count)), [0] * count, ["the map"], [[]], marks)
