"""How far a factored model is from what really happened."""

import jax
import numpy as np

from ...envs.simulators.experience import Experience, FeatureTask
from ..interface import Arrays, Training, unnest
from .advice import NetworkAdvice
from .history import Units
from .model import FactoredModel

CHUNK = 1024  # rows to a compiled call


class ModelErrors:
    """Single outcomes hold the world's own chance, so even a true model would not score zero."""

    def __init__(self, task: FeatureTask, training: Training) -> None:
        self._task, self._model = task, FactoredModel(task.sizes, task.num_options, training)
        self._expected = jax.jit(self._model.expected)

    def __call__(self, plan: Arrays, rows: Experience) -> dict[str, float]:
        """The mean chance of a wrong value for a feature, and mean absolute errors."""
        self._model.restore(unnest("model", plan))
        units, advice = Units(*plan["units"].tolist()), NetworkAdvice(plan, self._task, None)
        chance = advice.chance(rows.features)[np.arange(rows.size), rows.option]
        given = rows.features, rows.option, chance, rows.next_features
        index = np.resize(np.arange(rows.size), (-(-rows.size // CHUNK), CHUNK))
        chunks = [self._expected(self._model.params, *(x[at] for x in given)) for at in index]
        right, duration, reward, ending = np.concatenate(chunks, axis=1)[:, : rows.size]
        errors = {
            "transition_error": 1 - right[~rows.terminal],
            "duration_error": duration * units.duration - rows.duration,
            "reward_error": reward * units.reward - rows.discounted_reward,
            "ending_error": ending - rows.terminal,
        }
        return {name: round(float(np.abs(x).mean()), 6) for name, x in errors.items() if len(x)}
