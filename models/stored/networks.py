"""The stored networks of a simulator."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np

from ...envs import Simulator
from ...store.arrays import Arrays, nest, unnest
from ..affordances.interface import Affords
from ..factored.learning import Networks
from ..factored.q_function import NetworkQFunction
from ..factored.rollouts import ModelRollouts
from ..interface import Forecast, weights_of
from ..settings import Planning
from .interface import LEAST_CHANCE, FeatureModel, no_way

SAMPLES = 10_000  # of a forecast


class NetworksModel(FeatureModel):
    def __init__(
        self,
        domain: Simulator,
        policy: Arrays,
        networks: Networks,
        learned: Arrays,
        fixed: Affords | None,
    ) -> None:
        """The new `networks` take up what was `learned`, with the published weights."""
        super().__init__(domain, policy)
        self._untrained = networks.values.save()
        networks.restore(unnest("networks", learned) | unnest("averages", learned))
        assert networks.model is not None
        self._networks, self._model, self._history = networks, networks.model, networks.history
        self._q_function = NetworkQFunction(policy, domain.task, fixed)
        self._draw = jax.jit(self._drawn)

    def toward(self, goal: Callable[[Any], bool]) -> Arrays:
        """Fitted value iteration, from the states that the run remembers."""
        if not self._meets(goal, np.unique(self._history.rows.next_features, axis=0)).any():
            raise no_way(seen=False)
        values, rng = self._networks.values, np.random.default_rng(0)
        values.restore(self._untrained)
        values.recovered = nothing = np.zeros(len(self.options), bool)
        planning, factoring = self._networks.planning, self._networks.factoring
        meets = partial(self._meets, goal)
        rollouts = ModelRollouts(self._model, values, planning.depth, factoring, meets)
        count = max(planning.backups, Planning.backups)  # a run may have planned little, or not
        units, tries = self._history.units(), self._history.tries()
        for _ in range(factoring.goal_sweeps):
            starts = tries.uniform(rollouts.starts_for(count), rng)
            backups = rollouts.backups(starts.features, units, rng)
            values.fit(backups, np.ones(len(backups.option), bool), 0.0)
        anew = {"recovered": nothing, "stuck": 0.0 * nothing}
        return self._policy | nest("values", weights_of(values)) | anew

    def _affordable(self, state: Any) -> np.ndarray:
        return self._q_function.affordable(np.array([self._features(state)]))[0]

    def _predict(self, state: Any, option: int) -> Forecast | None:
        """By samples."""
        here, rng = np.array([self._features(state)], np.int32), np.random.default_rng(0)
        if not self._q_function.by_intents(here)[0, option]:
            return None
        completed = np.arange(SAMPLES) < SAMPLES * self._q_function.chances(here)[0, 0, option]
        given = here.repeat(SAMPLES, axis=0), np.full(SAMPLES, option), completed
        luck = rng.random((SAMPLES, 1 + here.size), np.float32)
        after, means = self._draw(self._model.params, given, luck)
        finals, times = np.unique(after, axis=0, return_counts=True)
        chances = zip(finals.tolist(), (times / SAMPLES).tolist(), strict=True)
        likely = [(self.domain.named(x), p) for x, p in chances if p >= LEAST_CHANCE]
        rows = self._history.rows
        tries = np.count_nonzero((rows.option == option) & (rows.features == here).all(axis=1))
        duration, reward = (np.asarray(means) * self._history.units()).tolist()
        return Forecast(likely, duration, reward, tries)

    def _drawn(self, params: Any, given: Any, luck: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Final states, and the mean duration and reward."""
        expected = self._model.apply(params, *given)
        ended = luck[:, 0] < jax.nn.sigmoid(expected.ending)
        after, *discounted = self._model.sample(expected, given[0], ended, luck[:, 1:])
        return after, (jax.numpy.stack(discounted, axis=1) + expected.undiscounted).mean(axis=0)
