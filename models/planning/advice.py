"""A plan in the form in which episodes are played by it: a few numbers for each option."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ...envs.simulators.experience import Features
from ..interface import Arrays, Prediction
from .iteration import PartialModel, Plan, backup

MOST_PATIENCE = 10
ADVICE_KEPT = 4096  # states
CURIOSITY_SWEEPS, CURIOSITY_TOLERANCE = 200, 1e-3

Affords = Callable[[np.ndarray], np.ndarray]
"""An affordance set over features: from states [N, F] to a mask [N, O]."""


class Outlook(NamedTuple):
    """What an affordance set says of some states, with no model. Each array is [N, O]."""

    affordable: np.ndarray
    promise: np.ndarray  # where no option has a value, they are drawn in this proportion
    novelty: np.ndarray  # if the pair itself is untried

    @classmethod
    def of_set(cls, affordable: np.ndarray) -> "Outlook":
        return cls(affordable, np.ones(affordable.shape), np.ones(affordable.shape))


class Advice(NamedTuple):
    """For one state. Each array is [O]."""

    affordable: np.ndarray
    value: np.ndarray  # Q; -inf where the model knows nothing
    patience: np.ndarray  # how often to repeat an option that changes nothing
    novelty: np.ndarray  # about 1 for what is wholly untried, and falling with the tries
    onward: np.ndarray  # the discounted novelty that an option leads to
    promise: np.ndarray | None = None  # as in `Outlook`; None for all alike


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
    """Looks up the `states` that a plan knows. In others, it has only the set's `outlook`."""

    def __init__(self, arrays: Arrays, outlook: Callable[[np.ndarray], Outlook]) -> None:
        self._row = {state: row for row, state in enumerate(map(tuple, arrays["states"].tolist()))}
        value, self._outlook = arrays["value"], outlook
        self._advised: dict[Features, Advice] = {}
        self._tables = [arrays.get(name, np.ones(value.shape, "f4")) for name in Advice._fields]
        self.knows_rewards = bool(np.any(value, where=np.isfinite(value)))

    def advise(self, features: Features) -> Advice:
        if (advice := self._advised.get(features)) is None:
            if len(self._advised) >= ADVICE_KEPT:
                self._advised.clear()
            advice = self._advised[features] = self._look_up(features)
        return advice

    def _look_up(self, features: Features) -> Advice:
        if (row := self._row.get(features)) is None:
            return _unknown(self._outlook, features)
        return Advice(*[table[row] for table in self._tables])

    def affordable(self, states: np.ndarray) -> np.ndarray:
        return np.array([self.advise(state).affordable for state in map(tuple, states.tolist())])


def _unknown(outlook: Callable[[np.ndarray], Outlook], features: Features) -> Advice:
    affordable, promise, novelty = (table[0] for table in outlook(np.array([features])))
    value, patience = np.full(len(novelty), -np.inf), np.full(len(novelty), MOST_PATIENCE)
    return Advice(affordable, value, patience, novelty, np.zeros(len(novelty)), promise)


class AdviceTables:
    """Lays out what a model says of its pairs as [R, O], for the R states `ids` (ascending)."""

    def __init__(self, prediction: Prediction, ids: np.ndarray, outlook: Outlook) -> None:
        self._model, self._ids, self._outlook = prediction.model, ids, outlook
        self._affordable = outlook.affordable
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
        # To stay is the plan if that pays, or costs nothing and all else is known to be no better.
        reward, known = model.reward[self._pairs], ~(self._affordable & (value == -np.inf)).any(1)
        meant = (self._stays > 1 - 1e-9) & ((reward > 0) | (reward == 0) & known[self._cells[0]])
        patience = self._table(np.where(meant, np.inf, patience).astype("f4"), MOST_PATIENCE)
        promise = self._outlook.promise.astype("f4")
        advice = {"value": value, "patience": patience, "promise": promise}
        return {"affordable": self._affordable, **advice}

    def curious(self, tries: np.ndarray) -> Arrays:
        """The way to the most novel pair: V(s) = max_o max(novelty(s, o), E[γ^T V(s′)])."""
        model, moves = self._model, self._stays < 1 - 1e-9
        novelty = self._outlook.novelty / np.sqrt(1 + tries)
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
