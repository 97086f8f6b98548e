"""The domain of `gym:ID` for an environment with a table, made with no code of the user's."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..affordances import Affordances
from ..domain import Domain
from ..inputs import UsageError
from .custom import Subgoal, from_gymnasium
from .dynamics import Dynamics
from .gym import make_env, read_dynamics

INTENT = "succeed"
DESCRIPTIONS = {"goto_{cell}": "heads for {cell}"}


def gym_domain(env_id: str, **kwargs: Any) -> Domain:
    """A domain whose options are the actions, and a go-to option for each state.

    Success is taken to be the best-paid way to end. That is only a guess at what the task wants. So
    the one intent is completed by success or by any single action, since the actions always hold an
    optimal policy.
    """
    env, definition = made(env_id, kwargs)
    step = read_dynamics(env)
    domain = from_gymnasium(
        env,
        options={f"goto_{state}": Subgoal(state) for state in range(step.num_states)},
        intents={INTENT: lambda state: True},
        primitives=True,
        name=f"gym:{env_id}",
        **definition,
    )
    goals, sign = best_paid_endings(step, step.terminal & step.possible(domain.episode_starts))
    actions = Affordances.everywhere(step.num_states, range(step.num_actions))
    return replace(
        domain,
        success=goals,
        success_sign=sign,
        intents={INTENT: goals},
        predicates={INTENT: lambda _, option, final: goals[final] | (option < step.num_actions)},
        affordance_sets={"primitives": actions},
        # Most go-to options are of no use and may run into the cap, yet each has to be found out.
        least_steps=max(domain.least_steps, 30 * domain.num_options * domain.max_steps),
        layout=domain.layout and replace(domain.layout, descriptions=DESCRIPTIONS),
    )


def made(env_id: str, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Makes the environment, and returns it with the keywords that are left for the domain.

    A `discount` among the arguments is such a keyword, if the environment does not take one.
    """
    try:
        return make_env(env_id, **kwargs), {}
    except UsageError:
        if "discount" not in kwargs:
            raise
    definition = {"discount": kwargs.pop("discount")}
    return make_env(env_id, **kwargs), definition


def best_paid_endings(step: Dynamics, endings: np.ndarray) -> tuple[np.ndarray, float]:
    """The states [S] that the best paid of these outcomes lead to, and the sign of their pay.

    The sign tells a win from a loss where both lead to one state.
    """
    best = step.reward[endings].max(initial=-np.inf)
    states = step.next_state[endings & (step.reward == best)]
    return np.isin(np.arange(step.num_states), states), float(np.sign(best))
