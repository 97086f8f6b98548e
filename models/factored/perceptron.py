"""How features enter a network, and the layers that follow, defined once for Haiku and NumPy.

Actors choose in NumPy, which is far faster than JAX on one state.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from ...store.arrays import Arrays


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


class Layers(Protocol):
    """What the functions below are written in."""

    hidden: Sequence[int]
    gain: float  # on the paths that skip the hidden layers

    def linear(self, name: str, width: int, inputs: Any, start: Any = None) -> Any:
        """With a `start`, the output is that at first, whatever the input."""
        ...

    def relu(self, inputs: Any) -> Any: ...


class SavedLayers:
    """`Layers` in NumPy, from weights as they are saved."""

    def __init__(self, weights: Arrays, gain: float) -> None:
        self._weights, self.gain = weights, gain
        names = (f"weights/hidden_{layer}/b" for layer in range(len(weights)))
        self.hidden: Sequence[int] = [len(weights[name]) for name in names if name in weights]

    def linear(self, name: str, width: int, inputs: Any, start: Any = None) -> Any:
        return inputs @ self._weights[f"weights/{name}/w"] + self._weights[f"weights/{name}/b"]

    def relu(self, inputs: Any) -> Any:
        return np.maximum(inputs, 0)


def torso(layers: Layers, code: Any, context: Any = 0.0) -> Any:
    """`context` is added to the first layer."""
    for layer, width in enumerate(layers.hidden):
        code, context = layers.relu(layers.linear(f"hidden_{layer}", width, code) + context), 0.0
    return code


def option_values(layers: Layers, options: int, code: Any) -> Any:
    """[B, O]: Q."""
    return _per_option(layers, options, code, torso(layers, code), 0.0)


def option_odds(layers: Layers, options: int, code: Any, start: float = 0.0) -> tuple[Any, Any]:
    """Both [B, O]: the log-odds of completing an intent, and that a first try changes nothing."""
    hidden = torso(layers, code)
    stays = layers.linear("stays", options, hidden, start)
    stays += layers.gain * layers.linear("direct_stays", options, code, 0.0)
    return _per_option(layers, options, code, hidden, start), stays


def _per_option(layers: Layers, options: int, code: Any, hidden: Any, start: float) -> Any:
    """A part of each option's own, one that all share, and a linear path past the hidden layers."""
    own = layers.linear("own", options, hidden, start)
    shared = layers.linear("shared", 1, hidden, 0)
    return own + shared + layers.gain * layers.linear("direct", options, code, 0.0)
