"""From the arrays of a plan, as actors get them and a run stores them, to values in any state."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..envs.simulators.experience import FeatureTask
from ..models.affordances.interface import Affords, FixedSet
from ..models.affordances.regression import Regression
from ..models.counts.own import SeenChances
from ..models.counts.q_function import CountsPlan, CountsQFunction
from ..models.exploration.contexts import ContextBonus
from ..models.factored.q_function import NetworkQFunction
from ..models.planning.q_function import QFunction, SoleOption
from ..models.sets import LEARNED
from ..models.settings import Counting
from ..store.arrays import Arrays, unnest
from .messages import SOLE_OPTION, unpack


def fixed_set(name: str, affords: Callable[[str, np.ndarray], np.ndarray]) -> Affords | None:
    """One of a simulator's sets, from its `affords`; or None for the learned one."""
    return None if name == LEARNED else partial(affords, name)


def q_function_of(plan: Arrays, task: FeatureTask, fixed: Affords | None) -> QFunction:
    """A plan says its `kind`. `fixed` is the affordance set, or None for the plan's own."""
    q_function = _KINDS[str(plan["kind"])](plan, task, fixed)
    return SoleOption(q_function, int(plan[SOLE_OPTION])) if SOLE_OPTION in plan else q_function


def _of_counts(plan: Arrays, task: FeatureTask, fixed: Affords | None) -> QFunction:
    if fixed:
        return CountsQFunction(CountsPlan.of(plan), task.num_options, FixedSet(fixed))
    contexts = None
    if "chance" in plan:
        classifier = SeenChances(plan["states"], plan["chance"], float(plan["threshold"]))
    else:
        classifier = Regression(task, 0.0, Counting())
        classifier.restore(unnest("classifier", plan))
    if for_actors := unnest("contexts", plan):
        contexts = ContextBonus(task, Counting(), 0.0, 0.0)
        contexts.restore(for_actors)
    return CountsQFunction(CountsPlan.of(plan), task.num_options, classifier, contexts)


def _of_table(plan: Arrays, task: FeatureTask, fixed: Affords | None) -> QFunction:
    """A table's one feature is the state's id."""
    affordances, options = unpack(unnest("set", plan)), np.arange(task.num_options)
    return _of_counts(plan, task, lambda states: affordances.contains(states, options))


_KINDS = {"counts": _of_counts, "table": _of_table, "networks": NetworkQFunction}
