"""Q(s, o) as a network over features. Both of its planners fit it to Bellman backups."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np

from ...envs.simulators.experience import Experience
from ..affordances.interface import Affords
from ..interface import Training
from ..losses import masked_mean
from ..networks.optimizers import Terms
from ..sets import threshold
from ..settings import Factoring
from ..totals import unchanged
from .classifier import FeatureClassifier
from .history import Units
from .networks import FeatureNetwork, of_option
from .perceptron import option_values


class Backups(NamedTuple):
    """K options in each of N states."""

    features: Any  # [N, F]
    option: Any  # [N, K]
    target: Any  # [N, K], in the reward's `Units`


class StateValues(NamedTuple):
    """Of N states."""

    chance: Any  # [N, O], of completing an intent
    q: Any  # [N, O]
    affordable: Any  # [N, O], by intents alone
    value: Any  # [N]: Q of the option that the published policy takes


class Advantages(NamedTuple):
    """Of N real rows, over the best option that is affordable by intents."""

    pruned: np.ndarray
    expected: np.ndarray  # by Q
    seen: np.ndarray  # by the row's own backup


class Horizon(NamedTuple):
    discount: float  # for each step
    option_discount: float  # for each option, on top of that
    gap: float = 0.0  # of advantage learning

    def after(self, duration: Any) -> Any:
        return self.option_discount * self.discount ** np.maximum(duration, 1)

    def after_discounted(self, steps: Any) -> Any:
        """E[γ^T] is 1 − (1 − γ) times the mean of the discounted steps."""
        return self.option_discount * jnp.clip(1 - (1 - self.discount) * steps, 0, self.discount)


class OptionValues(FeatureNetwork):
    """Gives Q for all options at once, and the targets of real transitions."""

    def __init__(
        self,
        sizes: Sequence[int],
        options: int,
        training: Training,
        factoring: Factoring,
        horizon: Horizon,
        classifier: FeatureClassifier,
        allowed: float | Affords,
    ) -> None:
        """`allowed` is the threshold of a learned set, or a fixed set."""
        super().__init__(sizes, options, training, factoring)
        self.horizon, self._classifier, self._allowed = horizon, classifier, allowed
        self.recovered = np.zeros(options, bool)  # the options that may be taken where pruned
        self.published: hk.Params | None = None  # the running average of the weights
        self._evaluate = jax.jit(self.evaluate)

    def forward(self, features: jax.Array) -> jax.Array:
        return option_values(self.layers, self.options, self.code(features))

    @property
    def weights(self) -> Any:
        """All that `evaluate` depends on."""
        return self._classifier.params, self.params, self.recovered, self.published or self.params

    def evaluate(self, weights: Any, features: jax.Array) -> StateValues:
        chance = jax.nn.sigmoid(self._classifier.apply(weights[0], features)[0])
        if callable(self._allowed):  # Python code of the domain's
            mask = jax.ShapeDtypeStruct(chance.shape, bool)
            affordable = jax.pure_callback(self._fixed_set, mask, features)
        else:
            affordable = threshold(chance, self._allowed)
        q = self.apply(weights[1], features)
        # Double Q-learning. With the newest weights' own maximum, a loop of options that pays
        # nothing would hold on to each peak of their noise, and the policy would go round it.
        ranks = self.apply(weights[3], features) + jnp.log(affordable | weights[2])
        return StateValues(chance, q, affordable, of_option(q, ranks.argmax(axis=1)[:, None])[:, 0])

    def _fixed_set(self, features: Any) -> np.ndarray:
        """A sampled state may be one for which the set has nothing; then anything goes."""
        assert callable(self._allowed)
        mask = self._allowed(np.asarray(features))
        return mask | ~mask.any(axis=1, keepdims=True)

    def backups(self, rows: Experience, units: Units) -> tuple[Backups, Advantages]:
        """SMDP Q-learning's, from real transitions. The time limit is no ending."""
        weights, own = self.weights, (np.arange(rows.size), rows.option)
        here = StateValues(*map(np.asarray, self._evaluate(weights, rows.features)))
        there = np.asarray(self._evaluate(weights, rows.next_features).value)
        reward = rows.discounted_reward / units.reward
        discount = self.horizon.after(rows.duration) * ~rows.terminal
        target = self.widened(reward + discount * there, here.q[own], here.value)
        # Where nothing changes, both ends go by one value. Or an option that does nothing, once it
        # was overrated and had come back, would confirm itself.
        best = np.where(here.affordable, here.q, -np.inf).max(axis=1)
        seen = reward + discount * np.where(unchanged(rows), best, there) - best
        backups = Backups(rows.features, rows.option[:, None], target.astype(np.float32)[:, None])
        return backups, Advantages(~here.affordable[own], here.q[own] - best, seen)

    def widened(self, target: Any, q: Any, value: Any) -> Any:
        """Advantage learning (Bellemare et al., 2016): a pair's target falls by a share of its gap
        to the best. That keeps the best values and the policy, and lifts the gaps above the noise
        of a network, where a wasted step would cost only 1 − γ."""
        return target - self.horizon.gap * (value - q) * (value > q)

    def loss(self, params: hk.Params, batch: Backups, mask: jax.Array) -> Terms:
        error = of_option(self.apply(params, batch.features), batch.option) - batch.target
        return {"bellman_loss": masked_mean(0.5 * (error**2).mean(axis=1), mask)}
