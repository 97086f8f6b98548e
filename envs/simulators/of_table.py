"""A table as a simulator, for actors that play episodes in it."""

from functools import partial

import numpy as np

from ..affordances import Intent
from ..domain import Domain
from ..tables.stepping import draw
from .simulator import Simulator
from .skills import Behaviour, Steps


def as_simulator(domain: Domain) -> Simulator:
    """Wraps a table as a simulator whose one feature is the state's id.

    It has one intent that always holds, since the table's own learner judges the real ones.
    """
    return Simulator(
        name=domain.name,
        make_env=domain.make_env,
        actions=range(domain.dynamics.num_actions),
        features=lambda state, info: {"state": state},
        sizes={"state": domain.num_states},
        options=tuple(
            Behaviour(name, partial(_follow, domain, option), domain.max_steps)
            for option, name in enumerate(domain.option_names)
        ),
        intents={"any": Intent(lambda before, option, after: True)},
        success=None,
        discount=domain.discount,
        max_steps=domain.max_steps,
    )


def _follow(domain: Domain, option: int, state: int, _: dict, rng: np.random.Generator) -> Steps:
    """Yields the actions of a table's option, and draws from its chain whether it ends."""
    (chain,), table = domain.solve([option]), domain.dynamics
    while True:
        outcomes, chances = chain.outcome[state], chain.probability[state]
        actions = table.action_of(outcomes)
        action = actions[draw(chances.cumsum(), rng)]
        arrival, _ = yield action
        taken = chances * ((actions == action) & (table.next_state.take(outcomes) == arrival))
        if chain.stops[state, draw(taken.cumsum(), rng)]:
            return
        state = arrival
