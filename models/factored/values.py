"""Option values as a network, fitted to Bellman backups of real or of imagined transitions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np

from ..interface import Training
from ..losses import masked_mean
from ..networks.optimizers import Terms
from .classifier import FeatureClassifier
from .model import FactoredModel, Units
from .networks import make_trainer, of_option, per_option, sparsity
from .perceptron import Thermometer

GREEDY_SHARE = 0.5  # of imagined options after the first; the others are any affordable one


class Backups(NamedTuple):
    features: Any  # [N, F]
    option: Any  # [N]
    target: Any  # [N], in the reward's `Units`


class Horizon(NamedTuple):
    discount: float  # for each step
    option_discount: float  # for each option, on top of that

    def after(self, duration: Any) -> Any:
        return self.option_discount * self.discount**duration


class FittedValues:
    """A sweep computes targets with the weights as they stand, and then regresses on them."""

    def __init__(
        self,
        sizes: Sequence[int],
        options: int,
        training: Training,
        horizon: Horizon,
        classifier: FeatureClassifier,
        threshold: float,
    ) -> None:
        """Options are affordable where the classifier scores them over `threshold`."""
        code = Thermometer(sizes)
        network = hk.transform(lambda features: per_option(options, code(features)))
        self._q = hk.without_apply_rng(network).apply
        self._options, self._horizon = options, horizon
        self._classifier, self._threshold = classifier, threshold
        inputs = (np.zeros((1, len(sizes)), np.int32),)
        self.trainer = make_trainer(network, inputs, self._loss, training)
        self._value = jax.jit(lambda weights, x: self._survey(weights, x)[1].max(axis=1))
        self._rollouts = jax.jit(self._imagine, static_argnames="model")

    def fit(self, backups: Backups, prior: float) -> dict[str, float]:
        return self.trainer.fit(
            (backups, np.full(len(backups.option), prior, np.float32)),
            np.ones(len(backups.option), bool),
        )

    def real(self, rows: Any, units: Units) -> Backups:
        """SMDP Q-learning's targets. The time limit is no ending."""
        future = np.asarray(self._value(self._weights(), rows.next_features)) * ~rows.terminal
        target = rows.discounted_reward / units.reward + self._horizon.after(rows.duration) * future
        return Backups(rows.features, rows.option, target.astype(np.float32))

    def imagined(
        self,
        model: FactoredModel,
        starts: np.ndarray,
        depth: int,
        units: Units,
        rng: np.random.Generator,
    ) -> Backups:
        """Targets along `depth` affordable options in the model, from each of the `starts`."""
        widths = {"features": starts.shape[1], "option": 1, "greedy": 1, "completed": 1}
        draws = {k: rng.random((depth, len(starts), n), np.float32) for k, n in widths.items()}
        draws["greedy"][0] = 1
        weights = self._weights(), model.trainer.params
        found = self._rollouts(model, *weights, starts, draws, np.float32(units.duration))
        order = rng.permutation(depth * len(starts))
        return Backups(*(np.concatenate(np.asarray(column))[order] for column in found))

    def _imagine(
        self,
        model: FactoredModel,
        weights: Any,
        model_weights: hk.Params,
        starts: jax.Array,
        draws: dict[str, jax.Array],
        duration_unit: jax.Array,
    ) -> Backups:
        first = starts, *self._survey(weights, starts)

        def step(here: Any, draw: dict[str, jax.Array]) -> tuple[Any, Backups]:
            features, chance, q = here
            any_option = _pick(jnp.isfinite(q), draw["option"])
            option = jnp.where(draw["greedy"][:, 0] < GREEDY_SHARE, q.argmax(axis=1), any_option)
            completed = draw["completed"][:, 0] < of_option(chance, option)
            outlook = model.outlook(model_weights, features, option, completed)
            reached = model.changes.sample(outlook.logits, features, draw["features"])
            next_chance, next_q = self._survey(weights, reached)
            duration = jnp.maximum(outlook.duration * duration_unit, 0)
            goes_on = jax.nn.sigmoid(-outlook.ending)
            target = model.reward(outlook, features, reached) + goes_on * self._horizon.after(
                duration
            ) * next_q.max(axis=1)
            there = jax.tree.map(  # where the episode is likely over, the rollout starts again
                lambda new, old: jnp.where(goes_on[:, None] > 0.5, new, old),
                (reached, next_chance, next_q),
                first,
            )
            return there, Backups(features, option, target)

        return jax.lax.scan(step, first, draws)[1]

    def _survey(self, weights: Any, features: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Each option's chance of completing an intent, and its value: −∞ if not affordable."""
        chance = jax.nn.sigmoid(self._classifier.logits(weights[0], features))
        affordable = (chance >= self._threshold) | (chance == chance.max(axis=1, keepdims=True))
        return chance, jnp.where(affordable, self._q(weights[1], features), -jnp.inf)

    def _weights(self) -> tuple[hk.Params, hk.Params]:
        return self._classifier.trainer.params, self.trainer.params

    def _loss(self, params: hk.Params, batch: Any, mask: jax.Array) -> Terms:
        backups, prior = batch
        q = of_option(self._q(params, backups.features), backups.option)
        return {
            "bellman_loss": masked_mean(0.5 * (q - backups.target) ** 2, mask),
            "prior": sparsity(params, prior[0]),
        }


def _pick(allowed: jax.Array, uniform: jax.Array) -> jax.Array:
    """One of each row's allowed columns, all equally likely."""
    so_far = allowed.astype(np.float32) @ np.tri(allowed.shape[1], dtype=np.float32).T
    return (so_far <= uniform * so_far[:, -1:]).sum(axis=1)
