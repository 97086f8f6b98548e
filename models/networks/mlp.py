"""A model and a classifier with hidden layers, in which state and option can interact."""

from functools import cached_property
from typing import Any

import haiku as hk
import jax
import numpy as np
from scipy.sparse import csr_matrix, vstack

from ...envs import Affordances
from ..interface import Prediction
from ..losses import Heads
from ..planning.iteration import PartialModel
from .gradient import OPTIMISM, Embed, Network, NetworkClassifier, NetworkModel

WIDTH = 64
CHUNK = 1024
LIKELY = 0.01


class MlpModel(NetworkModel):
    def forward(self, embed: Embed) -> Heads:
        output = _layers(self, embed, self.task.num_states + 2)
        return Heads(output[:, 2:], 1 + jax.nn.softplus(output[:, 0]), output[:, 1])

    def predict(self, affordances: Affordances) -> Prediction:
        """Keeps each pair's `LIKELY` final states; the rest of its mass shares one distribution.

        So memory and sweeps follow the number of pairs, not pairs × states.
        """
        state, option = affordances.pairs
        parts, leftover = [], np.full(self.task.num_states, 1e-30)
        for start in range(0, len(state), CHUNK):
            chunk = [column[start : start + CHUNK] for column in (state, option)]
            output = self._heads(self.params, *(np.resize(column, CHUNK) for column in chunk))
            chances, duration, reward = (np.asarray(x)[: len(chunk[0])] for x in output)
            kept = chances * (chances >= LIKELY)
            leftover += (chances - kept).sum(axis=0)
            parts.append((csr_matrix(kept, dtype=float), duration, reward))
        matrices, durations, rewards = zip(*parts, strict=True)
        likely = csr_matrix(vstack(matrices))
        duration, reward = np.hstack(durations, dtype=float), np.hstack(rewards, dtype=float)
        rest, shared = 1 - np.ravel(likely.sum(axis=1)), leftover / leftover.sum()
        discount, going_on = self.task.discount**duration, ~self.ended

        def future(values: np.ndarray) -> np.ndarray:
            values = values * going_on
            return discount * (likely @ values + rest * (shared @ values))

        def probability(pair: np.ndarray, final: np.ndarray) -> np.ndarray:
            return np.ravel(likely[pair, final]) + rest[pair] * shared[final]

        model = PartialModel(self.task.num_states, state, option, reward, future)
        return Prediction(model, duration, reward, probability)

    @cached_property
    def _heads(self) -> Any:
        def heads(params: Any, state: jax.Array, option: jax.Array) -> tuple[jax.Array, ...]:
            logits, duration, reward = self.apply(params, state, option)
            return jax.nn.softmax(logits), duration, reward

        return jax.jit(heads)


class MlpClassifier(NetworkClassifier):
    def forward(self, embed: Embed) -> jax.Array:
        return OPTIMISM + _layers(self, embed, self.task.intents.shape[1])


def _layers(network: Network, embed: Embed, outputs: int) -> jax.Array:
    def layer(width: int, name: str, inputs: jax.Array) -> jax.Array:
        return hk.Linear(width, w_init=network.glorot, b_init=network.zeros, name=name)(
            jax.nn.relu(inputs)
        )

    hidden = layer(2 * WIDTH, "hidden", embed("embedding", WIDTH))
    return layer(outputs, "output", hidden)
