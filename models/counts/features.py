"""Counts over the feature tuples that were seen. Memory follows those, not the sizes."""

import numpy as np

from ...envs import Affordances, Task, Transitions
from ...envs.simulators.experience import Experience, Features, FeatureTask
from ..interface import Arrays, Prediction, nest, unnest
from ..planning.advice import Affords, Outlook
from ..planning.iteration import PartialModel
from .preconditions import Preconditions
from .tabular import TabularModel, Tally
from .values import QTable

MAX_STATES = 2**24  # so that a key of two states and an option fits 64 bits


class FeatureCounts:
    """Numbers the states as they turn up. With those ids, the model is the one for tables."""

    def __init__(self, task: FeatureTask, k: float) -> None:
        ids = Task(MAX_STATES, task.num_options, np.zeros((0, 0)), task.discount, task.max_steps)
        self.task, self.preconditions = task, Preconditions(task, k)
        self._model, self._record = TabularModel(ids), Tally(ids, width=3)
        self._ids: dict[Features, int] = {}

    @property
    def states(self) -> np.ndarray:
        """[S, F], in the order of their ids."""
        return np.array(list(self._ids), np.int32).reshape(-1, len(self.task.sizes))

    def update(self, batch: Experience, affordable: np.ndarray) -> None:
        """The record takes every row, and the model the affordable ones."""
        rows = batch.as_transitions(self._number(batch.features), self._number(batch.next_features))
        whole = ~batch.cut
        columns = [np.ones(batch.size), whole, whole & batch.completed.any(axis=1)]
        self._record.add(self._record.pair_key(rows), columns)
        self._learn(rows, affordable & whole & (batch.duration > 0))

    def forget(self, keep: np.ndarray) -> None:
        """Each try so far counts for `keep` [O], above 0, of what it did, so that news weighs more.

        The classifier follows at its next fit, and then owes the options new tries.
        """
        options = self.task.num_options
        self._record.sums *= keep[self._record.keys % options, None]
        self._model.sums *= keep[self._model.outcomes()[0] % options, None]

    def inherit(self, arrays: Arrays) -> None:
        """Takes over another run's counts, loosely. The classifier is for the next fit to find."""
        FeatureCounts.restore(self, arrays | nest("classifier", self.preconditions.save()))
        self._model.loosen()
        self._record.loosen()

    def record(self) -> np.ndarray:
        """[3, S, O]: how often each pair was begun, ran to its end, and completed an intent."""
        table = np.zeros((3, len(self._ids) * self.task.num_options), np.float32)
        table[:, self._record.keys] = self._record.sums.T
        return table.reshape(3, len(self._ids), self.task.num_options)

    def outlook(self, fixed: Affords | None, exploring: bool) -> Outlook:
        """Of a fixed set, or else the learned one, in all states seen."""
        if fixed is None:
            _, tries, completions = self.record()
            return self.preconditions.assess(self.states, tries, completions, exploring)
        return Outlook.of_set(fixed(self.states))

    def predict(self, affordable: np.ndarray) -> Prediction:
        """Of the tried pairs of a mask [S, O]."""
        return self._model.predict(Affordances(np.arange(self.task.num_options), affordable))

    def arrival(self, model: PartialModel, goal: np.ndarray) -> np.ndarray:
        return self._model.arrival(model, goal)

    def effects(self, where: np.ndarray) -> Arrays:
        """Each option's mean `change` [O, F], `duration` and `reward`, over the pairs of a mask."""
        (pair, final, _), states = self._model.outcomes(), self.states
        state, option = np.divmod(pair, self.task.num_options)
        tries, _, duration, reward, _ = self._model.sums.T * where[state, option]
        sums = np.zeros((self.task.num_options, 3 + states.shape[1]))
        change = tries[:, None] * (states[final] - states[state])
        np.add.at(sums, option, np.column_stack([tries, duration, reward, change]))
        means = sums / np.where(sums[:, :1] > 0, sums[:, :1], np.nan)
        return {"duration": means[:, 1], "reward": means[:, 2], "change": means[:, 3:]}

    def _learn(self, rows: Transitions, affordable: np.ndarray) -> None:
        self._model.update(rows, affordable)

    def _number(self, states: np.ndarray) -> np.ndarray:
        ids = self._ids
        numbers = [ids.setdefault(state, len(ids)) for state in map(tuple, states.tolist())]
        if len(ids) > MAX_STATES:
            raise MemoryError(f"Counts hold at most {MAX_STATES:,} states. Use fewer features.")
        return np.array(numbers, int)

    def save(self) -> Arrays:
        parts = nest("model", self._model.save()) | nest("record", self._record.save())
        return {"states": self.states, **parts, **nest("classifier", self.preconditions.save())}

    def restore(self, arrays: Arrays) -> None:
        self._ids = {}
        self._number(arrays["states"])
        self._model.restore(unnest("model", arrays))
        self._record.restore(unnest("record", arrays))
        self.preconditions.restore(unnest("classifier", arrays))


class FeatureValues(FeatureCounts):
    """Q-learning over the same ids. The counts then serve only the classifier and the report."""

    def __init__(self, task: FeatureTask, k: float) -> None:
        super().__init__(task, k)
        self._values = QTable(self._model.task, self._is_affordable)
        self._mask = np.zeros((0, task.num_options), bool)  # of the last plan

    def predict(self, affordable: np.ndarray) -> Prediction:
        self._mask = affordable
        values = self._values.predict(Affordances(np.arange(self.task.num_options), affordable))
        # The same pairs. The policy's patience goes by how often an option changes nothing.
        return values._replace(probability=super().predict(affordable).probability)

    def forget(self, keep: np.ndarray) -> None:
        """The values stay, and their step sizes grow again."""
        super().forget(keep)
        updates = self._values.sums[:, 0]
        kept = updates * keep[self._values.keys % self.task.num_options]
        updates[:] = np.maximum(kept, np.minimum(updates, 1))

    def _learn(self, rows: Transitions, affordable: np.ndarray) -> None:
        super()._learn(rows, affordable)
        self._values.update(rows, affordable)

    def inherit(self, arrays: Arrays) -> None:
        super().inherit(arrays)
        self._values.restore(unnest("values", arrays))
        self._values.loosen()

    def _is_affordable(self, state: np.ndarray, option: np.ndarray) -> np.ndarray:
        """A state that is newer than the plan has values only for what was affordable."""
        affordable, planned = np.ones(len(state), bool), state < len(self._mask)
        affordable[planned] = self._mask[state[planned], option[planned]]
        return affordable

    def save(self) -> Arrays:
        return super().save() | nest("values", self._values.save()) | {"planned": self._mask}

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self._values.restore(unnest("values", arrays))
        self._mask = arrays["planned"]
