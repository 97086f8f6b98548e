"""A model and a classifier with hidden layers, in which state and option can interact."""

import jax

from ..interface import OPTIMISM
from ..losses import Heads
from .gradient import BuiltIn, NetworkClassifier, NetworkModel
from .layers import Layers

WIDTH = 64


class MlpModel(BuiltIn, NetworkModel):
    """The model of `--model mlp`."""

    def forward(self, state: jax.Array, option: jax.Array) -> Heads:
        output = _mlp(self.layers, self.task.num_states + 2, state, option)
        return Heads(output[:, 2:], 1 + jax.nn.softplus(output[:, 0]), output[:, 1])


class MlpClassifier(BuiltIn, NetworkClassifier):
    def forward(self, state: jax.Array, option: jax.Array) -> jax.Array:
        return OPTIMISM + _mlp(self.layers, self.task.intents.shape[1], state, option)


def _mlp(layers: Layers, outputs: int, state: jax.Array, option: jax.Array) -> jax.Array:
    embedding = jax.nn.relu(layers.one_hot("embedding", WIDTH, state, option))
    hidden = jax.nn.relu(layers.dense("hidden", 2 * WIDTH, embedding))
    return layers.dense("output", outputs, hidden)
