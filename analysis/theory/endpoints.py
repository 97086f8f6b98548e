"""Intents about where an option ends, or where and when.

What an intent leaves unsaid stays as the option has it. So the induced SMDP is that of a trajectory
distribution no further than ζ from the true one, and at ζ = 0 it is the true SMDP.
"""

import numpy as np
from scipy.sparse import csr_matrix

from ...envs import Domain
from .intents import FINAL_STATE, TIMED, Intents, Statement, induce, per_pair, read
from .truth import Truth, truth_of


def final_state_intents(domain: Domain, intent: Statement[int]) -> Intents:
    """Intents about where an option ends.

    Args:
        domain: One with a table.
        intent: `intent(state, option_name)` gives {outcome: probability}, one outcome, or None. An
            outcome is a final state.
    """
    truth, stated = truth_of(domain), read(domain, intent)
    what = f"give final states from 0 to {domain.num_states - 1}"
    stated.require(stated.length == 1, what)
    stated.require((stated.numbers >= 0) & (stated.numbers < domain.num_states), what)
    return _on_final_states(truth, stated.row, stated.numbers, stated.probability)


def timed_intents(domain: Domain, intent: Statement[tuple[int, int]]) -> Intents:
    """Intents about where and when an option ends.

    Args:
        domain: One with a table.
        intent: As for `final_state_intents`, with (final state, duration) as the outcome.
    """
    truth, stated = truth_of(domain), read(domain, intent)
    what = (
        f"give pairs of a final state from 0 to {domain.num_states - 1} and a duration from 1 to "
        f"{truth.horizon}"
    )
    stated.require(stated.length == 2, what)
    row, wanted, (final, duration) = stated.row, stated.probability, stated.numbers.reshape(-1, 2).T
    stated.require((final >= 0) & (final < domain.num_states), what)
    stated.require((duration >= 1) & (duration <= truth.horizon), what)

    column, discount = truth.column(duration, final), domain.discount**duration
    kept, unmet = _overlap(wanted, _entries(truth.timed, row, column))
    goes_on = kept * _entries(truth.joint, row, column) + unmet * ~truth.ends_episode[final]
    return induce(
        truth,
        TIMED,
        row=row,
        unmet=unmet,
        transition=truth.by_state(row, final, discount * goes_on),
        difference=csr_matrix((wanted, (row, column)), truth.timed.shape) - truth.timed,
        discount=per_pair(truth, row, discount * wanted),
        reward=truth.model.discounted_reward,
        largest_return=truth.largest_return,
    )


def domain_intents(domain: Domain) -> Intents:
    """The domain's own intents, which are sets of final states for each pair, as distributions.

    A pair intends its true final state, given that this completes its likeliest intent. Then
    ζ = 1 − P(completion), as for `--affordances zeta:X`.

    Args:
        domain: One with a table.
    """
    truth = truth_of(domain)
    completion, (endings, completes) = truth.model.completion_by_intent(), truth.model.completed()
    likeliest = completion.argmax(axis=1)[endings.row]
    chosen = completes[np.arange(endings.nnz), likeliest] & (endings.data > 0)
    row, final = endings.row[chosen], endings.col[chosen]
    return _on_final_states(truth, row, final, endings.data[chosen] / completion.max(axis=1)[row])


def _on_final_states(
    truth: Truth, row: np.ndarray, final: np.ndarray, wanted: np.ndarray
) -> Intents:
    """Builds intents from the `wanted` chance of each final state of each pair.

    In the induced SMDP, an execution that ends in the wrong place is moved to the right one, and
    keeps its duration.
    """
    model = truth.model
    kept, unmet = _overlap(wanted, _entries(model.transition, row, final))
    kept_discount = per_pair(truth, row, kept * _entries(truth.arrival_discount, row, final))
    share = unmet / np.maximum(per_pair(truth, row, unmet).take(row), np.finfo(float).tiny)
    moved = share * (model.discount - kept_discount).take(row) * ~truth.ends_episode[final]
    goes_on = kept * _entries(model.discounted_transition, row, final) + moved
    return induce(
        truth,
        FINAL_STATE,
        row=row,
        unmet=unmet,
        transition=truth.by_state(row, final, goes_on),
        difference=truth.by_state(row, final, wanted) - model.transition,
        discount=model.discount,
        reward=model.discounted_reward,
        largest_return=truth.largest_return,
    )


def _overlap(wanted: np.ndarray, true: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of each true probability that the intent keeps, and what it wants beyond that."""
    agreed = np.minimum(wanted, true)
    return agreed / np.where(true > 0, true, 1), wanted - agreed


def _entries(matrix: csr_matrix, row: np.ndarray, column: np.ndarray) -> np.ndarray:
    return np.asarray(matrix[row, column]).ravel() if len(row) else np.zeros(0)
