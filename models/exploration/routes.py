"""Heading for the largest exploration bonus, by a model."""

import numpy as np

from ..planning.iteration import PartialModel

TOLERANCE = 1e-3  # of a bonus


def onward_bonus(model: PartialModel, here: np.ndarray, sweeps: int) -> np.ndarray:
    """The discounted bonus that each pair leads to, for one who may stop anywhere and take it.

    That is E[γ^T W(s′)], where W(s) = max(`here`[s], max over o of E[γ^T W(s′)]).

    Args:
        model: Of N pairs.
        here: [S], the largest bonus in each state.
        sweeps: The most that value iteration may take.
    """
    first, values = np.flatnonzero(np.diff(model.state, prepend=-1)), here.copy()
    states, onward = model.state[first], np.zeros(0)
    for _ in range(sweeps if len(first) else 0):
        onward = model.future(values)
        best = np.maximum(here[states], np.maximum.reduceat(onward, first))
        settled = np.all(best <= values[states] * (1 + TOLERANCE))
        values[states] = best
        if settled:
            break
    return onward
