"""A joint distribution over the next features: each is set to a value, or changed by a few.

"One more wood" is then learned once, not once for each amount. A feature's moves are alternatives
in one softmax, and those that lead to the same value add up. Features are drawn one after another,
each given the changes before it. Drawn apart, they would make up states that never occur.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

_LIMIT = 30.0  # on logits, so that their exponentials are finite


class Moves(NamedTuple):
    """The distribution for B options. A summary of D numbers tells of the changes so far."""

    logits: jax.Array  # [moves, B]
    summary: jax.Array  # [B, D], before any feature is drawn
    embedding: jax.Array  # [values, D]: a change adds its new value's row, and takes off the old's
    readout: jax.Array  # [moves, D]: what the rectified summary adds to the logits


class _Group(NamedTuple):
    """The features of one size, which are worked on together with the batch last."""

    size: int
    steps: np.ndarray  # the changes that it has a move for
    members: np.ndarray  # [G]
    logits: jax.Array  # [moves, G, B]
    readout: jax.Array  # [moves, G, D]
    embedding: jax.Array  # [G, values, D]

    def odds(self, logits: jax.Array, before: jax.Array) -> tuple[Any, jax.Array]:
        """Each move's result and odds, from its logit [moves, ...] and the values [...]."""
        amount = np.append(np.arange(self.size), self.steps).astype(np.int32)
        is_change, spread = np.arange(len(amount)) >= self.size, (-1,) + (1,) * before.ndim
        value = amount.reshape(spread) + is_change.reshape(spread) * before
        possible = (value >= 0) & (value < self.size)
        return value, jnp.exp(jnp.clip(logits, -_LIMIT, _LIMIT)) * possible


class Changes:
    """Turns `Moves` into the chances of next features, and draws from them."""

    def __init__(self, sizes: Sequence[int], largest_change: int, inertia: float) -> None:
        """The last two are the settings of those names."""
        self._groups = {size: np.flatnonzero(np.equal(sizes, size)) for size in sorted(set(sizes))}
        self._steps = {size: _steps(size, largest_change) for size in self._groups}
        self._order = np.argsort(np.concatenate(list(self._groups.values())))
        self._offsets = np.cumsum(sizes) - sizes
        first = [
            np.append(np.zeros(size), inertia * (self._steps[size] == 0)).repeat(len(members))
            for size, members in self._groups.items()
        ]
        self.first_logits = np.concatenate(first).astype(np.float32)

    def log_probability(
        self, moves: Moves, before: jax.Array, after: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """log P̂ of each value in `after` [B, F], given those before it; and the last summary."""
        summary, parts = moves.summary.T, []
        for group in self._split(moves):
            values = np.arange(group.size)[:, None]
            new, old = (x.T[group.members, None] == values for x in (after, before))
            effects = group.embedding.swapaxes(1, 2) @ (1.0 * new - old)
            given = summary + jnp.tensordot(np.tri(len(effects), k=-1, dtype="f4"), effects, 1)
            summary += effects.sum(axis=0)
            added = group.readout.swapaxes(0, 1) @ jax.nn.relu(given)
            logits = group.logits + added.swapaxes(0, 1)
            value, odds = group.odds(logits, before.T[group.members])
            right = (odds * (value == after.T[group.members])).sum(axis=0)
            parts.append(jnp.log(right / odds.sum(axis=0)))
        return jnp.concatenate(parts)[self._order].T, summary.T

    def sample(
        self, moves: Moves, before: jax.Array, uniform: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """Next features [B, F], given as many draws from [0, 1); and the last summary."""
        summary, parts = moves.summary, []
        for group in self._split(moves):

            def draw(summary: jax.Array, feature: Any, group: _Group = group) -> Any:
                logits, readout, old, luck, embedding = feature
                value, odds = group.odds(logits + readout @ jax.nn.relu(summary).T, old)
                earlier = np.tri(len(odds), k=-1, dtype=np.float32) @ odds
                passed = (earlier <= luck * odds.sum(axis=0)) & (odds > 0)
                move = np.arange(len(odds))[:, None]
                new = (value * (move == (move * passed).max(axis=0))).sum(axis=0)
                return summary + embedding[new] - embedding[old], new

            members = group.members
            each = group.logits.swapaxes(0, 1), group.readout.swapaxes(0, 1), before.T[members]
            each += uniform.T[members], group.embedding
            summary, drawn = jax.lax.scan(draw, summary, each)
            parts.append(drawn)
        return jnp.concatenate(parts)[self._order].T, summary

    def _split(self, moves: Moves) -> Iterator[_Group]:
        start = 0
        for size, members in self._groups.items():
            shape = size + len(self._steps[size]), len(members), -1
            own = slice(start, start := start + shape[0] * shape[1])
            logits, readout = moves.logits[own].reshape(shape), moves.readout[own].reshape(shape)
            embedding = moves.embedding[self._offsets[members, None] + np.arange(size)]
            yield _Group(size, self._steps[size], members, logits, readout, embedding)


def _steps(size: int, largest: int) -> np.ndarray:
    reach = min((size - 1) // 2, largest)
    return np.arange(-reach, reach + 1)
