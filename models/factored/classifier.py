"""The affordance classifier of Section 5.2, as a network over features."""

from typing import Any

import haiku as hk
import jax

from ..losses import affordance_loss
from ..networks.optimizers import Terms
from ..totals import unchanged
from .history import Balanced
from .networks import FeatureNetwork, of_option
from .perceptron import option_odds


class FeatureClassifier(FeatureNetwork):
    """Gives `option_odds`, for all options at once."""

    def forward(self, features: jax.Array) -> tuple[jax.Array, jax.Array]:
        return option_odds(self.layers, self.options, self.code(features), self.training.optimism)

    def batch(self, drawn: Balanced) -> Any:
        rows = drawn.rows
        labels = rows.completed.any(axis=1, keepdims=True), unchanged(rows)[:, None]
        return rows.features, rows.option[:, None], labels, drawn.log_ratio[:, None], drawn.first

    def loss(self, params: hk.Params, batch: Any, mask: jax.Array) -> Terms:
        """Rare outcomes are drawn too often. Adding the log of that to the logits while they are
        trained leaves the network's own outputs the true log-odds."""
        features, option, (completed, stayed), log_ratio, first = batch
        completes, stays = (of_option(x, option) for x in self.apply(params, features))
        return {
            "affordance_loss": affordance_loss(completes + log_ratio, completed, mask),
            "_stay_loss": affordance_loss(stays, stayed, mask**2 * first),
        }
