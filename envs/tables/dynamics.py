"""The one-step dynamics of a finite MDP as padded tables, and checks that they are sound."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csgraph, csr_array

from ..inputs import UsageError

MAX_OUTCOMES = 50_000_000


@dataclass(frozen=True, eq=False)
class Dynamics:
    """Every outcome of every action. All arrays are [S, A, K]; padding has probability 0.

    The row of an action that a state lacks repeats that of the state's first action.
    """

    probability: np.ndarray
    next_state: np.ndarray
    reward: np.ndarray
    terminal: np.ndarray
    available: np.ndarray | None = None  # [S, A], if some state lacks some action

    @property
    def num_states(self) -> int:
        return self.probability.shape[0]

    @property
    def num_actions(self) -> int:
        return self.probability.shape[1]

    @property
    def deterministic(self) -> bool:
        return self.probability.shape[2] == 1

    @property
    def offered(self) -> np.ndarray:
        """[S, A]: whether a state has an action."""
        shape = self.probability.shape[:2]
        return np.ones(shape, bool) if self.available is None else self.available

    def action_of(self, outcome: np.ndarray) -> np.ndarray:
        """The action of each outcome, which is an index into the flattened tables."""
        return outcome // self.probability.shape[2] % self.num_actions

    def graph(self, outcomes: np.ndarray) -> csr_array:
        """[S, S]: the graph that has an edge for each outcome in the mask [S, A, K]."""
        edges = (np.nonzero(outcomes)[0], self.next_state[outcomes])
        return coo_array((np.ones(outcomes.sum()), edges), shape=(self.num_states,) * 2).tocsr()

    def reachable(self, starts: np.ndarray) -> np.ndarray:
        """The states in which an episode from the distribution `starts` can still be going on."""
        graph = self.graph(~self.terminal)
        distance = csgraph.dijkstra(graph, indices=np.flatnonzero(starts), min_only=True)
        return np.flatnonzero(np.isfinite(distance))

    def possible(self, starts: np.ndarray) -> np.ndarray:
        """[S, A, K]: the outcomes that an episode from the distribution `starts` can meet."""
        running = np.isin(np.arange(self.num_states), self.reachable(starts))
        return (self.probability > 0) & (self.offered & running[:, None])[..., None]

    @classmethod
    def padded(cls, outcomes: np.ndarray, counts: np.ndarray) -> "Dynamics":
        """Builds the tables from rows of (probability, next state, reward, ended).

        `counts` [S, A] says how many rows each action has. A state without any action is one in
        which the episode is over.
        """
        width, actions = max(int(counts.max()), 1), np.arange(counts.shape[1])
        if counts.size * width > MAX_OUTCOMES:
            raise UsageError(
                f"The table is too large: {counts.size:,} state-action pairs times the {width:,} "
                f"outcomes of the widest one exceed the limit of {MAX_OUTCOMES:,}."
            )
        first, bare = counts.cumsum().reshape(counts.shape) - counts, ~counts.any(axis=1)
        over = np.array([(1, state, 0, 1) for state in np.flatnonzero(bare)]).reshape(-1, 4)
        first[bare] = len(outcomes) + np.arange(len(over))[:, None]
        available = (counts > 0) | bare[:, None]
        taken = np.where(available, actions, available.argmax(axis=1)[:, None])
        first, counts = (np.take_along_axis(x, taken, 1)[..., None] for x in (first, counts))
        real = np.arange(width) < np.maximum(counts, 1)
        probability, next_state, reward, terminal = (
            column[first + real * np.arange(width)] for column in np.vstack([outcomes, over]).T
        )
        probability = probability * real
        probability = probability / probability.sum(-1, keepdims=True)
        tables = probability, next_state.astype(np.int32), reward, terminal.astype(bool)
        return cls(*tables, None if available.all() else available)

    @classmethod
    def from_table(cls, table: Any, num_states: int, num_actions: int) -> "Dynamics":
        """Reads Gymnasium's `P[state][action] = [(probability, next state, reward, ended)]`."""
        rows = [
            _outcomes(table, state, action, num_states)
            for state in range(num_states)
            for action in range(num_actions)
        ]
        outcomes = np.array([outcome for row in rows for outcome in row]).reshape(-1, 4)
        return cls.padded(outcomes, np.reshape(list(map(len, rows)), (num_states, num_actions)))


def _outcomes(table: Any, state: int, action: int, num_states: int) -> list[tuple[float, ...]]:
    """Reads and checks `P[state][action]`. The list is empty if the state lacks the action."""
    where = f"P[{state}][{action}]"
    try:
        row = [(float(p), float(s), float(r), float(t)) for p, s, r, t in table[state][action]]
    except LookupError:
        return []
    except (TypeError, ValueError) as error:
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
    if row and abs(total - 1) > 1e-6:
        raise UsageError(f"The probabilities of {where} sum to {total:.7g}, not to one.")
    return [outcome for outcome in row if outcome[0] > 0]


def check_episodes_end(dynamics: Dynamics, starts: np.ndarray) -> None:
    """Refuses a table that cannot have a discount of 1.

    Every episode must be able to end, and any policy that goes on for ever must pay for it.
    """
    possible = dynamics.possible(starts)
    running, last = possible.any(axis=(1, 2)), (possible & dynamics.terminal).any(axis=(1, 2))
    backwards = dynamics.graph(possible & ~dynamics.terminal).T
    distance = csgraph.dijkstra(backwards, indices=np.flatnonzero(last), min_only=True)
    reward = (dynamics.probability * dynamics.reward).sum(axis=2)
    looping = _looping(dynamics, possible.any(axis=2))
    causes = {
        "no episode ever ends from state {}": running & np.isinf(distance),
        "a policy can earn a reward in state {} again and again": looping & (reward > 0),
        "a policy can come back to state {} for ever at no cost": _looping(
            dynamics, looping & (reward == 0)
        ),
    }
    for cause, where in causes.items():
        if where.any():
            raise UsageError(
                "A discount of 1 needs every episode to end, or endless ones to cost without "
                f"limit, but {cause.format(np.argwhere(where)[0, 0])}. Use a discount below 1."
            )


def _looping(dynamics: Dynamics, actions: np.ndarray) -> np.ndarray:
    """[S, A]: those among `actions` that a policy which keeps to them can take endlessly often."""
    actions = actions & ~dynamics.terminal.any(axis=2)
    while True:
        graph = dynamics.graph(actions[..., None] & (dynamics.probability > 0))
        _, component = csgraph.connected_components(graph, connection="strong")
        kept = actions & (component[dynamics.next_state] == component[:, None, None]).all(axis=2)
        if np.array_equal(kept, actions):
            return kept
        actions = kept
