"""A model and a classifier of one's own, both for deterministic domains. Run them with

tapm run --model examples/own_model.py:LatestModel \\
    --classifier examples/own_model.py:OneStrikeClassifier --steps 300k
"""

import numpy as np

from tapm.envs import Affordances, Task, Transitions
from tapm.models import PartialModel, Prediction, Training


class LatestModel:
    """Believes that an option will do what it did the last time."""

    def __init__(self, task: Task, training: Training) -> None:
        self.task, self.table = task, np.zeros((5, task.num_states, task.num_options))

    def update(self, batch: Transitions, affordable: np.ndarray) -> dict[str, float]:
        b = batch.rows(affordable)
        seen = b.duration, b.reward, b.discounted_reward, b.next_state, b.terminal
        self.table[:, b.state, b.option] = seen
        return {}

    def predict(self, affordances: Affordances) -> Prediction:
        state, option = affordances.pairs
        tried = self.table[0, state, option] > 0
        state, option = state[tried], option[tried]
        duration, reward, discounted, final, ended = self.table[:, state, option]
        final, weight = final.astype(int), self.task.discount**duration * (1 - ended)
        count, floor = self.task.num_states, -1e3
        model = PartialModel(count, state, option, discounted, lambda v: weight * v[final], floor)
        return Prediction(model, duration, reward, lambda pair, s: 1.0 * (final[pair] == s))

    def save(self) -> dict[str, np.ndarray]:
        return {"table": self.table.copy()}

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.table = arrays["table"].copy()


class OneStrikeClassifier:
    """A pair is affordable until it completes no intent."""

    def __init__(self, task: Task, training: Training) -> None:
        self.task, self.score = task, np.ones((task.num_states, task.num_options))

    def update(self, batch: Transitions, mask: np.ndarray) -> dict[str, float]:
        batch = batch.rows(mask)
        self.score[batch.state, batch.option] = self.task.completed(batch).any(axis=1)
        return {}

    def scores(self, above: float) -> tuple[np.ndarray, np.ndarray]:
        return np.arange(self.task.num_options), self.score

    def save(self) -> dict[str, np.ndarray]:
        return {"score": self.score.copy()}

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.score = arrays["score"].copy()
