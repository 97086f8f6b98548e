"""From the arrays of a plan, as actors get them and a run stores them, to advice in any state."""

from functools import partial

import numpy as np

from ..envs.simulators.experience import FeatureTask
from ..models.counts.preconditions import Preconditions
from ..models.factored.advice import NetworkAdvice
from ..models.interface import Arrays, unnest
from ..models.planning.advice import Adviser, Affords, Outlook, TabledAdvice
from .messages import unpack


def adviser_of(plan: Arrays, task: FeatureTask, fixed: Affords | None) -> Adviser:
    """`fixed` is the affordance set, unless the plan brings one."""
    if "rarity" in plan:
        return NetworkAdvice(plan, task, fixed)
    if learned := unnest("classifier", plan):
        classifier = Preconditions(task, 0)
        classifier.restore(learned)
        return TabledAdvice(plan, partial(classifier.assess, exploring="novelty" in plan))
    if packed := unnest("set", plan):  # of a table, whose one feature is the state's id
        affordances, options = unpack(packed), np.arange(task.num_options)
        return TabledAdvice(plan, lambda x: Outlook.of_set(affordances.contains(x, options)))
    assert fixed is not None
    return TabledAdvice(plan, lambda states: Outlook.of_set(fixed(states)))
