"""The kinds of plan by which episodes are played, and how each is read from its arrays."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from ..envs import Affordances
from ..envs.simulators.experience import Features, FeatureTask
from ..models.affordances import Affords, FixedSet
from ..models.counts.q_function import CountsPlan, CountsQFunction
from ..models.objects.plan import ObjectsPlan
from ..models.plan import KEPT_STATES, RulesPlan
from ..models.planning.q_function import ActionValues, EpisodePlan, QFunction
from ..models.sets import LEARNED
from ..store.arrays import Arrays, flatten, nest, unnest
from ..store.migrations.plans import FROZEN_KINDS, Verdict, look_up


class TablePlan(NamedTuple):
    """For episodes in a table, whose one feature is the state's id."""

    values: CountsPlan
    affordances: Affordances

    def q_function(self, task: FeatureTask, fixed: Affords | None) -> QFunction:
        options = np.arange(task.num_options)
        affords = FixedSet(lambda ids: self.affordances.contains(ids, options))
        return CountsQFunction(self.values, task.num_options, affords)

    def arrays(self) -> Arrays:
        own = {"kind": np.array("table")} | nest("set", pack(self.affordances))
        return self.values.arrays() | own

    @classmethod
    def of(cls, arrays: Arrays) -> "TablePlan":
        return cls(CountsPlan.of(arrays), unpack(unnest("set", arrays)))


class OneOption(QFunction):
    """Always takes the same option. A plan over discovered options must beat this rival."""

    def __init__(self, option: int, options: int = 0) -> None:
        self._option, is_it = option, np.arange(options) == option
        self._values = ActionValues(
            is_it, 1.0 * is_it, 1.0 * is_it, np.inf + is_it, 0.0 * is_it, True
        )

    def at(self, state: Features) -> ActionValues:
        return self._values

    def q_function(self, task: FeatureTask, fixed: Affords | None) -> QFunction:
        return OneOption(self._option, task.num_options)

    def arrays(self) -> Arrays:
        return flatten({"kind": "one option", "option": self._option})

    @classmethod
    def of(cls, arrays: Arrays) -> "OneOption":
        return cls(int(arrays["option"]))


class FrozenPlan(NamedTuple):
    """The plan of a policy that an earlier release stored. It can only be played."""

    stored: Arrays

    def q_function(self, task: FeatureTask, fixed: Affords | None) -> QFunction:
        return _FrozenQFunction(look_up(self.stored, task, fixed))

    def arrays(self) -> Arrays:
        return self.stored

    @classmethod
    def of(cls, arrays: Arrays) -> "FrozenPlan":
        return cls(arrays)


class _FrozenQFunction(QFunction):
    def __init__(self, verdict: Callable[[Features], Verdict]) -> None:
        self._verdict = lru_cache(KEPT_STATES)(verdict)

    def at(self, state: Features) -> ActionValues:
        return ActionValues(**self._verdict(state)._asdict())


_KINDS = {"rules": RulesPlan, "table": TablePlan, "objects": ObjectsPlan, "one option": OneOption}
_KINDS |= dict.fromkeys(FROZEN_KINDS, FrozenPlan)


def plan_of(arrays: Arrays) -> EpisodePlan:
    """The inverse of a plan's `arrays`, which state its `kind`."""
    return _KINDS[str(arrays["kind"])].of(arrays)


def fixed_set(name: str, affords: Callable[[str, np.ndarray], np.ndarray]) -> Affords | None:
    """One of a simulator's affordance sets, from its `affords`; or None for the learned one."""
    return None if name == LEARNED else partial(affords, name)


def pack(affordances: Affordances) -> Arrays:
    """A table's affordance set, with one bit for each pair."""
    return {"options": affordances.options, "bits": np.packbits(affordances.mask, axis=1)}


def unpack(arrays: Arrays) -> Affordances:
    options = arrays["options"]
    return Affordances(
        options, np.unpackbits(arrays["bits"], axis=1, count=len(options)).view(bool)
    )
