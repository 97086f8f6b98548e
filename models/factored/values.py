"""Option values as a network. A sweep computes Bellman backups, and then regresses on them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np

from ...envs.simulators.experience import Experience
from ..interface import Training
from ..losses import masked_mean
from ..networks.optimizers import Terms
from ..planning.advice import Affords
from .classifier import FeatureClassifier
from .history import Units
from .networks import Network, of_option, per_option
from .perceptron import Thermometer


class Backups(NamedTuple):
    """K options in each of N states."""

    features: Any  # [N, F]
    option: Any  # [N, K]
    target: Any  # [N, K], in the reward's `Units`


class Horizon(NamedTuple):
    discount: float  # for each step
    option_discount: float  # for each option, on top of that

    def after(self, duration: Any) -> Any:
        return self.option_discount * self.discount**duration


class OptionValues(Network):
    def __init__(
        self,
        sizes: Sequence[int],
        options: int,
        training: Training,
        horizon: Horizon,
        classifier: FeatureClassifier,
        allowed: float | Affords,
    ) -> None:
        """`allowed` is the least score of an affordable option, or a fixed set."""
        code, inputs = Thermometer(sizes), (np.zeros((1, len(sizes)), np.int32),)
        super().__init__(lambda x: per_option(options, code(x)), inputs, training)
        self.horizon, self._classifier, self._allowed = horizon, classifier, allowed
        self._value = jax.jit(lambda weights, x: self.survey(weights, x)[1].max(axis=1))

    @property
    def weights(self) -> tuple[hk.Params, hk.Params]:
        return self._classifier.params, self.params

    def survey(self, weights: Any, features: jax.Array) -> tuple[jax.Array, Any]:
        """Each option's chance of completing an intent, and its value: −∞ if not affordable."""
        chance = jax.nn.sigmoid(self._classifier.apply(weights[0], features))
        if callable(self._allowed):  # Python code of the domain's
            mask = jax.ShapeDtypeStruct(chance.shape, bool)
            affordable = jax.pure_callback(self._fixed_set, mask, features)
        else:
            affordable = (chance >= self._allowed) | (chance == chance.max(axis=1, keepdims=True))
        return chance, jnp.where(affordable, self.apply(weights[1], features), -jnp.inf)

    def _fixed_set(self, features: Any) -> np.ndarray:
        """An imagined state may be one for which the set has nothing; then anything goes."""
        assert callable(self._allowed)
        mask = self._allowed(np.asarray(features))
        return mask | ~mask.any(axis=1, keepdims=True)

    def backups(self, rows: Experience, units: Units) -> Backups:
        """SMDP Q-learning's, from real transitions. The time limit is no ending."""
        future = np.asarray(self._value(self.weights, rows.next_features)) * ~rows.terminal
        target = rows.discounted_reward / units.reward + self.horizon.after(rows.duration) * future
        return Backups(rows.features, rows.option[:, None], target.astype(np.float32)[:, None])

    def loss(self, params: hk.Params, batch: Backups, mask: jax.Array) -> Terms:
        error = of_option(self.apply(params, batch.features), batch.option) - batch.target
        return {"bellman_loss": masked_mean(0.5 * (error**2).mean(axis=1), mask)}
