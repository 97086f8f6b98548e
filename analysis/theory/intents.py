"""Intents as distributions (Definition 1), their affordances (Definition 2) and their SMDP.

A researcher states intents as a function of the state and the option's name, which `read` takes in.
"""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_matrix, diags

from ...envs import Affordances, Domain, UsageError
from ...models.sets import threshold
from ...models.truth.exact import SMDP
from .truth import Truth

FINAL_STATE, TIMED, TRAJECTORY = "final state", "final state and duration", "trajectory"

Outcome = TypeVar("Outcome")
Statement = Callable[[int, str], Mapping[Outcome, float] | Outcome | None]
"""For a state and an option's name: outcomes with their probabilities, one outcome, or none."""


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
    """Builds `Intents` from the intended model of the pairs that have an intent.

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


@dataclass(frozen=True, eq=False)
class Stated:
    """Every intended outcome of every pair. An outcome is a run of whole numbers."""

    domain: Domain
    row: np.ndarray  # [N]: s·O + o
    probability: np.ndarray  # [N]
    length: np.ndarray  # [N]
    numbers: np.ndarray  # all the runs, end to end

    def require(self, holds: np.ndarray, what: str) -> None:
        """Refuses the first outcome for which `holds` [N] is false, saying `what` it must do."""
        if not holds.all():
            state, option = divmod(self.row[holds.argmin()], self.domain.num_options)
            raise _wrong(state, self.domain.option_names[option], what)


def read(domain: Domain, intent: Statement[Any]) -> Stated:
    """Calls a researcher's function on every pair, and checks the outcomes that it gives."""
    rows, chances, outcomes = [], [], []
    pairs = itertools.product(range(domain.num_states), domain.option_names)
    for row, (state, option) in enumerate(pairs):
        if (given := intent(state, option)) is None:
            continue
        distribution = given.items() if isinstance(given, Mapping) else [(given, 1.0)]
        if not distribution:
            raise _wrong(state, option, "have an outcome, or be None")
        for outcome, chance in distribution:
            run = outcome if isinstance(outcome, tuple | list) else (outcome,)
            if not all(isinstance(number, int | np.integer) for number in run):
                raise _wrong(state, option, f"be made of whole numbers, unlike {outcome!r}")
            rows.append(row)
            chances.append(chance)
            outcomes.append(run)
    if not rows:
        raise UsageError("The function returned None for every pair, so there is no intent.")
    row, chance = np.array(rows), np.array(chances, float)
    total = np.bincount(row, chance)[row]
    numbers = np.fromiter(itertools.chain.from_iterable(outcomes), int)
    stated = Stated(domain, row, chance, np.array(list(map(len, outcomes))), numbers)
    stated.require((chance >= 0) & (abs(total - 1) < 1e-6), "have probabilities that sum to one")
    chance /= total
    return stated


def _wrong(state: int, option: str, what: str) -> UsageError:
    return UsageError(f"The intent of {option!r} in state {state} must {what}.")
