"""How features enter a network, and a trained network in NumPy, for choosing without JAX."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..interface import Arrays

HIDDEN = (96, 64)
GAIN = 4.0  # on the paths that skip the hidden layers, so that they learn first


class Thermometer:
    """Codes a feature of size n as the n − 1 bits "at least 1", "at least 2" and so on.

    A precondition such as "two wood or more" is then one bit.
    """

    def __init__(self, sizes: Sequence[int]) -> None:
        self._feature = np.repeat(np.arange(len(sizes)), np.subtract(sizes, 1))
        self._least = np.concatenate([np.arange(1, size) for size in sizes]).astype(np.int32)

    def __call__(self, features: Any) -> Any:
        """From [..., F] to [..., bits], in NumPy or in JAX."""
        return (features[..., self._feature] >= self._least).astype(np.float32)


def forward(weights: Arrays, code: np.ndarray) -> np.ndarray:
    """What `networks.per_option` gives, from the weights as they are saved."""

    def dense(name: str, inputs: np.ndarray) -> np.ndarray:
        return inputs @ weights[f"weights/{name}/w"] + weights[f"weights/{name}/b"]

    hidden = code
    for layer in range(len(HIDDEN)):
        hidden = np.maximum(dense(f"hidden_{layer}", hidden), 0)
    return dense("own", hidden) + dense("shared", hidden) + GAIN * dense("direct", code)
