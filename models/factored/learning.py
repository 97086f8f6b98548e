"""The three networks together, and one round of their training."""

from dataclasses import dataclass, replace

import numpy as np

from ...envs.simulators.experience import FeatureTask
from ..interface import Arrays, Training, nest, unnest
from ..planning.advice import Affords
from .classifier import FeatureClassifier
from .history import History
from .imagination import BRANCHES, Imagination
from .model import FactoredModel
from .values import Horizon, OptionValues

UPDATES = 10  # of the classifier and of the model in a round
VALUE_RATE = 1 / 3  # of the learning rate: the values' targets are the noisiest

# The weight of `sparsity`, against the summed loss of all real rows.
CLASSIFIER_PRIOR, MODEL_PRIOR, VALUE_PRIOR = 0.5, 2.0, 1.0


@dataclass(frozen=True)
class Sweeping:
    imagined: bool  # whether backups come from the model, or from real transitions
    backups: int
    depth: int
    option_discount: float


class Networks:
    def __init__(
        self,
        task: FeatureTask,
        training: Training,
        sweeping: Sweeping,
        allowed: float | Affords,
    ) -> None:
        """`allowed` is the threshold of a learned set, or a fixed set."""
        shape, self._sweeping = (task.sizes, task.num_options), sweeping
        self.backups = sweeping.backups  # in a sweep
        self._rows = UPDATES * training.batch_size
        self.classifier = FeatureClassifier(*shape, training)
        self.model = FactoredModel(*shape, training) if sweeping.imagined else None
        states = max(training.batch_size // BRANCHES, 1) if self.model else training.batch_size
        slower = replace(
            training, learning_rate=VALUE_RATE * training.learning_rate, batch_size=states
        )
        horizon = Horizon(task.discount, sweeping.option_discount)
        self.values = OptionValues(*shape, slower, horizon, self.classifier, allowed)
        self._imagination = self.model and Imagination(self.model, self.values, sweeping.depth)
        named = {"chances": self.classifier, "values": self.values, "model": self.model}
        self._parts = {name: part for name, part in named.items() if part}

    def fit(self, history: History, affordable: Affords, rng: np.random.Generator) -> dict:
        """Trains the classifier on all kinds of rows, and the model on affordable ones (Eq. 5)."""
        per_row = 1 / history.rows.size
        rows, weights = history.balanced(self._rows, rng)
        batch = self.classifier.batch(rows)
        losses = self.classifier.fit(batch, weights, CLASSIFIER_PRIOR * per_row)
        if self.model is not None:
            rows, _ = history.balanced(2 * self._rows, rng)
            inside = affordable(rows.features)[np.arange(rows.size), rows.option]
            kept = np.argsort(~inside, kind="stable")[: self._rows]
            batch = self.model.batch(rows.rows(kept), history.units())
            losses |= self.model.fit(batch, inside[kept], MODEL_PRIOR * per_row)
        return losses

    def sweep(self, history: History, rng: np.random.Generator) -> dict[str, float]:
        """One step of fitted value iteration, or of Q-learning."""
        count, units = self.backups, history.units()
        if not count:
            return {}
        if self._imagination:
            starts = history.uniform(max(count // (BRANCHES * self._sweeping.depth), 1), rng)
            backups, prior = self._imagination.backups(starts.features, units, rng), 0.0
        else:
            backups = self.values.backups(history.uniform(count, rng), units)
            prior = VALUE_PRIOR / history.rows.size
        return self.values.fit(backups, np.ones(len(backups.option), bool), prior)

    def save(self, names: tuple[str, ...] = ("chances", "values", "model")) -> Arrays:
        saved = [nest(name, part.save()) for name, part in self._parts.items() if name in names]
        return {name: array for arrays in saved for name, array in arrays.items()}

    def restore(self, arrays: Arrays) -> None:
        for name, part in self._parts.items():
            part.restore(unnest(name, arrays))
