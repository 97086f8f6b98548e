"""From any network's predictions to a sparse model to plan with."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, vstack

from ...envs import Affordances
from ..interface import Prediction
from ..planning.iteration import PartialModel

CHUNK = 1024

Outcomes = Callable[[np.ndarray, np.ndarray], tuple[Any, ...]]
"""From states and options [B] to the chances of final states [B, S], durations and rewards."""


def likely_prediction(
    outcomes: Outcomes, affordances: Affordances, discount: float, ended: np.ndarray, least: float
) -> Prediction:
    """Keeps each pair's final states with a chance of `least` or more, and pools the others.

    So memory and sweeps follow the number of pairs, not pairs × states. `ended` [S] says where
    episodes end.
    """
    state, option = affordances.pairs
    parts, leftover = [], np.full(len(ended), 1e-30)
    for start in range(0, len(state), CHUNK):
        chunk = [column[start : start + CHUNK] for column in (state, option)]
        output = outcomes(*(np.resize(column, CHUNK) for column in chunk))
        chances, duration, reward = (np.asarray(x)[: len(chunk[0])] for x in output)
        kept = chances * (chances >= least)
        leftover += (chances - kept).sum(axis=0)
        parts.append((csr_matrix(kept, dtype=float), duration, reward))
    matrices, durations, rewards = zip(*parts, strict=True)
    likely = csr_matrix(vstack(matrices))
    duration, reward = np.hstack(durations, dtype=float), np.hstack(rewards, dtype=float)
    rest, shared = 1 - np.ravel(likely.sum(axis=1)), leftover / leftover.sum()
    weight, going_on = discount**duration, ~ended

    def future(values: np.ndarray) -> np.ndarray:
        values = values * going_on
        return weight * (likely @ values + rest * (shared @ values))

    def probability(pair: np.ndarray, final: np.ndarray) -> np.ndarray:
        return np.ravel(likely[pair, final]) + rest[pair] * shared[final]

    model = PartialModel(len(ended), state, option, reward, future)
    return Prediction(model, duration, reward, probability)
