"""When a pruned pair comes back.

Intents are never complete, so pruning by them alone can cost the optimum. By the policy improvement
theorem it does not, as long as no pruned pair has an advantage: a mean of r + γ^T V(s′) − V(s)
above zero. Exploration tries pruned pairs anyway, and those tries measure it.
"""

import numpy as np


def pays(count: np.ndarray, total: np.ndarray, squares: np.ndarray, margin: float) -> np.ndarray:
    """Whether advantages are above zero by `margin` standard errors.

    Args:
        count: The number of tries.
        total: The sum of their advantages.
        squares: The sum of the advantages' squares.
        margin: In standard errors of the mean.
    """
    spread = np.maximum(squares - total**2 / np.maximum(count, 1e-12), 0)
    return total > margin * np.sqrt(spread)
