"""A Haiku network of one's own, and the paper's model with another optimiser. Run them with

tapm run --model examples/own_network.py:Mlp --steps 2M
tapm run --model examples/own_network.py:LinearWithNesterov --steps 2M
"""

import haiku as hk
import jax
import optax

from tapm.models.networks import Heads, LinearModel, NetworkModel


class Mlp(NetworkModel):
    def forward(self, state: jax.Array, option: jax.Array) -> Heads:
        states, options = self.task.num_states, self.task.num_options
        embedding = hk.Embed(states, 64)(state) + hk.Embed(options, 64)(option)
        output = hk.nets.MLP([128, states + 2])(embedding)
        return Heads(output[:, 2:], 1 + jax.nn.softplus(output[:, 0]), output[:, 1])

    def optimizer(self) -> optax.GradientTransformation:
        adamw = optax.adamw(self.training.learning_rate)
        return optax.chain(optax.clip_by_global_norm(10), adamw)


class LinearWithNesterov(LinearModel):
    def optimizer(self) -> optax.GradientTransformation:
        return optax.nadam(self.training.learning_rate)
