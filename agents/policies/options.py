"""A simulator's options, with the learned ones following the weights that a plan brings."""

from functools import partial
from typing import Any

import numpy as np

from ...envs.simulators.simulator import Simulator
from ...envs.simulators.skills import Behaviour, Steps
from ...models.interface import Arrays, unnest
from ...models.options.acting import ActionValues, Attempt
from ..messages import OPTIONS


def options_of(plan: Arrays, simulator: Simulator, exploration: float = 0) -> list[Behaviour]:
    """`exploration` is the share of a learned option's actions that are random."""
    options = list(simulator.options)
    if not simulator.learned:
        return options
    values = ActionValues(unnest(OPTIONS, plan), simulator.step_task)

    def steps(head: int, option: int, seen: Any, info: dict, rng: np.random.Generator) -> Steps:
        attempt, after = Attempt(values, head, rng), simulator.read(seen, info)
        while True:
            action = attempt.act(simulator.code(seen, after), exploration)
            seen, info = yield simulator.actions[action]
            before, after = after, simulator.read(seen, info)
            if any(simulator.achieved(before, [option], after)):
                return

    for head, option in enumerate(simulator.learned):
        options[option] = options[option]._replace(begin=partial(steps, head, option))
    return options
