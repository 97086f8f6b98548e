"""Judging a feature by whether it helps to predict what options do."""

import numpy as np
from scipy.special import betaln

from ...envs.simulators.experience import Experience
from ..counts.sparse import distinct_rows
from .settings import NEARLY_ALL, Discovering


def evidence_for(feature: int, tries: Experience, rewarded: np.ndarray, own: np.ndarray) -> float:
    """The largest log Bayes factor for it, given all other features, over what can be predicted.

    That is whether an option is rewarded, and whether it completes its intent; and whether it does
    either sooner than usual. The feature's `own` [O] options count only by their rewards: that a
    lit lamp cannot be lit is no reason to know of it.
    """
    others, factors = np.delete(tries.features, feature, axis=1), [-np.inf]
    for option in np.unique(tries.option):
        rows = tries.option == option
        soon = tries.duration[rows] < np.median(tries.duration[rows])
        outcomes = [rewarded[rows]] + [tries.completed[rows].any(axis=1)] * (not own[option])
        for outcome in (*outcomes, *(x & soon for x in outcomes)):
            if 0 < outcome.sum() < len(outcome):
                with_it = log_evidence(tries.features[rows], outcome)
                factors.append(with_it - log_evidence(others[rows], outcome))
    return max(factors)


def is_needed(
    unusual: np.ndarray,
    tries: Experience,
    rewarded: np.ndarray,
    own: np.ndarray,
    settings: Discovering,
) -> bool:
    """Whether nearly all rewards, or completions of another intent, find a feature changed.

    An option that has learned to fetch the key on its way to the door works with or without one.
    The key then predicts nothing, but is still what the door needs.

    Args:
        unusual: [N]: the tries that end with another value of it than the usual one.
        tries: The executed options.
        rewarded: [N]: those that were.
        own: [O]: the options for the feature's own intents.
        settings: The thresholds.
    """
    done = tries.completed.any(axis=1)
    successes = rewarded, *(done & (tries.option == x) for x in np.flatnonzero(~own))
    return any(
        x.sum() >= settings.trial_tries and unusual[x].mean() >= NEARLY_ALL for x in successes
    )


def log_evidence(states: np.ndarray, outcome: np.ndarray) -> float:
    """The log marginal likelihood of outcomes that have one chance in each state."""
    which = distinct_rows(np.c_[states, np.zeros(len(states))])[1]
    hits, misses = np.bincount(which, outcome), np.bincount(which, ~outcome)
    return float((betaln(hits + 0.5, misses + 0.5) - betaln(0.5, 0.5)).sum())
