"""The factored option model: next features, duration, reward and ending, trained on Eq. 5."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np
import optax

from ...envs.simulators.experience import Experience
from ..interface import Training
from ..losses import masked_mean
from ..networks.optimizers import Terms
from .changes import Changes
from .history import Units
from .networks import Network, direct, direct_by_case, head, torso
from .perceptron import GAIN, HIDDEN, Thermometer

_RARELY = -4.0  # the first log-odds of an ending
_QUANTILES = 16  # of each feature, for the mean of the reward, which is a sum over features


class Outlook(NamedTuple):
    """What the model expects of B options. Rewards are discounted, and all is in `Units`."""

    logits: jax.Array  # [B, moves], as `Changes` reads them, if the episode goes on
    duration: jax.Array  # [B]
    ending: jax.Array  # [B], log-odds
    last_reward: jax.Array  # [B], if the episode ends
    base_reward: jax.Array  # [B], if it goes on and no feature changes
    worth: jax.Array  # [bits]: what it adds to that if a bit of the features' code is switched on


class FactoredModel(Network):
    """P̂(s′ | s, o) = Σ_c A(c | s, o) Π_f P̂(s′_f | s, o, c), where c says if an intent is completed.

    The classifier gives A. Without c, features that change together would be drawn apart, and an
    imagined pickaxe could come without its cost.
    """

    def __init__(self, sizes: Sequence[int], options: int, training: Training) -> None:
        self.changes, self._code, self._options = Changes(sizes), Thermometer(sizes), options
        inputs = np.zeros((1, len(sizes)), np.int32), np.zeros(1, np.int32), np.zeros(1, bool)
        super().__init__(self._outlook, inputs, training)

    def batch(self, rows: Experience, units: Units) -> Any:
        given = rows.features, rows.option, rows.completed.any(axis=1)
        duration = (rows.duration / units.duration).astype(np.float32)
        reward = (rows.discounted_reward / units.reward).astype(np.float32)
        return given, rows.next_features, duration, reward, rows.terminal

    def reward(self, outlook: Outlook, before: jax.Array, after: jax.Array) -> jax.Array:
        return outlook.base_reward + (self._code(after) - self._code(before)) @ outlook.worth

    def expected(
        self,
        params: hk.Params,
        before: jax.Array,
        option: jax.Array,
        chance: jax.Array,
        after: jax.Array,
    ) -> jax.Array:
        """[4, B]: the mean P̂ of a feature in `after`, the duration, the reward, and P̂(ending)."""
        quantiles = (
            jnp.ones_like(before) * (jnp.arange(_QUANTILES) + 0.5)[:, None, None] / _QUANTILES
        )

        def given(completed: bool) -> jax.Array:
            outlook = self.apply(params, before, option, jnp.full(len(option), completed))
            right = jnp.exp(self.changes.log_probability(outlook.logits, before, after)).mean(1)
            samples = jax.vmap(partial(self.changes.sample, outlook.logits, before))(quantiles)
            onward = self.reward(outlook, before, samples).mean(axis=0)
            ending = jax.nn.sigmoid(outlook.ending)
            reward = (1 - ending) * onward + ending * outlook.last_reward
            return jnp.stack([right, outlook.duration, reward, ending])

        return chance * given(True) + (1 - chance) * given(False)

    def loss(self, params: hk.Params, batch: Any, mask: jax.Array) -> Terms:
        """The terms of Eq. 5, over the affordable rows. The ending counts as one more feature."""
        given, after, duration, reward, terminal = batch
        outlook, before = self.apply(params, *given), given[0]
        log_p = self.changes.log_probability(outlook.logits, before, after).sum(axis=1) * ~terminal
        surprise = optax.sigmoid_binary_cross_entropy(outlook.ending, terminal) - log_p
        expected = jnp.where(terminal, outlook.last_reward, self.reward(outlook, before, after))
        return {
            "transition_loss": masked_mean(surprise, mask),
            "duration_loss": masked_mean(0.5 * (outlook.duration - duration) ** 2, mask),
            "reward_loss": masked_mean(0.5 * (expected - reward) ** 2, mask),
        }

    def _outlook(self, features: jax.Array, option: jax.Array, completed: jax.Array) -> Outlook:
        case, code = 2 * option + completed, self._code(features)
        embed = hk.Embed(2 * self._options, HIDDEN[0], w_init=hk.initializers.RandomNormal(0.5))
        hidden, own = torso(code, embed(case)), jax.nn.one_hot(case, 2 * self._options)
        first = self.changes.first_logits
        logits = head("changes", len(first), hidden, first)
        logits += direct_by_case(len(first), case, 2 * self._options)
        scalars = head("scalars", 4, hidden, np.array([0, _RARELY, 0, 0]))
        scalars += direct(4, jnp.concatenate([own, code], axis=1), "direct_scalars")
        worth = GAIN * hk.get_parameter("worth", code.shape[1:], init=jnp.zeros)
        return Outlook(logits, *scalars.T, worth=worth)
