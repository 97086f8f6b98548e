"""Fitting counts to a simulator's features, and planning with them for the actors."""

from collections.abc import Callable

import numpy as np

from ...envs.simulators.experience import Experience
from ...models.counts.features import FeatureCounts
from ...models.interface import Arrays, nest
from ...models.planning.advice import AdviceTables, Affords
from ...models.planning.iteration import PartialModel, Plan
from ..advisers import adviser_of
from .guide import Guide

FIRST_FITS = 5  # of the classifier to inherited counts


class CountsFitter:
    def __init__(
        self, counts: FeatureCounts, fixed: Affords | None, plan: Callable[[PartialModel], Plan]
    ) -> None:
        """The model is masked by `fixed`, or by the learned set if that is None."""
        self._counts, self._fixed, self._plan = counts, fixed, plan
        self._guide = Guide(self._advise)
        self._advised: Arrays = {}

    @property
    def set_size(self) -> int:
        return int(np.count_nonzero(self._guide.last()["affordable"]))

    def read(self, arrays: Arrays) -> Experience:
        return Experience.checked(arrays, self._counts.task)

    def update(self, batch: Experience) -> dict[str, float]:
        # By the set that actors were last given, which has not seen these outcomes.
        if self._advised is not (guidance := self._guide.last()):
            self._advised = guidance
            self._adviser = adviser_of(guidance, self._counts.task, self._fixed)
        affordable = self._adviser.affordable(batch.features)[np.arange(batch.size), batch.option]
        self._counts.update(batch, affordable)
        self._guide.count(batch.steps)
        return {"masked_share": 1 - affordable.mean(), "affordance_loss": float(guidance["loss"])}

    def forget(self, keep: np.ndarray) -> None:
        self._counts.forget(keep)

    def guidance(self) -> Arrays:
        return self._guide.current()

    def knowledge(self) -> Arrays:
        return self._counts.save()

    def inherit(self, arrays: Arrays) -> None:
        counts = self._counts
        counts.inherit(arrays)
        for _ in range(FIRST_FITS):
            counts.preconditions.regression.fit(counts.states, *counts.record()[1:])

    def _advise(self) -> Arrays:
        counts, classifier = self._counts, self._counts.preconditions
        states, (begun, tries, completions) = counts.states, counts.record()
        loss = classifier.regression.fit(states, tries, completions)
        classifier.contexts.count(states, tries)
        learned = nest("classifier", classifier.save()) if self._fixed is None else {}
        outlook = counts.outlook(self._fixed, exploring=True)
        prediction = counts.predict(outlook.affordable)
        tables = AdviceTables(prediction, np.arange(len(states)), outlook)
        advice = tables.greedy(self._plan(prediction.model)) | tables.curious(begun)
        return {"states": states, "loss": np.array(loss), **advice, **learned}

    def save(self) -> Arrays:
        return self._counts.save() | self._guide.save()

    def restore(self, arrays: Arrays) -> None:
        self._counts.restore(arrays)
        self._guide.restore(arrays)
