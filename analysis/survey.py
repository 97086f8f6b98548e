"""What a run's discovered intents look like, and when they are completed, as the run keeps it."""

from typing import NamedTuple

import numpy as np

from ..models.discovery.abstraction import Abstraction, Discovery
from ..store.arrays import Arrays, nest, unnest
from ..store.rundir import RunDir
from .examples import Example


class Survey(NamedTuple):
    """Of E episodes that `surveying.py` has played with a stored policy."""

    env_steps: int  # of that policy
    names: list[str]  # of I intents
    first: np.ndarray  # [E, I]: the step that first completed each, or infinity
    lengths: np.ndarray  # [E]
    examples: dict[str, Example]

    def arrays(self) -> Arrays:
        arrays = {name: np.array(x) for name, x in self._asdict().items() if name != "examples"}
        for name, example in self.examples.items():
            arrays |= nest(f"example-{self.names.index(name)}", example.arrays())
        return arrays

    @classmethod
    def of(cls, run: RunDir) -> "Survey | None":
        if (arrays := run.survey()) is None:
            return None
        names = arrays["names"].tolist()
        stored = {name: unnest(f"example-{n}", arrays) for n, name in enumerate(names)}
        examples = {name: Example.of(x) for name, x in stored.items() if x}
        return cls(int(arrays["env_steps"]), names, arrays["first"], arrays["lengths"], examples)


def discoveries_of(run: RunDir) -> tuple[Discovery, ...]:
    """Of its last policy."""
    return Abstraction.of(run.policy()).discoveries if run.has_policy() else ()


def intents_among(discoveries: tuple[Discovery, ...]) -> list[Discovery]:
    """Retired ones too. Of one that was found again, only the latest discovery."""
    return list({x.name: x for x in discoveries if not x.rule.is_feature}.values())
