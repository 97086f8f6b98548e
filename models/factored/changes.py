"""A distribution over the next features: each is set to a value, or changed by a few.

"One more wood" is then learned once, not once for each amount. A feature's moves are alternatives
in one softmax, and those that lead to the same value add up.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

LARGEST_CHANGE = 4
_INERTIA = 4.0  # the first logit of staying the same
_LIMIT = 30.0  # on logits, so that their exponentials are finite


class Changes:
    """Features of one size form a group, and are worked on together with the batch last."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self._groups = {size: np.flatnonzero(np.equal(sizes, size)) for size in sorted(set(sizes))}
        self._order = np.argsort(np.concatenate(list(self._groups.values())))
        self.first_logits = np.concatenate(
            [
                np.repeat(np.append(np.zeros(size), _INERTIA * (_steps(size) == 0)), len(members))
                for size, members in self._groups.items()
            ]
        ).astype(np.float32)

    def log_probability(self, logits: jax.Array, before: jax.Array, after: jax.Array) -> jax.Array:
        """log P̂ of each feature's value in `after` [B, F]."""
        parts = [
            jnp.log((odds * (value == after.T[members])).sum(axis=0) / odds.sum(axis=0))
            for members, value, odds in self._moves(logits, before)
        ]
        return jnp.concatenate(parts)[self._order].T

    def sample(self, logits: jax.Array, before: jax.Array, uniform: jax.Array) -> jax.Array:
        """Next features [B, F], given as many draws from [0, 1)."""
        parts = []
        for members, value, odds in self._moves(logits, before):
            earlier = jnp.tensordot(np.tri(len(odds), k=-1, dtype=np.float32), odds, 1)
            passed = (earlier <= uniform.T[members] * odds.sum(axis=0)) & (odds > 0)
            move = np.arange(len(odds))[:, None, None]
            parts.append((value * (move == (move * passed).max(axis=0))).sum(axis=0))
        return jnp.concatenate(parts)[self._order].T

    def _moves(
        self, logits: jax.Array, before: jax.Array
    ) -> Iterator[tuple[np.ndarray, Any, jax.Array]]:
        """For each group: its features, and each move's result and odds [moves, features, B]."""
        odds, start = jnp.exp(jnp.clip(logits.T, -_LIMIT, _LIMIT)), 0
        for size, members in self._groups.items():
            amount = np.append(np.arange(size), _steps(size))[:, None, None]
            is_change = np.arange(len(amount))[:, None, None] >= size
            value = amount + is_change * before.T[members]
            stop = start + len(amount) * len(members)
            possible = (value >= 0) & (value < size)
            yield members, value, odds[start:stop].reshape(value.shape) * possible
            start = stop


def _steps(size: int) -> np.ndarray:
    reach = min((size - 1) // 2, LARGEST_CHANGE)
    return np.arange(-reach, reach + 1)
