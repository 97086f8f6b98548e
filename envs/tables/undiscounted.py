"""Whether a table may have a discount of 1."""

import numpy as np
from scipy.sparse import csgraph

from ..inputs import UsageError
from .dynamics import Dynamics


def check_episodes_end(dynamics: Dynamics, starts: np.ndarray) -> None:
    """Every episode must be able to end, and any policy that goes on for ever must pay for it."""
    possible = dynamics.possible(starts)
    running, last = possible.any(axis=(1, 2)), (possible & dynamics.terminal).any(axis=(1, 2))
    backwards = dynamics.graph(possible & ~dynamics.terminal).T
    distance = csgraph.dijkstra(backwards, indices=np.flatnonzero(last), min_only=True)
    reward = (dynamics.probability * dynamics.reward).sum(axis=2)
    looping = _looping(dynamics, possible.any(axis=2))
    causes = {
        "no episode ever ends from state {}": running & np.isinf(distance),
        "a policy can earn a reward in state {} again and again": looping & (reward > 0),
        "a policy can come back to state {} for ever at no cost": _looping(
            dynamics, looping & (reward == 0)
        ),
    }
    for cause, where in causes.items():
        if where.any():
            raise UsageError(
                "A discount of 1 needs every episode to end, or endless ones to cost without "
                f"limit, but {cause.format(np.argwhere(where)[0, 0])}. Use a discount below 1."
            )


def _looping(dynamics: Dynamics, actions: np.ndarray) -> np.ndarray:
    """[S, A]: those among `actions` that a policy which keeps to them can take endlessly often."""
    actions = actions & ~dynamics.terminal.any(axis=2)
    while True:
        graph = dynamics.graph(actions[..., None] & (dynamics.probability > 0))
        _, component = csgraph.connected_components(graph, connection="strong")
        kept = actions & (component[dynamics.next_state] == component[:, None, None]).all(axis=2)
        if np.array_equal(kept, actions):
            return kept
        actions = kept
