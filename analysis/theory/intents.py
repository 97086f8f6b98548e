"""Intents as distributions (Definition 1), their affordances (Definition 2) and their SMDP."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_matrix, diags

from ...envs import Affordances, UsageError
from ...models.sets import threshold
from ...models.truth.exact import SMDP
from .truth import Truth

FINAL_STATE, TIMED, TRAJECTORY = "final state", "final state and duration", "trajectory"


@dataclass(frozen=True, eq=False)
class Intents:
    """An intent for each state-option pair, held against what the option really does.

    A pair without an intent has ζ = 1, and keeps its true model in the induced SMDP.

    Attributes:
        truth: What the options really do.
        kind: What the intents are distributions over.
        zeta: [S, O], half the L1 distance from the true distribution (Eq. 1).
        smdp: The intent-induced SMDP.
        probability_error: [S, O], the largest error for one ending (Eq. 2).
        largest_return: [S, O], the largest |G(τ)| of a true or an intended trajectory.
    """

    truth: Truth
    kind: str
    zeta: np.ndarray
    smdp: SMDP
    probability_error: np.ndarray
    largest_return: np.ndarray

    def affordances(self, zeta: float) -> Affordances:
        """The set of Definition 2. A state that would have no pair keeps its best.

        Args:
            zeta: The largest ζ(s, o) that is affordable.
        """
        _check_fraction("zeta", zeta)
        return Affordances.from_mask(threshold(-self.zeta, -zeta - 1e-9))

    def scaled(self, weight: float) -> "Intents":
        """The mixture (1 − weight)·truth + weight·intent, whose ζ is `weight` times this one's.

        Args:
            weight: From 0 for exact intents to 1 for these.
        """
        _check_fraction("weight", weight)
        return replace(
            self,
            zeta=weight * self.zeta,
            smdp=_mixture(self.truth.model, self.smdp, np.full(self.zeta.shape, weight)),
            probability_error=weight * self.probability_error,
        )


def induce(
    truth: Truth,
    kind: str,
    *,
    row: np.ndarray,
    unmet: np.ndarray,
    transition: csr_matrix,
    difference: csr_matrix,
    discount: np.ndarray,
    reward: np.ndarray,
    largest_return: np.ndarray,
) -> Intents:
    """Intents from the model of the pairs that have one.

    Intended outcome i belongs to the pair `row[i]`, and has `unmet[i]` more probability than the
    option gives it. `difference` is the intended distribution of endings less the true one.
    """
    stated = per_pair(truth, row, np.ones(len(row))) > 0
    intended = SMDP(truth.model.options, transition, discount, reward)
    zeta = np.where(stated, per_pair(truth, row, unmet).round(12).clip(0, 1), 1.0)
    error = stated * abs(difference).max(axis=1).toarray().reshape(stated.shape).round(12)
    smdp = _mixture(truth.model, intended, 1.0 * stated)
    return Intents(truth, kind, zeta, smdp, error, largest_return)


def per_pair(truth: Truth, row: np.ndarray, values: np.ndarray) -> np.ndarray:
    """[S, O]: the sum of the values that belong to each pair."""
    table = truth.model.discount
    return np.bincount(row, values, table.size).reshape(table.shape)


def _mixture(first: SMDP, second: SMDP, weight: np.ndarray) -> SMDP:
    transition = diags(1 - weight.ravel()) @ first.discounted_transition
    transition += diags(weight.ravel()) @ second.discounted_transition
    return SMDP(
        first.options,
        csr_matrix(transition),
        first.discount + weight * (second.discount - first.discount),
        first.discounted_reward + weight * (second.discounted_reward - first.discounted_reward),
    )


def _check_fraction(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise UsageError(f"{name} must be in [0, 1], not {value}.")
