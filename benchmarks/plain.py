"""The baseline of the learner's speed: the paper's networks and losses under `optax.adam`."""

import optax

from tapm.models.networks.built_in import LinearClassifier, LinearModel


class PlainModel(LinearModel):
    def optimizer(self) -> optax.GradientTransformation:
        return optax.adam(self.training.learning_rate)


class PlainClassifier(LinearClassifier):
    def optimizer(self) -> optax.GradientTransformation:
        return optax.adam(self.training.learning_rate)
