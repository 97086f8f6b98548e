"""What the agents hand each other. They know nothing of how it travels."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..envs import Affordances
from ..models.interface import Arrays, nest, unnest

Row = Mapping[str, float | str]


class Snapshot(NamedTuple):
    """The learner's model and affordances after `env_steps` environment steps."""

    env_steps: int
    model: Arrays
    affordances: Affordances

    def arrays(self) -> Arrays:
        parts = nest("model", self.model) | nest("affordances", pack(self.affordances))
        return {"env_steps": np.array(self.env_steps), **parts}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Snapshot":
        affordances = unpack(unnest("affordances", arrays))
        return cls(int(arrays["env_steps"]), unnest("model", arrays), affordances)


def pack(affordances: Affordances) -> Arrays:
    return {"options": affordances.options, "bits": np.packbits(affordances.mask, axis=1)}


def unpack(arrays: Arrays) -> Affordances:
    options = arrays["options"]
    return Affordances(
        options, np.unpackbits(arrays["bits"], axis=1, count=len(options)).view(bool)
    )
