"""The newest executed options, kept so that counts can be made again under a new version."""

from collections.abc import Iterator

import numpy as np

from ...envs.simulators.abstraction import Abstraction
from ...envs.simulators.experience import Experience
from ...envs.simulators.rules import MOST_VALUES
from ...store.arrays import Arrays, Stateful
from .settings import Discovering

PARTS = 16  # in which they are handed out. Those of one part have faded alike.


class Tries(Stateful):
    """Each has the step at which it was made, and how far tries had faded by then."""

    STATE = ("_columns", "_faded")

    def __init__(self, most: int = Discovering.kept_tries) -> None:
        self._most = most
        self._columns: Arrays = {}
        self._faded = 0.0  # the log of what the run's first try still counts for

    def add(self, rows: Experience, step: int) -> None:
        new = rows._asdict() | {"step": np.full(rows.size, step)}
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

    def since(self, step: int) -> Experience | None:
        later = self._columns.get("step", np.zeros(0)) >= step
        return self._rows(later) if later.any() else None

    def in_parts(self) -> Iterator[tuple[Experience, float]]:
        """In their order, each part with the share that all so far keep after it."""
        faded = self._columns.get("faded", np.zeros(0))
        parts = [x for x in np.array_split(np.arange(len(faded)), PARTS) if len(x)]
        ages = [*(faded[x].mean() for x in parts), self._faded]
        return zip(map(self._rows, parts), np.exp(np.diff(ages)).tolist(), strict=True)

    def translate(self, old: Abstraction, new: Abstraction) -> None:
        """Drops the retired options' tries. A new feature is taken to have had its usual value,
        which is nearly true, as it is found once it has changed a few times."""
        if not self._columns:
            return
        rules = [x.rule for x in new.intents]
        ids = [0, *(1 + rules.index(x.rule) if x.rule in rules else -1 for x in old.intents)]
        option = np.array(ids, np.int32)[self._columns["option"]]
        columns = {name: x[option >= 0] for name, x in (self._columns | {"option": option}).items()}
        places = {x.rule: place for place, x in enumerate(old.features)}
        for name in ("features", "next_features"):
            known = columns[name]
            columns[name] = np.zeros((len(known), max(len(new.features), 1)), np.int32)
            for place, x in enumerate(new.features):
                usual = x.usual % MOST_VALUES
                columns[name][:, place] = known[:, places[x.rule]] if x.rule in places else usual
        own_intent = columns["option"][:, None] == np.roll(np.arange(len(rules) + 1), -1)
        columns["completed"] = own_intent & columns["completed"].any(axis=1, keepdims=True)
        self._columns = columns

    def _rows(self, index: np.ndarray) -> Experience:
        return Experience(*(self._columns[name][index] for name in Experience._fields))
