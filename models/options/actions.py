"""The actions that learned options choose from."""

from typing import Any

import numpy as np

from ...envs.simulators.action_spec import ActionSpec


class ActionGrid:
    """The actions that learned options choose from: for each dimension, one of A values.

    A quantity has `levels` evenly spaced ones. Dimensions with fewer than A are padded.
    """

    def __init__(self, spec: ActionSpec, levels: int) -> None:
        low, high = (np.nan_to_num(x, posinf=1, neginf=-1) for x in (spec.low, spec.high))
        distinct = np.where(spec.is_whole, high - low + 1, np.where(high > low, levels, 1))
        sizes = np.where(spec.is_choice, distinct, np.minimum(distinct, levels)).astype(int)
        index = np.arange(sizes.max())
        self._spec, self._low, self._last = spec, low, sizes - 1
        self._spacing = np.where(sizes > 1, (high - low) / np.maximum(sizes - 1, 1), 1)
        self.exists = index < sizes[:, None]  # [D, A]
        self._is_choice = self.exists & spec.is_choice[:, None]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.exists.shape

    def action(self, indices: np.ndarray) -> Any:
        if self._spec.is_discrete:
            return self._spec.numbered[indices[0]]
        row = self._low + indices * self._spacing
        return self._spec.action(np.where(self._spec.is_whole, np.round(row), row))

    def indices(self, rows: np.ndarray) -> np.ndarray:
        """[..., D]: the nearest values to these rows, which a script may have chosen freely."""
        return np.clip(np.round((rows - self._low) / self._spacing), 0, self._last).astype(np.int32)

    def allowed(self, masks: np.ndarray | None) -> np.ndarray:
        """[..., D, A] from masks [..., M]. A mask that leaves a dimension nothing is ignored."""
        if masks is None:
            return self.exists
        allowed = np.tile(self.exists, (*masks.shape[:-1], 1, 1))
        allowed[..., self._is_choice] = masks
        return np.where(allowed.any(axis=-1, keepdims=True), allowed, self.exists)

    def draw(self, allowed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """[D]: uniformly among the allowed values."""
        return (rng.random(allowed.shape) + allowed).argmax(axis=-1)
