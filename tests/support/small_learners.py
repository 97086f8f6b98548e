"""Learners with the usual settings, for tests that feed them rows by hand."""

from tapm.models.counts.learner import CountsLearner
from tapm.models.planning.iteration import ValueIteration
from tapm.models.settings import Counting, Learning
from tapm.models.totals import Totals
from tapm.models.values.planned import PlannedValues


def counts_learner(task, **learning):
    values, learning = (
        PlannedValues(ValueIteration(1e-9, 1000)),
        Learning(threshold=0.1, **learning),
    )
    return CountsLearner(task, learning, Counting(), values, Totals(task), exploration=0.1)
