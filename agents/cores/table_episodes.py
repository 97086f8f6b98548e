"""Fitting a table's model to episodes, and planning with it for the actors."""

import numpy as np

from ...envs import Task
from ...envs.simulators.experience import Experience, FeatureTask
from ...models.counts.q_function import CountsPlan, Pairs
from ...models.counts.tabular import PairTally
from ...models.exploration.routes import onward_bonus
from ...models.interface import Arrays, OptionModel, nest, unnest
from ...models.planning.iteration import Planner
from ...models.values.planned import planned_q
from .guide import Guide
from .table import TableCore


class TableEpisodesCore:
    """The one feature of its blocks is the state's id. `core` does the learning, with `model`."""

    def __init__(
        self, task: Task, core: TableCore, model: OptionModel, planner: Planner, growth: float
    ) -> None:
        self._task, self._core, self._model, self._planner = task, core, model, planner
        self._tries, self._guide = PairTally(task, width=1), Guide(self._plan, growth)
        self.knowledge, self.inherit = core.knowledge, core.inherit

    @property
    def set_size(self) -> int:
        return self._core.set_size

    def read(self, arrays: Arrays) -> Experience:
        task = self._task
        sizes = FeatureTask((task.num_states,), task.num_options, 1, task.discount, task.max_steps)
        return Experience.checked(arrays, sizes)

    def update(self, batch: Experience) -> dict[str, float]:
        rows = batch.as_transitions(batch.features[:, 0], batch.next_features[:, 0])
        self._tries.add(self._tries.pair_key(rows), [np.ones(batch.size)])
        self._guide.count(batch.steps)
        return {} if batch.cut.all() else self._core.update(rows.rows(~batch.cut))

    def guidance(self) -> Arrays:
        return self._guide.current()

    def _plan(self) -> Arrays:
        """Only for the states in which options were started; in others, the set says enough."""
        options, affordances = self._task.num_options, self._core.affordances
        state, option = np.divmod(self._tries.keys, options)
        ids, row = np.unique(state, return_inverse=True)
        tries, value, onward = np.zeros((3, len(ids), options))
        tries[row, option] = self._tries.sums[:, 0]
        affordable = affordances.contains(ids[:, None], np.arange(options))
        prediction = self._model.predict(affordances)
        model, here = prediction.model, np.ones(self._task.num_states)
        here[ids] = (affordable / np.sqrt(1 + tries)).max(axis=1)
        known = np.flatnonzero(np.isin(model.state, ids))
        cells = ids.searchsorted(model.state[known]), model.option[known]
        value[:] = np.nan
        if len(known):
            value[cells] = planned_q(model, self._planner.plan(model))[known]
            moves = prediction.probability(known, model.state[known]) < 1 - 1e-9
            onward[cells] = onward_bonus(model, here)[known] * moves
        keys = np.flatnonzero((tries > 0) | ~np.isnan(value))
        pairs = Pairs.unplanned(keys, tries.take(keys), np.zeros(len(keys)))
        pairs = pairs._replace(value=value.take(keys), onward=onward.take(keys))
        plan = CountsPlan(ids[:, None], pairs, model.floor).arrays()
        return plan | {"kind": np.array("table")} | nest("set", self._core.guidance())

    def save(self) -> Arrays:
        own = nest("tries", self._tries.save()) | nest("guide", self._guide.save())
        return self._core.save() | own

    def restore(self, arrays: Arrays) -> None:
        self._core.restore(arrays)
        self._tries.restore(unnest("tries", arrays))
        if guide := unnest("guide", arrays):
            self._guide.restore(guide)
