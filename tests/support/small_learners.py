"""Learners with the usual settings, for tests that feed them rows by hand."""

import numpy as np

from tapm.envs.simulators.experience import FIRST, NOT_YET, Experience, FeatureTask
from tapm.models.learner import ModelLearner
from tapm.models.planning.iteration import ValueIteration
from tapm.models.rules.history import Sample
from tapm.models.rules.language import Term
from tapm.models.rules.learner import RuleLearner
from tapm.models.settings import Learning, Planning
from tapm.models.totals import Totals
from tapm.models.values.planned import PlannedValues


def model_learner(task, model="tabular", **learning):
    terms = [Term(f"f{index}", size) for index, size in enumerate(task.sizes)]
    parts = RuleLearner(task, terms, ()), PlannedValues(ValueIteration(1e-9, 1000)), Totals(task)
    settings = Learning(model=model, threshold=0.1, **learning), Planning(planner="value-iteration")
    return ModelLearner(task, *parts, *settings, exploration=0.1)


def one_try(before, option, after, reward=0.0, completed=None, ends=False, recall=None):
    """A row of one step. Unless it is told otherwise, a change completes the only intent."""
    completed = [tuple(before) != tuple(after)] if completed is None else completed
    recall = [FIRST if x else NOT_YET for x in completed] if recall is None else recall
    return before, option, 1, reward, reward, after, ends, False, False, completed, recall


def sample_of(rows, step=0):
    count = len(rows)
    return Sample(Experience.of(rows), np.ones(count), np.ones(count, bool), np.full(count, step))


def rule_learner(terms, sample, options=1, intents=()):
    """One that has learned from these tries. It may remember the `intents` that are named."""
    sizes, count = tuple(x.size for x in terms), sample.rows.completed.shape[1]
    learner = RuleLearner(FeatureTask(sizes, options, count, 0.99, 100), terms, intents)
    learner.add(sample)
    learner.fit(growth=0)
    return learner
