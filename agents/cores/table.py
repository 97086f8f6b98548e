"""Learning values and affordances over the state ids of a table."""

import numpy as np

from ...envs import Affordances, Task, Transitions
from ...envs.simulators.experience import Experience, FeatureTask
from ...models.counts.tabular import PairTally
from ...models.exploration.table import plan_for_episodes
from ...models.interface import Classifier, weights_of
from ...models.sets import learned_set
from ...models.settings import Learning, Planning
from ...models.values.table import TableValues
from ...store.arrays import Arrays, Stateful, flatten
from ..messages import Guidance, Knowledge
from ..metrics import as_columns
from ..plans import TablePlan
from .current_plan import CurrentPlan


class TableCore(Stateful):
    """Trains the classifier on all transitions, and the value learner on the affordable ones.

    Actors that start anywhere need only the set. Those that play episodes get a plan too, and send
    `Experience` whose one feature is the state's id.
    """

    STATE = ("_model", "_classifier", "_tries", "_guide")

    def __init__(
        self,
        task: Task,
        values: TableValues,
        classifier: Classifier | None,
        fixed: Affordances | None,
        learning: Learning,
        episodes: Planning | None,
    ) -> None:
        """The set is `fixed`, or else the classifier's. `episodes` is None if actors play none."""
        self._task, self._model, self._classifier = task, values, classifier
        self._fixed, self._learning = fixed, learning
        self._guide = episodes and CurrentPlan(TablePlan, episodes.replan_growth)
        self._tries = PairTally(task, width=1) if self._guide else None
        self._learned: Affordances | None = None
        self._guidance = Guidance()

    @property
    def affordances(self) -> Affordances:
        """The set to collect and learn with."""
        return self._fixed or self._newest()

    @property
    def set_size(self) -> int:
        return self.affordances.size

    def read(self, arrays: Arrays) -> Transitions | Experience:
        task = self._task
        if not self._guide:
            return Transitions.checked(arrays, task)
        sizes = FeatureTask((task.num_states,), task.num_options, 1, task.discount, task.max_steps)
        return Experience.checked(arrays, sizes)

    def update(self, batch: Transitions | Experience) -> dict[str, float]:
        if isinstance(batch, Experience) and not (batch := self._counted(batch)).size:
            return {}
        # Masked before the classifier sees the outcomes, or the model would get only lucky ones.
        scored, affordable = None, self.affordances.contains(batch.state, batch.option)
        if self._classifier is not None:
            scored = self._classifier.update(batch, np.ones(batch.size, bool))
            self._learned = None
        means = as_columns(classifier=scored, model=self._model.update(batch, affordable))
        return means | {"masked_share": 1 - affordable.mean()}

    def guidance(self) -> Guidance:
        if self._guide:
            plan = self._guide.fresh() or self._guide.replace(self._plan())
            if plan is not self._guidance.plan:
                self._guidance = Guidance(plan, self._guide.version)
        elif self.affordances is not self._guidance.affordances:
            self._guidance = Guidance(affordances=self.affordances)
        return self._guidance

    def knowledge(self) -> Knowledge:
        affordances = self.affordances if self._classifier is None else self._newest()
        model = flatten({"kind": "table", "model": weights_of(self._model)})
        return Knowledge(model, affordances=affordances)

    def inherit(self, arrays: Arrays) -> None:
        """What the other run lacks, such as a classifier, starts afresh."""
        learned = {k: x for k, x in arrays.items() if k.startswith(("model/", "classifier/"))}
        self.restore(self.save() | learned)
        self._model.loosen(self._learning.inherited_tries)
        if isinstance(self._classifier, PairTally):
            self._classifier.loosen(self._learning.inherited_tries)

    def restored(self) -> None:
        self._learned = None

    def _newest(self) -> Affordances:
        assert self._classifier is not None
        if self._learned is None:
            self._learned = learned_set(self._classifier, self._task, self._learning.threshold)
        return self._learned

    def _counted(self, batch: Experience) -> Transitions:
        """Counts the tries of episodes, and returns those that the time limit did not cut short."""
        assert self._guide and self._tries
        rows = batch.as_transitions(batch.features[:, 0], batch.next_features[:, 0])
        self._tries.add(self._tries.pair_key(rows), [np.ones(batch.size)])
        self._guide.count(batch.steps)
        return rows.rows(~batch.cut)

    def _plan(self) -> TablePlan:
        assert self._tries
        affordances = self.affordances
        plan = plan_for_episodes(self._model.solve(affordances), affordances, self._tries)
        return TablePlan(plan, affordances)
