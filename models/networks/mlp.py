"""A model and a classifier with hidden layers, in which state and option can interact."""

import jax

from ..losses import Heads
from .gradient import BuiltIn, NetworkClassifier, NetworkModel


class MlpModel(BuiltIn, NetworkModel):
    """The model of `--model mlp`."""

    def forward(self, state: jax.Array, option: jax.Array) -> Heads:
        output = _mlp(self, self.task.num_states + 2, state, option)
        return Heads(output[:, 2:], 1 + jax.nn.softplus(output[:, 0]), output[:, 1])


class MlpClassifier(BuiltIn, NetworkClassifier):
    def forward(self, state: jax.Array, option: jax.Array) -> jax.Array:
        return self.training.optimism + _mlp(self, self.task.intents.shape[1], state, option)


def _mlp(network: BuiltIn, outputs: int, state: jax.Array, option: jax.Array) -> jax.Array:
    layers, width = network.layers, network.training.mlp_width
    embedding = jax.nn.relu(layers.one_hot("embedding", width, state, option))
    hidden = jax.nn.relu(layers.dense("hidden", 2 * width, embedding))
    return layers.dense("output", outputs, hidden)
