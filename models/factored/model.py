"""The factored option model: next features, duration, reward and ending, trained on Eq. 5."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np
import optax

from ..interface import Training
from ..losses import masked_mean
from ..networks.optimizers import Terms
from .changes import Changes
from .networks import direct, head, make_trainer, sparsity, torso
from .perceptron import GAIN, HIDDEN, Thermometer

_RARELY = -4.0  # the first log-odds of an ending


class Units(NamedTuple):
    """The networks count in these, so that one learning rate suits any world."""

    duration: float
    reward: float


class Outlook(NamedTuple):
    logits: jax.Array  # [B, moves], as `Changes` reads them
    duration: jax.Array  # [B], in `Units`
    reward: jax.Array  # [B], discounted, in `Units`
    ending: jax.Array  # [B], log-odds
    worth: jax.Array  # [bits]: what it adds to the reward if a bit of the code is switched on


class FactoredModel:
    """P̂(s′ | s, o) = Σ_c A(c | s, o) Π_f P̂(s′_f | s, o, c), where c says if an intent is completed.

    The classifier gives A. Without c, features would be drawn apart that change together, and an
    imagined pickaxe could come without its cost.
    """

    def __init__(self, sizes: Sequence[int], options: int, training: Training) -> None:
        self.changes, self._code, self._options = Changes(sizes), Thermometer(sizes), options
        network = hk.transform(self._network)
        self.outlook = hk.without_apply_rng(network).apply
        inputs = np.zeros((1, len(sizes)), np.int32), np.zeros(1, np.int32), np.zeros(1, bool)
        self.trainer = make_trainer(network, inputs, self._loss, training)

    def fit(
        self, rows: Any, affordable: np.ndarray, units: Units, prior: float
    ) -> dict[str, float]:
        given = rows.features, rows.option, rows.completed.any(axis=1)
        duration = (rows.duration / units.duration).astype(np.float32)
        reward = (rows.discounted_reward / units.reward).astype(np.float32)
        return self.trainer.fit(
            (
                given,
                rows.next_features,
                duration,
                reward,
                rows.terminal,
                np.full(len(reward), prior, np.float32),
            ),
            affordable,
        )

    def reward(self, outlook: Outlook, before: jax.Array, after: jax.Array) -> jax.Array:
        return outlook.reward + (self._code(after) - self._code(before)) @ outlook.worth

    def _network(self, features: jax.Array, option: jax.Array, completed: jax.Array) -> Outlook:
        embed = hk.Embed(2 * self._options, HIDDEN[0], w_init=hk.initializers.RandomNormal(0.5))
        case, code = 2 * option + completed, self._code(features)
        hidden, own = torso(code, embed(case)), jax.nn.one_hot(case, 2 * self._options)
        first = self.changes.first_logits
        scalars = head("scalars", 3, hidden, np.array([0, 0, _RARELY]))
        scalars += direct(3, jnp.concatenate([own, code], axis=1), "direct_scalars")
        logits = head("changes", len(first), hidden, first) + direct(len(first), own)
        worth = GAIN * hk.get_parameter("worth", code.shape[1:], init=jnp.zeros)
        return Outlook(logits, *scalars.T, worth)

    def _loss(self, params: hk.Params, batch: Any, affordable: jax.Array) -> Terms:
        """The terms of Eq. 5, over affordable rows. The ending counts as one more feature."""
        given, next_features, duration, reward, terminal, prior = batch
        outlook = self.outlook(params, *given)
        log_p = self.changes.log_probability(outlook.logits, given[0], next_features)
        surprise = optax.sigmoid_binary_cross_entropy(outlook.ending, terminal) - jnp.sum(log_p, 1)
        return {
            "transition_loss": masked_mean(surprise, affordable),
            "duration_loss": masked_mean(0.5 * (outlook.duration - duration) ** 2, affordable),
            "reward_loss": masked_mean(
                0.5 * (self.reward(outlook, given[0], next_features) - reward) ** 2, affordable
            ),
            "prior": sparsity(params, prior[0]),
        }
