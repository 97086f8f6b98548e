"""Action values from a plan over counts: numbers for tried pairs, and estimates for the others."""

from typing import NamedTuple

import numpy as np

from ...envs.simulators.experience import Features
from ...store.arrays import Arrays, flatten, unnest
from ..affordances import Appraiser
from ..exploration.recent import RecentTries
from ..planning.q_function import ActionValues, Curiosity, QFunction
from .sparse import Numbering, cells_of, chunks

FADING = 0.9  # what is left of the bonus further along a route, each time that it is taken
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
    """The values that value iteration or Q-learning has found for a table of pairs.

    Attributes:
        states: [S, T], by id.
        pairs: Those that were tried, or that rules speak of.
        floor: The value of an affordable pair that has none of its own.
    """

    states: np.ndarray
    pairs: Pairs
    floor: float

    def arrays(self) -> Arrays:
        return flatten(self._asdict())

    @classmethod
    def of(cls, arrays: Arrays) -> "CountsPlan":
        return cls(arrays["states"], Pairs(**unnest("pairs", arrays)), float(arrays["floor"]))


class SetSurvey(NamedTuple):
    """What the affordance set and the bonus come to over all of a plan's states."""

    affordable: np.ndarray  # [N], of the tried pairs
    set_size: int
    best_bonus: np.ndarray  # [S]


class CountsQFunction(QFunction):
    """Looks values up in a table. It lays out states × options only for a few states at a time."""

    def __init__(
        self, plan: CountsPlan, options: int, appraise: Appraiser, ids: Numbering | None = None
    ) -> None:
        """`ids` is the numbering that the plan's states came from, which saves building it
        again."""
        self._plan, self._options, self._appraise = plan, options, appraise
        self._ids = ids or Numbering.of(plan.states)
        self._looked_up: dict[Features, tuple[ActionValues, Curiosity]] = {}

    def at(self, state: Features) -> ActionValues:
        return self._both(state)[0]

    def curiosity(self, state: Features, recent: RecentTries, least: float) -> Curiosity:
        affordable, bonus, onward = self._both(state)[1]
        bonus, onward = bonus.copy(), onward.copy()
        for option, times in recent.at(state).items():
            bonus[option] /= 1 + times
            onward[option] *= FADING**times
        return Curiosity(affordable, bonus, onward)

    def knows(self, state: Features) -> bool:
        """Whether the table has a value for any pair of the state."""
        return not np.isnan(self._columns(self._ids.find(np.array([state])), 4)[3]).all()

    def survey(self) -> SetSurvey:
        states, keys, size = self._plan.states, self._plan.pairs.key, 0
        tried, best_bonus = np.zeros(len(keys), bool), np.zeros(len(states))
        for ids in chunks(len(states), 64 * self._options):
            affordable, _, bonus = self._appraise(states[ids], *self._columns(ids, 2))
            places, cells = cells_of(keys, ids, self._options)
            tried[places], best_bonus[ids] = affordable[cells], bonus.max(axis=1)
            size += int(np.count_nonzero(affordable))
        return SetSurvey(tried, size, best_bonus)

    def _both(self, state: Features) -> tuple[ActionValues, Curiosity]:
        if (found := self._looked_up.get(state)) is None:
            if len(self._looked_up) * self._options >= KEPT_NUMBERS:
                self._looked_up.clear()
            found = self._looked_up[state] = self._look_up(np.array([state]))
        return found

    def _look_up(self, state: np.ndarray) -> tuple[ActionValues, Curiosity]:
        columns = self._columns(self._ids.find(state), len(_BLANKS))
        affordable, chance, bonus = (x[0] for x in self._appraise(state, *columns[:2]))
        recovered, value, patience, stuck, onward = columns[2:, 0]
        affordable, floor = affordable | (recovered > 0), self._plan.floor
        value = np.where(np.isnan(value), np.where(affordable, floor, -np.inf), value)
        informed = bool(value[affordable].max(initial=floor) > floor * (1 - 1e-6))
        values = ActionValues(affordable, value, chance, patience, stuck, informed)
        return values, Curiosity(affordable, bonus, onward)

    def _columns(self, ids: np.ndarray, count: int) -> np.ndarray:
        """The first `count` fields of `Pairs` after the key, as floats [count, len(ids), O]."""
        places, cells = cells_of(self._plan.pairs.key, ids, self._options)
        tables = _BLANK_CELL[:count].repeat(len(ids), axis=1).repeat(self._options, axis=2)
        tables[(slice(None), *cells)] = [x[places] for x in self._plan.pairs[1 : 1 + count]]
        return tables
