"""What lets a pair come back into the set that a network has pruned it from."""

import numpy as np

from ...envs import Task, Transitions
from ...store.arrays import Stateful
from ..interface import Classifier, Training
from .tabular import TabularClassifier


class WithOwnTries(Stateful):
    """Scores a pair by a classifier over all options or by its own tries, whichever is higher.

    Exploring is not enough. A network sees a pruned pair so seldom, and moves so little each time,
    that it can stay wrong about it for hundreds of millions of steps.
    """

    STATE, MERGED = ("_record",), ("_classifier",)

    def __init__(self, classifier: Classifier, task: Task, training: Training) -> None:
        self._classifier, self._record = classifier, TabularClassifier(task, training)

    def update(self, batch: Transitions, mask: np.ndarray) -> dict[str, float]:
        self._record.update(batch, mask)
        return self._classifier.update(batch, mask)

    def scores(self, above: float) -> tuple[np.ndarray, np.ndarray]:
        options, scores = self._classifier.scores(above)
        tries, *completions = self._record.sums.T
        own = np.zeros(scores.shape, np.float32)
        own.put(self._record.keys, np.maximum.reduce(completions) / tries)
        return options, np.maximum(scores, own)
