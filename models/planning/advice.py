"""A plan in the form in which episodes are played by it: a few numbers for each option."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ...envs.simulators.experience import Features
from ..interface import Arrays, Prediction
from .iteration import PartialModel, Plan, backup

MOST_PATIENCE = 10
CURIOSITY_SWEEPS, CURIOSITY_TOLERANCE = 200, 1e-3

Affords = Callable[[np.ndarray], np.ndarray]
"""An affordance set over features: from states [N, F] to a mask [N, O]."""


class Advice(NamedTuple):
    """For one state. Each array is [O]."""

    affordable: np.ndarray
    value: np.ndarray  # Q; -inf where the model knows nothing
    patience: np.ndarray  # how often to repeat an option that changes nothing
    novelty: np.ndarray  # 1 for what is wholly untried, falling as 1 / √tries
    onward: np.ndarray  # the discounted novelty that an option leads to


class Adviser(Protocol):
    @property
    def knows_rewards(self) -> bool:
        """Whether the values say anything yet."""
        ...

    def advise(self, features: Features) -> Advice: ...

    def affordable(self, states: np.ndarray) -> np.ndarray:
        """[N, O], for states [N, F]."""
        ...


class TabledAdvice:
    """Looks up the `states` that a plan knows. In others, it knows only what is affordable."""

    def __init__(self, arrays: Arrays, affords: Affords) -> None:
        self._row = {state: row for row, state in enumerate(map(tuple, arrays["states"].tolist()))}
        blank = np.zeros_like(arrays["value"])
        self._tables = [arrays.get(name, blank) for name in Advice._fields]
        self._affords, count = affords, blank.shape[1]
        self._unknown = np.full(count, -np.inf), np.full(count, MOST_PATIENCE), np.ones(count)
        self.knows_rewards = bool(np.any(arrays["value"], where=np.isfinite(arrays["value"])))

    def affordable(self, states: np.ndarray) -> np.ndarray:
        rows = np.array([self._row.get(state, -1) for state in map(tuple, states.tolist())])
        mask = np.zeros((len(states), self._tables[0].shape[1]), bool)
        mask[rows >= 0] = self._tables[0][rows[rows >= 0]]
        if np.any(rows < 0):
            mask[rows < 0] = self._affords(states[rows < 0])
        return mask

    def advise(self, features: Features) -> Advice:
        if (row := self._row.get(features)) is not None:
            return Advice(*[table[row] for table in self._tables])
        value, patience, novelty = self._unknown
        return Advice(self._affords(np.array([features]))[0], value, patience, novelty, 0 * novelty)


class AdviceTables:
    """Lays out what a model says of its pairs as [R, O], for the R states `ids` (ascending)."""

    def __init__(self, prediction: Prediction, ids: np.ndarray, affordable: np.ndarray) -> None:
        self._model, self._ids, self._affordable = prediction.model, ids, affordable
        model = prediction.model
        self._pairs = np.flatnonzero(np.isin(model.state, ids))
        self._cells = ids.searchsorted(model.state[self._pairs]), model.option[self._pairs]
        self._stays = np.zeros(0)  # the chance that a pair leaves the state as it is
        if len(self._pairs):
            self._stays = prediction.probability(self._pairs, model.state[self._pairs])

    def greedy(self, plan: Plan) -> Arrays:
        model = self._model
        value = self._table(backup(model, plan.values)[self._pairs], -np.inf)
        rows = np.flatnonzero(plan.policy[self._ids] >= 0)
        chosen = plan.policy[self._ids[rows]]
        overruled = value[rows, chosen] < value[rows].max(axis=1)  # the planner has the last word
        value[rows[overruled], chosen[overruled]] = np.inf
        patience = patience_for(self._stays)
        meant = (self._stays > 1 - 1e-9) & (model.reward[self._pairs] >= 0)  # staying is the plan
        patience = self._table(np.where(meant, np.inf, patience).astype("f4"), MOST_PATIENCE)
        return {"affordable": self._affordable, "value": value, "patience": patience}

    def curious(self, novelty: np.ndarray) -> Arrays:
        """The way to the most novel pair: V(s) = max_o max(novelty(s, o), E[γ^T V(s′)])."""
        model, moves = self._model, self._stays < 1 - 1e-9
        here = np.ones(model.num_states)
        here[self._ids] = (novelty * self._affordable).max(axis=1)
        onward = _best_stop(model, here)[self._pairs] * moves
        return {"novelty": novelty.astype("f4"), "onward": self._table(onward.astype("f4"), 0)}

    def _table(self, of_pairs: np.ndarray, blank: float) -> np.ndarray:
        table = np.full(self._affordable.shape, blank, of_pairs.dtype)
        table[self._cells] = of_pairs
        return table


def patience_for(fails: np.ndarray) -> np.ndarray:
    """The tries that a run of failures with this chance outlasts once in a hundred times."""
    return np.clip(np.ceil(np.log(0.01) / np.log(np.clip(fails, 1e-3, 0.99))), 2, MOST_PATIENCE)


def _best_stop(model: PartialModel, here: np.ndarray) -> np.ndarray:
    """[N]: what each pair leads to, for one who may stop in any state and take `here`."""
    first, values = np.flatnonzero(np.diff(model.state, prepend=-1)), here.copy()
    states, onward = model.state[first], np.zeros(0)
    for _ in range(CURIOSITY_SWEEPS if len(first) else 0):
        onward = model.future(values)
        best = np.maximum(here[states], np.maximum.reduceat(onward, first))
        settled = np.all(best <= values[states] * (1 + CURIOSITY_TOLERANCE))
        values[states] = best
        if settled:
            break
    return onward
