"""A model, a classifier and an explorer of one's own, for any simulator. Run them with

tapm run --env examples/workshop.py:workshop --steps 5k --model examples/own_parts.py:Recent \\
    --classifier examples/own_parts.py:Rates --explorer examples/own_parts.py:EpsilonGreedy
"""

from typing import Any

import numpy as np

from tapm.models import Forecast


class Recent:
    """Expects a pair to do what it did in its last 20 tries."""

    def __init__(self, task: Any, training: Any) -> None:
        self.width = len(task.sizes)
        self.restore({"rows": np.zeros((0, 2 * self.width + 4))})

    def update(self, batch: Any) -> None:
        ends = batch.next_features, batch.terminal, batch.duration, batch.discounted_reward
        self._add(np.column_stack([batch.features, batch.option, *ends]))

    def forecast(self, features: tuple[int, ...], option: int) -> Forecast | None:
        if not (
            tries := [row[self.width + 1 :] for row in self.tries.get((*features, option), ())]
        ):
            return None
        outcomes = [(None if row[-3] else tuple(row[:-3]), 1 / len(tries)) for row in tries]
        return Forecast(outcomes, *np.mean(tries, axis=0)[-2:])

    def save(self) -> dict[str, np.ndarray]:
        rows = [row for tries in self.tries.values() for row in tries]
        return {"rows": np.reshape(rows, (-1, 2 * self.width + 4))}

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.tries: dict[tuple, list] = {}
        self._add(arrays["rows"])

    def _add(self, rows: np.ndarray) -> None:
        for row in rows.tolist():
            pair = tuple(row[: self.width + 1])
            self.tries[pair] = [*self.tries.get(pair, ()), row][-20:]


class Rates:
    """Gives each option its share of completed intents, whatever the state."""

    def __init__(self, task: Any, training: Any) -> None:
        self.counts = np.ones((2, task.num_options))

    def update(self, batch: Any) -> None:
        np.add.at(self.counts, (batch.completed.any(axis=1).astype(int), batch.option), 1)

    def chances(self, states: np.ndarray) -> np.ndarray:
        return np.tile(self.counts[1] / self.counts.sum(axis=0), (len(states), 1))

    def save(self) -> dict[str, np.ndarray]:
        return {"counts": self.counts.copy()}

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.counts = arrays["counts"].copy()


class EpsilonGreedy:
    """Takes any option in a third of its choices, and otherwise one of the best."""

    def __init__(self, task: Any) -> None:
        self.options = task.num_options

    def choose(self, features: tuple[int, ...], values: Any, rng: np.random.Generator) -> int:
        best = np.flatnonzero(values.value == values.value.max())
        return rng.integers(self.options) if rng.random() < 1 / 3 else rng.choice(best)
