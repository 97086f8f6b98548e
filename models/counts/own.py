"""A user's model or classifier of a simulator, in the place of the built-in one.

They run only in the learner and the evaluator. What they say travels in the plan as numbers, so
actors and stored policies need none of their code.
"""

from typing import Any

import numpy as np

from ...envs import UsageError
from ...envs.simulators.experience import Experience
from ...store.arrays import Stateful
from ..interface import Forecast
from ..planning.iteration import below_one
from .features import FeatureCounts, Outcomes
from .sparse import Numbering


class OwnModel(Stateful):
    STATE = ("_model",)

    def __init__(self, model: Any) -> None:
        self._model = model

    def update(self, batch: Experience) -> dict[str, float]:
        """With the options that acted and ran to their end."""
        whole = batch.rows(~batch.cut & (batch.duration > 0))
        return (self._model.update(whole) if whole.size else None) or {}

    def outcomes(self, counts: FeatureCounts) -> Outcomes:
        """Its forecasts for the tried pairs, as if the tries had gone just so."""
        state, option = counts.pairs
        rows, finals = [], [np.zeros((0, len(counts.task.sizes)))]
        for pair, features in enumerate(counts.states.rows[state].tolist()):
            if forecast := self._model.forecast(tuple(features), int(option[pair])):
                _check(forecast)
                outcomes, duration, reward = forecast.outcomes, forecast.duration, forecast.reward
                rows += [(pair, x is None, p, duration, reward) for x, p in outcomes]
                finals += [[features if x is None else x] for x, _ in outcomes]
        # A copy, since the last bits of a power of a strided column vary from run to run.
        pair, ended, chance, duration, reward = np.reshape(rows, (-1, 5)).T.copy()
        pair, final = pair.astype(int), counts.states.add(np.concatenate(finals))
        count = chance * counts.record.sums[pair, 0]
        means = below_one(counts.task.discount) ** duration, duration, reward, reward, reward**2
        return Outcomes(pair, final, ended > 0, count, *means).where(count > 0)


def _check(forecast: Any) -> None:
    if not isinstance(forecast, Forecast):
        raise UsageError(
            f"The model's forecast is a {type(forecast).__name__}. Return "
            "tapm.models.Forecast(outcomes, duration, reward), or None."
        )
    if not abs(sum(chance for _, chance in forecast.outcomes) - 1) < 1e-3:
        raise UsageError(
            f"The chances in the model's forecast do not sum to 1: {forecast.outcomes}"
        )


class OwnClassifier(Stateful):
    STATE = ("_classifier",)

    def __init__(self, classifier: Any, options: int) -> None:
        self._classifier, self._options = classifier, options

    def update(self, batch: Experience) -> dict[str, float]:
        return self._classifier.update(batch) or {}

    def chances(self, states: np.ndarray) -> np.ndarray:
        chance = np.asarray(self._classifier.chances(states), np.float32)
        if chance.shape != (shape := (len(states), self._options)):
            raise UsageError(
                f"The classifier's chances have the shape {chance.shape}, not {shape}."
            )
        return chance


class SeenChances:
    """An `OwnClassifier`'s chances in the states of a plan. In any other, all is affordable."""

    def __init__(self, states: np.ndarray, chance: np.ndarray) -> None:
        self._ids = Numbering.of(states)
        self._chance = np.vstack([chance, np.ones(chance.shape[1], chance.dtype)])

    def __call__(self, states: np.ndarray) -> np.ndarray:
        return self._chance[self._ids.find(states)]
