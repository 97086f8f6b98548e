"""Fitting a model and a classifier over the state ids of a table."""

from ...envs import Affordances, Task, Transitions
from ...models.counts.tabular import PairTally
from ...models.interface import Arrays, Classifier, OptionModel, nest, unnest, weights_of
from ...models.sets import learned_set
from ..messages import pack
from ..metrics import as_columns


class TableCore:
    def __init__(
        self,
        task: Task,
        model: OptionModel,
        classifier: Classifier | None,
        fixed: Affordances | None,
        threshold: float,
    ) -> None:
        """The loss is masked by `fixed`, or by the classifier's set if that is None."""
        self._task, self._model, self._classifier = task, model, classifier
        self._fixed, self._threshold = fixed, threshold
        self._learned: Affordances | None = None
        self._guidance: Arrays = {}
        self._packed: Affordances | None = None

    @property
    def affordances(self) -> Affordances:
        """The set to collect and learn with."""
        return self._fixed or self._newest()

    @property
    def set_size(self) -> int:
        return self.affordances.size

    def read(self, arrays: Arrays) -> Transitions:
        return Transitions.checked(arrays, self._task)

    def update(self, batch: Transitions) -> dict[str, float]:
        # Masked before the classifier sees the outcomes, or the model would get only lucky ones.
        scored, affordable = None, self.affordances.contains(batch.state, batch.option)
        if self._classifier is not None:
            scored, self._learned = self._classifier.update(batch), None
        means = as_columns(classifier=scored, model=self._model.update(batch, affordable))
        return means | {"masked_share": 1 - affordable.mean()}

    def guidance(self) -> Arrays:
        if self._packed is not self.affordances:
            self._packed, self._guidance = self.affordances, pack(self.affordances)
        return self._guidance

    def knowledge(self) -> Arrays:
        affordances = self.affordances if self._classifier is None else self._newest()
        return nest("model", weights_of(self._model)) | nest("affordances", pack(affordances))

    def inherit(self, arrays: Arrays) -> None:
        """The other run may have had no classifier, or no record beside it."""
        self.restore(self.save() | arrays)
        for part in (self._model, self._classifier):
            if isinstance(part, PairTally):
                part.loosen()

    def _newest(self) -> Affordances:
        assert self._classifier is not None
        self._learned = self._learned or learned_set(self._classifier, self._task, self._threshold)
        return self._learned

    def save(self) -> Arrays:
        classifier = self._classifier.save() if self._classifier else {}
        return nest("model", self._model.save()) | nest("classifier", classifier)

    def restore(self, arrays: Arrays) -> None:
        self._model.restore(unnest("model", arrays))
        if self._classifier is not None:
            self._classifier.restore(unnest("classifier", arrays))
        self._learned = None
