"""The newest executed options, kept so that counts can be made again under a new version."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...envs.simulators.experience import Experience
from ...store.arrays import Arrays, Stateful
from .abstraction import Abstraction, Finding
from .rules import MOST_VALUES
from .settings import Discovering

PARTS = 16  # in which they are handed out. Those of one part have faded alike.


class GivenParts(NamedTuple):
    """The features and options that a domain has before any are found. They come first."""

    features: int = 0
    is_learned: tuple[bool, ...] = (True,)  # for each option
    names: tuple[str, ...] = ()  # of its options and intents, which no finding may take
    pursued: tuple[str, ...] = ()  # the intent of each head that it has in the options' network


class KeptTries(Stateful):
    """The newest tries, each with the step at which it was made and how far tries had faded."""

    STATE = ("_columns", "_faded")

    def __init__(self, most: int = Discovering.kept_tries, given: GivenParts | None = None) -> None:
        self._most, self.given = most, given or GivenParts()
        self._columns: Arrays = {}
        self._faded = 0.0  # the log of what the run's first try still counts for

    def add(self, rows: Experience, step: int, explored: np.ndarray | bool = False) -> None:
        """The tries that have `explored` tell of the world, but no model is to be made of them."""
        new = rows._asdict() | {"step": np.full(rows.size, step)}
        new["explored"] = np.full(rows.size, explored)
        new["faded"] = np.full(rows.size, self._faded)
        self._columns = {
            name: np.concatenate([self._columns.get(name, x[:0]), x])[-self._most :]
            for name, x in new.items()
        }

    def forget(self, keep: float) -> None:
        self._faded += float(np.log(keep))

    def loosen(self, keep: float) -> None:
        """For a new run, in whose world they may not hold."""
        self.forget(keep)
        if self._columns:
            self._columns["step"][:] = -1

    @property
    def blocks(self) -> np.ndarray:
        """[N]: the same number for the tries that came together."""
        return self._columns["step"]

    def since(self, step: int) -> Experience | None:
        later = self._columns.get("step", np.zeros(0)) >= step
        return self._rows(later) if later.any() else None

    def in_parts(self) -> Iterator[tuple[Experience, float]]:
        """Those for the model in their order, each part with the share that all keep after it."""
        faded = self._columns.get("faded", np.zeros(0))
        counted = np.flatnonzero(~self._columns.get("explored", np.zeros(0, bool)))
        parts = [x for x in np.array_split(counted, PARTS) if len(x)]
        ages = [*(faded[x].mean() for x in parts), self._faded]
        return zip(map(self._rows, parts), np.exp(np.diff(ages)).tolist(), strict=True)

    def translate(self, old: Abstraction, new: Abstraction) -> None:
        """Drops the retired options' tries. A new feature is taken to have had its usual value,
        which is nearly true, as it is found once it has changed a few times."""
        if not self._columns:
            return
        first = len(self.given.is_learned)
        ids = {x.rule: option for option, x in enumerate(new.intents, first)}
        renamed = np.array([*range(first), *(ids.get(x.rule, -1) for x in old.intents)], np.int32)
        option = renamed[self._columns["option"]]
        columns = {name: x[option >= 0] for name, x in (self._columns | {"option": option}).items()}
        for name in ("features", "next_features"):
            given, found = np.split(columns[name], [self.given.features], axis=1)
            features = np.hstack([given, _carried_over(found, old.features, new.features)])
            columns[name] = features if features.shape[1] else np.zeros_like(found[:, :1])
        found, given = np.split(columns["completed"], [len(old.intents)], axis=1)
        columns["completed"] = np.hstack([_carried_over(found, old.intents, new.intents), given])
        self._columns = columns

    def _rows(self, index: np.ndarray) -> Experience:
        return Experience(*(self._columns[name][index] for name in Experience._fields))


def _carried_over(columns: np.ndarray, old: list[Finding], new: list[Finding]) -> np.ndarray:
    """[N, new] from [N, old]. A new feature has its usual value, and a new intent is not met."""
    known = {x.rule: columns[:, place] for place, x in enumerate(old)}
    table = np.zeros((len(columns), len(new)), columns.dtype)
    for place, x in enumerate(new):
        table[:, place] = known.get(x.rule, x.usual % MOST_VALUES if x.rule.is_feature else False)
    return table
