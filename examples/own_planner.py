"""A planner of one's own. Run it with

tapm run --preset fast --planner examples/own_planner.py:Lookahead --max-iterations 3
"""

import numpy as np

from tapm.models import PartialModel, Plan


class Lookahead:
    """Looks `max_iterations` options ahead, and no further."""

    def __init__(self, tolerance: float, max_iterations: int) -> None:
        self.depth = min(max_iterations, 50)

    def plan(self, model: PartialModel) -> Plan:
        values, q = np.zeros(model.num_states), model.reward
        for _ in range(self.depth):
            q, values = model.reward + model.future(values), np.full(model.num_states, -np.inf)
            np.maximum.at(values, model.state, q)
            values[np.isinf(values)] = model.floor
        policy, best = np.full(model.num_states, -1), q == values[model.state]
        policy[model.state[best]] = model.option[best]
        return Plan(values, policy, self.depth, True, self.depth * len(q))
