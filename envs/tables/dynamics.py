"""One-step dynamics of a finite MDP, as padded tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csgraph

from ..inputs import UsageError


@dataclass(frozen=True, eq=False)
class Dynamics:
    """Every outcome of every action. All arrays are [S, A, K]; padding has probability 0."""

    probability: np.ndarray
    next_state: np.ndarray
    reward: np.ndarray
    terminal: np.ndarray

    @property
    def num_states(self) -> int:
        return self.probability.shape[0]

    @property
    def num_actions(self) -> int:
        return self.probability.shape[1]

    @property
    def deterministic(self) -> bool:
        return self.probability.shape[2] == 1

    def reachable(self, starts: np.ndarray) -> np.ndarray:
        """The states in which an episode from the distribution `starts` can still be going on."""
        goes_on = ~self.terminal
        edges = (np.nonzero(goes_on)[0], self.next_state[goes_on])
        graph = coo_array((np.ones(goes_on.sum()), edges), shape=(len(starts),) * 2).tocsr()
        distance = csgraph.dijkstra(graph, indices=np.flatnonzero(starts), min_only=True)
        return np.flatnonzero(np.isfinite(distance))

    @classmethod
    def from_table(cls, table: Any, num_states: int, num_actions: int) -> "Dynamics":
        """Reads Gymnasium's `P[state][action] = [(probability, next state, reward, ended)]`."""
        rows = [
            _outcomes(table, state, action, num_states)
            for state in range(num_states)
            for action in range(num_actions)
        ]
        width = max(map(len, rows))
        padded = np.array([row + [(0.0, *row[0][1:])] * (width - len(row)) for row in rows])
        probability, next_state, reward, terminal = padded.T.swapaxes(1, 2).reshape(
            4, num_states, num_actions, width
        )
        probability = probability / probability.sum(-1, keepdims=True)
        return cls(probability, next_state.astype(np.int32), reward, terminal.astype(bool))


def _outcomes(table: Any, state: int, action: int, num_states: int) -> list[tuple[float, ...]]:
    where = f"P[{state}][{action}]"
    try:
        row = [(float(p), float(s), float(r), float(t)) for p, s, r, t in table[state][action]]
    except (LookupError, TypeError, ValueError) as error:
        raise UsageError(
            f"{where} must be a list of (probability, next state, reward, terminated)."
        ) from error
    for probability, next_state, reward, _ in row:
        if not probability >= 0:
            raise UsageError(f"{where} has the probability {probability:g}.")
        if not (next_state.is_integer() and 0 <= next_state < num_states):
            raise UsageError(f"{where} leads to {next_state:g}; states are 0 to {num_states - 1}.")
        if not np.isfinite(reward):
            raise UsageError(f"{where} has the reward {reward}.")
    total = sum(outcome[0] for outcome in row)
    if abs(total - 1) > 1e-6:
        raise UsageError(f"The probabilities of {where} sum to {total:.7g}, not to one.")
    return [outcome for outcome in row if outcome[0] > 0]
