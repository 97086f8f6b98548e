"""Fitting a table's model to episodes, and planning with it for the actors."""

from collections.abc import Callable

import numpy as np

from ...envs import Task
from ...envs.simulators.experience import Experience, FeatureTask
from ...models.counts.tabular import Tally
from ...models.interface import Arrays, OptionModel, nest, unnest
from ...models.planning.advice import AdviceTables, Outlook
from ...models.planning.iteration import PartialModel, Plan
from .guide import Guide
from .table import TableFitter


class TableEpisodesFitter:
    """The one feature of its blocks is the state's id. `fitter` does the learning, with `model`."""

    def __init__(
        self,
        task: Task,
        fitter: TableFitter,
        model: OptionModel,
        plan: Callable[[PartialModel], Plan],
    ) -> None:
        self._task, self._fitter, self._model, self._plan = task, fitter, model, plan
        self._tries, self._guide = Tally(task, width=1), Guide(self._advise)

    @property
    def set_size(self) -> int:
        return self._fitter.set_size

    def read(self, arrays: Arrays) -> Experience:
        task = self._task
        sizes = FeatureTask((task.num_states,), task.num_options, 1, task.discount, task.max_steps)
        return Experience.checked(arrays, sizes)

    def update(self, batch: Experience) -> dict[str, float]:
        rows = batch.as_transitions(batch.features[:, 0], batch.next_features[:, 0])
        self._tries.add(self._tries.pair_key(rows), [np.ones(batch.size)])
        self._guide.count(batch.steps)
        return {} if batch.cut.all() else self._fitter.update(rows.rows(~batch.cut))

    def guidance(self) -> Arrays:
        return self._guide.current()

    def knowledge(self) -> Arrays:
        return self._fitter.knowledge()

    def inherit(self, arrays: Arrays) -> None:
        self._fitter.inherit(arrays)

    def _advise(self) -> Arrays:
        """Only for the states in which options were started; in others, the set says enough."""
        state, option = np.divmod(self._tries.keys, self._task.num_options)
        ids, row = np.unique(state, return_inverse=True)
        tries = np.zeros((len(ids), self._task.num_options))
        tries[row, option] = self._tries.sums[:, 0]
        affordances = self._fitter.affordances
        prediction = self._model.predict(affordances)
        affordable = affordances.contains(ids[:, None], np.arange(tries.shape[1]))
        tables = AdviceTables(prediction, ids, Outlook.of_set(affordable))
        advice = tables.greedy(self._plan(prediction.model)) | tables.curious(tries)
        return {"states": ids[:, None], **advice, **nest("set", self._fitter.guidance())}

    def save(self) -> Arrays:
        return self._fitter.save() | nest("tries", self._tries.save()) | self._guide.save()

    def restore(self, arrays: Arrays) -> None:
        self._fitter.restore(arrays)
        self._tries.restore(unnest("tries", arrays))
        self._guide.restore(arrays)
