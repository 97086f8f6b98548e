"""The actor: collects blocks of transitions, as the learner's newest guidance says."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..models.interface import Arrays, Learnable
from .messages import Block, Prioritised


@dataclass(frozen=True)
class Acting:
    starts: str
    block_size: int  # options executed for each block; in episodes, steps
    exploration: float  # the share of options that lies outside the affordance set
    sampling: str
    intra_option: bool

    @property
    def in_episodes(self) -> bool:
        return self.starts == "episodes"

    @property
    def least_tried(self) -> bool:
        return self.sampling == "least-tried"


class Collector(Learnable, Protocol):
    def use(self, guidance: Arrays) -> None:
        """Takes up what the learner has published."""
        ...

    def collect(self, rng: np.random.Generator) -> Block: ...

    def close(self) -> None: ...


class Actor:
    def __init__(self, collector: Collector, stream: tuple[int, ...]) -> None:
        self._collector, self._stream, self._blocks = collector, stream, 0
        self._guidance: Arrays | None = None

    def use(self, guidance: Arrays) -> None:
        if guidance is not self._guidance:
            self._guidance = guidance
            self._collector.use(guidance)

    def collect(self) -> Block:
        """The next block. Its randomness follows from the stream and the block's number alone."""
        rng = np.random.default_rng([*self._stream, self._blocks])
        self._blocks += 1
        return self._collector.collect(rng)

    def stretches(self) -> list[Prioritised]:
        """The single steps of the last block, where options are learned from them."""
        return getattr(self._collector, "stretches", list)()

    def close(self) -> None:
        self._collector.close()

    def skip(self, blocks: int) -> None:
        """Moves on in the random stream, past what an earlier actor may have used."""
        self._blocks += blocks

    def save(self) -> Arrays:
        return {"blocks": np.array(self._blocks), **self._collector.save()}

    def restore(self, arrays: Arrays) -> None:
        self._blocks = int(arrays["blocks"])
        self._collector.restore(arrays)
