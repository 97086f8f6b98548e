"""A domain from transition and reward arrays, in pymdptoolbox's convention."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse, vstack

from ..domain import Domain
from ..inputs import UsageError
from .custom import domain_of_table, state_mask
from .dynamics import Dynamics


def from_arrays(
    transitions: Any,
    rewards: Any,
    discount: float = 0.99,
    *,
    starts: Any = None,
    **definition: Any,
) -> Domain:
    """A domain from arrays. An episode ends on reaching a state that only repeats, with reward 0.

    Args:
        transitions: P(s′ | s, a) as an array [A, S, S], or as A matrices, dense or sparse. A row of
            zeros says that a state lacks the action.
        rewards: [S], [S, A], or like `transitions`. A reward of −∞ also takes an action away.
        discount: γ.
        starts: Where episodes start: a set of states, or a probability for each. Default: uniform
            over the states in which the episode is not over.
        definition: The keywords of `from_gymnasium`, all optional. Without `options` the actions
            are the options, and without `intents` every option is affordable.
    """
    matrix = _by_pair(transitions, "transitions")
    count = matrix.shape[1]
    entries = matrix.tocoo()
    state, action = np.divmod(entries.row, matrix.shape[0] // count)
    reward = _rewards(rewards, matrix, state, action, entries.col)
    _check(entries.data, reward, state, action, np.ravel(matrix.sum(axis=1))[entries.row])

    kept = ~np.isin(entries.row, entries.row[reward == -np.inf])
    over = ~np.isin(np.arange(count), state[kept & ((entries.col != state) | (reward != 0))])
    outcomes = np.column_stack([entries.data, entries.col, reward, over[entries.col]])
    counts = np.bincount(entries.row[kept], minlength=matrix.shape[0]).reshape(count, -1)
    if over.all():
        raise UsageError("Every state only repeats, with reward 0, so there is nothing to decide.")
    defaults = {
        "options": {},
        "intents": {"act": np.ones(count, bool)},
        "primitives": not definition.get("options"),
    }
    dynamics = Dynamics.padded(outcomes[kept], counts)
    chances = _starts(~over if starts is None else starts, count)
    domain = domain_of_table(dynamics, chances, discount=discount, **defaults | definition)
    return replace(domain, actor_starts=np.union1d(domain.actor_starts, np.flatnonzero(~over)))


def _by_pair(matrices: Any, what: str) -> Any:
    """Stacks A matrices into a sparse [S·A, S], whose row s·A + a is action a in state s."""
    try:
        parts: list[Any] = [
            csr_array(x if issparse(x) else np.array(x, float), dtype=float) for x in matrices
        ]
    except (TypeError, ValueError) as error:
        raise UsageError(
            f"{what} must be [A, S, S]: a matrix of numbers for each action."
        ) from error
    shapes = sorted({part.shape for part in parts})
    if len(shapes) != 1 or shapes[0] != shapes[0][:1] * 2 or 0 in shapes[0]:
        hint = " If they are [S, A, S], pass array.swapaxes(0, 1)." * (len(shapes) == 1)
        raise UsageError(
            f"{what} must be [A, S, S]: square matrices of one size, not {len(parts)} of the "
            f"shape {' or '.join(map(str, shapes))}.{hint}"
        )
    order = np.arange(len(parts) * shapes[0][0]).reshape(len(parts), -1).T.ravel()
    matrix = csr_array(vstack(parts))[order]
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _rewards(
    rewards: Any, matrix: Any, state: np.ndarray, action: np.ndarray, final: np.ndarray
) -> np.ndarray:
    """The reward of each outcome."""
    count, actions = matrix.shape[1], matrix.shape[0] // matrix.shape[1]
    expected = f"rewards must be [{count}], [{count}, {actions}] or [{actions}, {count}, {count}]"
    try:
        rewards = rewards.toarray() if issparse(rewards) else rewards
        by_outcome = np.ndim(rewards[0]) == 2 and not isinstance(rewards, np.matrix)
        table = _by_pair(rewards, "rewards") if by_outcome else np.asarray(rewards, float)
    except (LookupError, TypeError, ValueError) as error:
        raise UsageError(f"{expected}, and hold numbers.") from error
    if by_outcome and table.shape == matrix.shape:
        return np.ravel(table[state * actions + action, final])
    if not by_outcome and table.shape in ((count,), (count, actions)):
        return table[state] if table.ndim == 1 else table[state, action]
    shape = [len(rewards), *np.shape(rewards[0])]
    raise UsageError(f"{expected}, not {shape}.")


def _check(
    chance: np.ndarray, reward: np.ndarray, state: np.ndarray, action: np.ndarray, total: np.ndarray
) -> None:
    for wrong, values, fault in (
        (~(chance > 0), chance, "has the probability {:g}"),
        (np.abs(total - 1) > 1e-6, total, "has probabilities that sum to {:.7g}, not to one"),
        (~(reward < np.inf), reward, "has the reward {}"),
    ):
        for at in np.flatnonzero(wrong):
            raise UsageError(
                f"Action {action[at]} in state {state[at]} {fault.format(values[at])}."
            )


def _starts(starts: Any, count: int) -> np.ndarray:
    if np.asarray(starts).dtype.kind != "f":
        mask = state_mask(starts, count, "starts")
        return mask / mask.sum()
    chances = np.asarray(starts)
    if chances.shape != (count,) or not (chances.min() >= 0 and abs(chances.sum() - 1) < 1e-6):
        raise UsageError(f"starts must name states, or be {count} probabilities that sum to one.")
    return chances.astype(float) / chances.sum(dtype=float)
