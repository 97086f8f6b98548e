"""Planning for a new goal with a model that was learned for other rewards."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_matrix, diags

from .iteration import PartialModel, Plan, value_iteration


def toward(model: PartialModel, goal: np.ndarray, arrival: np.ndarray) -> tuple[PartialModel, Plan]:
    """Maximises E[γ^T] of the first arrival in a state of `goal` [S]. V is 0 where no way is known.

    `arrival` [N] is each pair's E[γ^T; s′ is in the goal], whether or not the episode ends there.
    """
    matrix = None if model.matrix is None else csr_matrix(model.matrix @ diags(1.0 * ~goal))
    changed = replace(
        model, reward=arrival, future=lambda v: model.future(v * ~goal), floor=0.0, matrix=matrix
    )
    return changed, value_iteration(changed, tolerance=1e-9)
