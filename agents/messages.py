"""What the agents hand each other. They know nothing of how it travels."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ..envs import Affordances
from ..envs.transitions import check_columns
from ..store.arrays import Arrays

LEARNER_NOTES = "learner_notes"  # in a snapshot: what the learner has to tell the user
OPTIONS = "options"  # guidance, snapshots and policies hold learned options' weights under this
SOLE_OPTION = "sole_option"  # in snapshots and policies: it is always taken, whatever the plan
EXPLORED = "explored"  # a column of a `Stamped` block: the tries that the model is not to count
ACHIEVED = "achieved"  # goes with single steps, for the log alone: [episodes, achievements]


class Block(Protocol):
    """Executed options, as a named tuple of arrays with a row for each."""

    @property
    def size(self) -> int: ...

    @property
    def steps(self) -> np.ndarray:
        """The environment steps that each row cost."""
        ...

    def rows(self, index: slice | np.ndarray) -> "Block": ...

    def _asdict(self) -> Arrays: ...


@dataclass(frozen=True)
class Stamped:
    """A block of `Experience`, with the stamp of the features and intents that its actor had."""

    columns: Arrays
    stamp: int

    @classmethod
    def checked(cls, arrays: Arrays) -> "Stamped":
        """Checks all that is read of a block of another version. Raises `MalformedBlock`."""
        expected: dict[str, tuple] = {
            "duration": (np.int32, 0, 2**31),
            "stamp": (np.int64, 0, 2**32),
        }
        expected[EXPLORED] = np.bool_, 0, 1
        columns = dict(arrays)
        check_columns({name: x for name, x in columns.items() if name in expected}, expected)
        return cls(columns, int(columns.pop("stamp")[0]))

    @property
    def size(self) -> int:
        return len(self.steps)

    @property
    def steps(self) -> np.ndarray:
        return self.columns["duration"]

    def rows(self, index: slice | np.ndarray) -> "Stamped":
        return Stamped({name: x[index] for name, x in self.columns.items()}, self.stamp)

    def _asdict(self) -> Arrays:
        return self.columns | {"stamp": np.full(self.size, self.stamp, np.int64)}


class Snapshot(NamedTuple):
    """What the learner knew after `env_steps` environment steps. `knowledge` states its `kind`."""

    env_steps: int
    knowledge: Arrays

    def arrays(self) -> Arrays:
        return {"env_steps": np.array(self.env_steps), **self.knowledge}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Snapshot":
        knowledge = dict(arrays)
        return cls(int(knowledge.pop("env_steps")), knowledge)


def pack(affordances: Affordances) -> Arrays:
    return {"options": affordances.options, "bits": np.packbits(affordances.mask, axis=1)}


def unpack(arrays: Arrays) -> Affordances:
    options = arrays["options"]
    return Affordances(
        options, np.unpackbits(arrays["bits"], axis=1, count=len(options)).view(bool)
    )
