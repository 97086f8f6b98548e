"""How far a factored model is from what really happened."""

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np

from ...envs.simulators.experience import Experience, FeatureTask
from ...store.arrays import Arrays, unnest
from ..interface import Training
from ..settings import Factoring
from .history import Units
from .model import FactoredModel
from .q_function import NetworkQFunction

CHUNK = 1024  # rows to a compiled call


class ModelErrors:
    """Single outcomes hold the world's own chance, so even a true model would not score zero."""

    def __init__(self, task: FeatureTask, training: Training, factoring: Factoring) -> None:
        self._task, self._model = task, FactoredModel(task, training, factoring)
        self._expected = jax.jit(self._expect)

    def __call__(self, plan: Arrays, rows: Experience) -> dict[str, float]:
        """The mean chance of a wrong value for a feature, and mean absolute errors."""
        self._model.restore(unnest("model", plan))
        q_function = NetworkQFunction(plan, self._task, None)
        chance = q_function.chances(rows.features)[0, np.arange(rows.size), rows.option]
        luck = np.random.default_rng(0).random(rows.features.shape, np.float32)
        given = rows.features, rows.option, chance.astype("f4"), rows.next_features, luck
        index = np.resize(np.arange(rows.size), (-(-rows.size // CHUNK), CHUNK))
        chunks = [self._expected(self._model.params, *(x[at] for x in given)) for at in index]
        right, duration, reward, ending = np.concatenate(chunks, axis=1)[:, : rows.size]
        units = Units(*plan["units"].tolist())
        errors = {
            "transition_error": 1 - right[~rows.terminal],
            "duration_error": duration * units.duration - rows.duration,
            "reward_error": reward * units.reward - rows.discounted_reward,
            "ending_error": ending - rows.terminal,
        }
        return {name: round(float(np.abs(x).mean()), 6) for name, x in errors.items() if len(x)}

    def _expect(self, params: hk.Params, *rows: jax.Array) -> jax.Array:
        """[4, B]: the share of drawn features as in `after`, duration, reward and P̂(ending)."""
        before, option, chance, after, luck = rows

        def given(completed: jax.Array) -> jax.Array:
            expected = self._model.apply(params, before, option, jnp.full(len(option), completed))
            drawn = self._model.sample(expected, before, False, luck)
            right, ending = (drawn.after == after).mean(axis=1), jax.nn.sigmoid(expected.ending)
            reward = (1 - ending) * drawn.reward + ending * expected.last_reward
            return jnp.stack([right, drawn.steps + expected.undiscounted[:, 0], reward, ending])

        success, failure = jax.lax.map(given, jnp.array([True, False]))
        return chance * success + (1 - chance) * failure
