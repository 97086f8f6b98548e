"""Action values from a plan over counts: numbers for tried pairs, and estimates for the others."""

from typing import NamedTuple

import numpy as np

from ...envs.simulators.experience import Features, FeatureTask
from ...store.arrays import Arrays, flatten, unnest
from ..affordances.interface import AffordanceModel, Affords, FixedSet
from ..affordances.regression import Regression
from ..exploration.contexts import ContextBonus
from ..planning.q_function import ActionValues
from .own import SeenChances
from .sparse import Numbering, cells_of, chunks

KEPT_NUMBERS = 2**17  # options of the states whose values are remembered


class Pairs(NamedTuple):
    """What a plan says of the N tried pairs. From `value` on it is as in `ActionValues`."""

    key: np.ndarray  # state · O + option, sorted
    tries: np.ndarray
    completions: np.ndarray
    recovered: np.ndarray  # pruned, but seen to pay
    value: np.ndarray  # NaN if it has none
    patience: np.ndarray
    stuck: np.ndarray
    onward: np.ndarray

    @classmethod
    def unplanned(cls, key: np.ndarray, tries: np.ndarray, completions: np.ndarray) -> "Pairs":
        blanks = (np.full(len(key), blank) for blank in _BLANKS[2:])
        return cls(key, tries, completions, *blanks)

    def at(self, keys: np.ndarray) -> "Pairs":
        """The pairs of these keys, in their order. Those that were not tried are blank."""
        places, (tried, _) = cells_of(self.key, keys, 1)
        found = Pairs.unplanned(keys, np.zeros(len(keys)), np.zeros(len(keys)))
        for ours, theirs in zip(self[1:], found[1:], strict=True):
            theirs[tried] = ours[places]
        return found


_BLANKS = 0.0, 0.0, False, np.nan, np.inf, 0.0, 0.0  # of `Pairs` after the key, for untried pairs
_BLANK_CELL = np.reshape(_BLANKS, (-1, 1, 1))


class CountsPlan(NamedTuple):
    """Values for the tried pairs, and what it takes to judge the others.

    Attributes:
        states: [S, F], by id.
        pairs: The tried pairs.
        floor: The value of an affordable pair that has none of its own.
        classifier: The saved `Regression`, unless the affordance set is fixed.
        contexts: The saved `ContextBonus`, in a plan for actors with a learned set.
        chance: [S, O], by a user's own classifier, which overrules the regression.
        threshold: The chance above which that makes a pair affordable.
    """

    states: np.ndarray
    pairs: Pairs
    floor: float
    classifier: Arrays | None = None
    contexts: Arrays | None = None
    chance: np.ndarray | None = None
    threshold: float | None = None

    def q_function(self, task: FeatureTask, fixed: Affords | None) -> "CountsQFunction":
        if fixed:
            return CountsQFunction(self, task.num_options, FixedSet(fixed))
        if self.chance is not None and self.threshold is not None:
            affordances = SeenChances(self.states, self.chance, self.threshold)
        else:
            assert self.classifier
            affordances = Regression.of(task, self.classifier)
        contexts = ContextBonus.of(task, self.contexts) if self.contexts else None
        return CountsQFunction(self, task.num_options, affordances, contexts)

    def arrays(self) -> Arrays:
        return flatten({"kind": "counts", **self._asdict()})

    @classmethod
    def of(cls, arrays: Arrays) -> "CountsPlan":
        return cls(
            states=arrays["states"],
            pairs=Pairs(**unnest("pairs", arrays)),
            floor=float(arrays["floor"]),
            classifier=unnest("classifier", arrays),
            contexts=unnest("contexts", arrays),
            chance=arrays.get("chance"),
            threshold=float(arrays["threshold"]) if "threshold" in arrays else None,
        )


class SetSurvey(NamedTuple):
    """What the affordance set and the bonus come to over all of a plan's states."""

    affordable: np.ndarray  # [N], of the tried pairs
    set_size: int
    best_bonus: np.ndarray  # [S]


class CountsQFunction:
    """It lays out states × options only for a few states at a time."""

    def __init__(
        self,
        plan: CountsPlan,
        options: int,
        affordances: AffordanceModel,
        contexts: ContextBonus | None = None,
        ids: Numbering | None = None,
    ) -> None:
        """Without `contexts`, the bonus goes by each affordable pair's own tries.

        `ids` is the numbering that the plan's states came from, which saves building it again.
        """
        self._plan, self._options = plan, options
        self._affordances, self._contexts = affordances, contexts
        self._ids = ids or Numbering.of(plan.states)
        self._looked_up: dict[Features, ActionValues] = {}

    def at(self, features: Features) -> ActionValues:
        if (values := self._looked_up.get(features)) is None:
            if len(self._looked_up) * self._options >= KEPT_NUMBERS:
                self._looked_up.clear()
            values = self._looked_up[features] = self._look_up(np.array([features]))
        return values

    def affordable(self, states: np.ndarray) -> np.ndarray:
        tries, completions, recovered = self._columns(self._ids.find(states), 3)
        return self._affordances.estimate(states, tries, completions)[0] | (recovered > 0)

    def survey(self) -> SetSurvey:
        states, keys, size = self._plan.states, self._plan.pairs.key, 0
        tried, best_bonus = np.zeros(len(keys), bool), np.zeros(len(states))
        width = self._contexts.width if self._contexts else states.shape[1]
        for ids in chunks(len(states), width * self._options):
            affordable, _, bonus = self._estimate(states[ids], *self._columns(ids, 2))
            places, cells = cells_of(keys, ids, self._options)
            tried[places], best_bonus[ids] = affordable[cells], bonus.max(axis=1)
            size += int(np.count_nonzero(affordable))
        return SetSurvey(tried, size, best_bonus)

    def _look_up(self, state: np.ndarray) -> ActionValues:
        columns = self._columns(self._ids.find(state), len(_BLANKS))
        affordable, chance, bonus = (x[0] for x in self._estimate(state, *columns[:2]))
        recovered, value, patience, stuck, onward = columns[2:, 0]
        affordable, floor = affordable | (recovered > 0), self._plan.floor
        value = np.where(np.isnan(value), np.where(affordable, floor, -np.inf), value)
        informed = bool(value[affordable].max(initial=floor) > floor * (1 - 1e-6))
        return ActionValues(affordable, value, chance, patience, stuck, bonus, onward, informed)

    def _estimate(
        self, states: np.ndarray, tries: np.ndarray, completions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        affordable, chance = self._affordances.estimate(states, tries, completions)
        if self._contexts:
            return affordable, chance, self._contexts.bonus(states, tries, affordable, chance)
        return affordable, chance, affordable / np.sqrt(1 + tries)

    def _columns(self, ids: np.ndarray, count: int) -> np.ndarray:
        """The first `count` fields of `Pairs` after the key, as floats [count, len(ids), O]."""
        places, cells = cells_of(self._plan.pairs.key, ids, self._options)
        tables = _BLANK_CELL[:count].repeat(len(ids), axis=1).repeat(self._options, axis=2)
        tables[(slice(None), *cells)] = [x[places] for x in self._plan.pairs[1 : 1 + count]]
        return tables
