"""The affordance classifier of Section 5.2, as a network over features."""

from collections.abc import Sequence
from typing import Any

import haiku as hk
import jax
import numpy as np

from ...envs.simulators.experience import Experience
from ..interface import Training
from ..losses import affordance_loss
from ..networks.layers import OPTIMISM
from ..networks.optimizers import Terms
from .networks import Network, of_option, per_option
from .perceptron import Thermometer


class FeatureClassifier(Network):
    """Gives, for all options at once, the log-odds of completing any intent."""

    def __init__(self, sizes: Sequence[int], options: int, training: Training) -> None:
        code, inputs = Thermometer(sizes), (np.zeros((1, len(sizes)), np.int32),)
        super().__init__(lambda x: per_option(options, code(x), OPTIMISM), inputs, training)

    def batch(self, rows: Experience) -> Any:
        return rows.features, rows.option[:, None], rows.completed.any(axis=1, keepdims=True)

    def loss(self, params: hk.Params, batch: Any, mask: jax.Array) -> Terms:
        features, option, completed = batch
        logits = of_option(self.apply(params, features), option)
        return {"affordance_loss": affordance_loss(logits, completed, mask)}
