"""How far a learned model, set and policy are from the exact option model."""

import numpy as np

from ...envs import Affordances, Domain
from ..interface import Prediction
from ..planning.iteration import value_iteration
from .exact import exact_model

TRULY_AFFORDABLE = 0.5  # a pair is, if it completes some intent more often than this


class Reference:
    """Measures what was learned against a domain's exact model.

    Only the pairs of states in which actors start are counted.
    """

    def __init__(self, domain: Domain) -> None:
        self._exact = exact_model(domain)
        self._best = self._best_values(None)
        self._episode_starts = domain.episode_starts > 0
        self._started = np.isin(np.arange(domain.num_states), domain.actor_starts)
        completes = self._exact.completion() > TRULY_AFFORDABLE
        self._affordable = completes & self._started[:, None]

    def value_loss(self, policy: np.ndarray, tied: Affordances | None = None) -> float:
        """The largest V*(s) − V^π(s) over the states where episodes start."""
        return self._loss(self._exact.policy_values(policy, tied))

    def set_loss(self, affordances: Affordances) -> float:
        """The value loss of the best policy that the set holds."""
        return self._loss(self._best_values(affordances))

    def _best_values(self, affordances: Affordances | None) -> np.ndarray:
        return value_iteration(self._exact.partial(affordances), 1e-9, 100_000).values

    def _loss(self, values: np.ndarray) -> float:
        loss = self._best - values
        real = self._episode_starts & (loss > 1e-9 * np.abs(self._best))  # the rest is rounding
        return round(float(loss[real].max(initial=0)), 6)

    def set_quality(self, affordances: Affordances) -> dict[str, float]:
        """The precision and recall of a set, against the pairs that are truly affordable."""
        hits = np.count_nonzero(self._affordable[affordances.pairs])
        claimed, true = affordances.mask[self._started].sum(), self._affordable.sum()
        return {
            "affordance_precision": float(hits / max(claimed, 1)),
            "affordance_recall": float(hits / true) if true else 1.0,
        }

    def model_errors(self, prediction: Prediction) -> dict[str, float]:
        """Mean total variation and mean absolute errors, over the pairs that the model has."""
        model, exact = prediction.model, self._exact
        pairs = np.flatnonzero(self._started[model.state])
        if np.isnan(prediction.duration[pairs]).all():  # as it is if there are no pairs
            return {}
        rows = exact.row(model.state[pairs], model.option[pairs])
        truth = exact.transition[rows].tocoo()
        overlap = np.minimum(truth.data, prediction.probability(pairs[truth.row], truth.col))
        errors = {
            "transition_error": max(1 - overlap.sum() / len(pairs), 0),
            "duration_error": np.abs(prediction.duration[pairs] - exact.duration.take(rows)).mean(),
            "reward_error": np.abs(prediction.reward[pairs] - exact.reward.take(rows)).mean(),
        }
        return {name: round(float(error), 9) for name, error in errors.items()}
