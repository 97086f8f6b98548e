"""The affordance classifier of Section 5.2, as a network over features."""

from collections.abc import Sequence
from typing import Any

import haiku as hk
import jax
import numpy as np

from ..interface import Training
from ..losses import affordance_loss
from ..networks.layers import OPTIMISM
from ..networks.optimizers import Terms
from .networks import make_trainer, of_option, per_option, sparsity
from .perceptron import Thermometer


class FeatureClassifier:
    """Gives, for all options at once, the log-odds of completing any intent."""

    def __init__(self, sizes: Sequence[int], options: int, training: Training) -> None:
        code = Thermometer(sizes)
        network = hk.transform(lambda features: per_option(options, code(features), OPTIMISM))
        self.logits = hk.without_apply_rng(network).apply
        inputs = (np.zeros((1, len(sizes)), np.int32),)
        self.trainer = make_trainer(network, inputs, self._loss, training)

    def fit(self, rows: Any, weight: np.ndarray, prior: float) -> dict[str, float]:
        priors = np.full(len(weight), prior, np.float32)
        completed = rows.completed.any(axis=1)
        return self.trainer.fit((rows.features, rows.option, completed, priors), weight)

    def _loss(self, params: hk.Params, batch: Any, weight: jax.Array) -> Terms:
        features, option, completed, prior = batch
        logits = of_option(self.logits(params, features), option)
        return {
            "affordance_loss": affordance_loss(logits[:, None], completed[:, None], weight),
            "prior": sparsity(params, prior[0]),
        }
