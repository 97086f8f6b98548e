"""The stored networks of a simulator."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ...envs import Simulator
from ..factored.advice import NetworkAdvice
from ..factored.history import History
from ..factored.imagination import BRANCHES, Imagination
from ..factored.learning import Networks
from ..interface import Arrays, nest, weights_of
from ..planning.advice import Affords
from .interface import FeatureModel, Forecast, no_way

SAMPLES = 1000  # of a forecast
SWEEPS, DEPTH = 150, 4  # of planning for a goal


class NetworksModel(FeatureModel):
    def __init__(
        self,
        domain: Simulator,
        policy: Arrays,
        networks: Callable[[], Networks],
        history: History,
        fixed: Affords | None,
    ) -> None:
        """`networks` gives the stored classifier and model, with values that know nothing."""
        super().__init__(domain, policy)
        self._networks, self._history, self._model = networks, history, networks().model
        self._advice = NetworkAdvice(policy, domain.task, fixed)

    def toward(self, goal: Callable[[Any], bool]) -> Arrays:
        """Fitted value iteration, from the states that the run remembers."""
        # The model does not learn the features with which an episode ends.
        going_on = self._history.take(np.flatnonzero(~self._history.rows.terminal))
        if not self._meets(goal, np.unique(going_on.next_features, axis=0)).any():
            raise no_way(seen=False)
        networks, rng = self._networks(), np.random.default_rng(0)
        assert networks.model is not None
        imagination = Imagination(
            networks.model, networks.values, DEPTH, partial(self._meets, goal)
        )
        units = self._history.units()
        for _ in range(SWEEPS):
            starts = self._history.uniform(networks.backups // (BRANCHES * DEPTH) + 1, rng)
            backups = imagination.backups(starts.features, units, rng)
            networks.values.fit(backups, np.ones(len(backups.option), bool), 0.0)
        return self._policy | nest("values", weights_of(networks.values))

    def _affordable(self, state: Any) -> np.ndarray:
        return self._advice.affordable(np.array([self._features(state)]))[0]

    def _predict(self, state: Any, option: int) -> Forecast | None:
        """By samples. The reward is discounted, as the network learns it so."""
        model, rng, units = self._model, np.random.default_rng(0), self._history.units()
        if model is None or not self._affordable(state)[option]:
            return None
        here = np.array([self._features(state)], np.int32)
        before, luck = jnp.tile(here, (SAMPLES, 1)), jnp.array(rng.random((SAMPLES, here.size)))
        completed = rng.random(SAMPLES) < self._advice.chance(here)[0, option]
        outlook = model.apply(model.params, before, np.full(SAMPLES, option), completed)
        after = model.changes.sample(outlook.logits, before, luck)
        ends = np.asarray(jax.nn.sigmoid(outlook.ending))
        reward = ends * outlook.last_reward + (1 - ends) * model.reward(outlook, before, after)
        counts = Counter(map(tuple, np.asarray(after).tolist()))
        outcomes = [(self.domain.named(x), count / SAMPLES) for x, count in counts.items()]
        duration = float(outlook.duration.mean()) * units.duration
        return Forecast(outcomes, duration, float(reward.mean()) * units.reward)
