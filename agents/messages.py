"""What the agents hand each other. They know nothing of how it travels."""

from typing import NamedTuple, Protocol

import numpy as np

from ..envs import Affordances
from ..models.interface import Arrays

OPTIONS = "options"  # guidance, snapshots and policies hold learned options' weights under this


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


class Snapshot(NamedTuple):
    """What the learner knew after `env_steps` environment steps."""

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
