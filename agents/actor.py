"""The actor: collects blocks of transitions, as the learner's newest guidance says."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..models.interface import Learnable
from ..store.arrays import Stateful
from ..store.settings import FRACTION, NOT_NEGATIVE, code, count, one_of, setting, switch
from .explorer import BONUS
from .messages import Block, Guidance, SingleSteps


@dataclass(frozen=True)
class Acting:
    """Acting"""

    # fmt: off
    starts: str = setting(None, one_of("anywhere", "episodes"), "WHERE",
        "anywhere (a table's default), or only where episodes lead")
    block_size: int = setting(None, count(1, 1_000_000), "N",
        "options, or in episodes steps, in each of an actor's blocks (default: follows the budget)")
    exploration: float = setting(None, FRACTION, "X",
        "the share of options tried outside a learned set (default: 0.2; 0 if linear; in "
        "episodes 0.1)")
    explorer: str = setting(BONUS, code, "NAME", "what chooses in episodes: bonus or FILE.py:CLASS")
    sampling: str = setting(None, one_of("uniform", "least-tried"), "HOW",
        "uniform or least-tried (default: least-tried if tabular)")
    intra_option: bool = setting(None, switch, "",
        "learn from every state that an option passes through (default: if tabular)")
    write_tries: bool = setting(False, switch, "",
        "write each try in a simulator to tries.csv or tries.jsonl, as --env log:FILE reads them")
    pruned_draws: int = setting(16, count(1, 1000), "N",
        "pruned pairs that are drawn for each one explored, of which the least tried is taken")
    trial_share: float = setting(3.0, NOT_NEGATIVE, "X",
        "the most tries of pruned pairs where a plan must choose, as a multiple of --exploration")
    # fmt: on

    @property
    def in_episodes(self) -> bool:
        return self.starts == "episodes"

    @property
    def least_tried(self) -> bool:
        return self.sampling == "least-tried"


class Collector(Learnable, Protocol):
    """Tries options in the environment, and gathers what came of them into blocks."""

    def use(self, guidance: Guidance) -> None:
        """Takes up what the learner has published."""
        ...

    def collect(self, rng: np.random.Generator) -> Block: ...

    def single_steps(self) -> SingleSteps | None:
        """The single steps of the last block. There are none unless options are learned."""
        ...

    def close(self) -> None: ...


class Actor(Stateful):
    """Has a collector gather blocks, each with a random generator of its own."""

    STATE, MERGED = ("_blocks",), ("_collector",)

    def __init__(self, collector: Collector, stream: tuple[int, ...]) -> None:
        self._collector, self._stream, self._blocks = collector, stream, 0
        self._guidance: Guidance | None = None

    def use(self, guidance: Guidance) -> None:
        if guidance is not self._guidance:
            self._guidance = guidance
            self._collector.use(guidance)

    def collect(self) -> Block:
        """The next block. Its randomness follows from the stream and the block's number alone."""
        rng = np.random.default_rng([*self._stream, self._blocks])
        self._blocks += 1
        return self._collector.collect(rng)

    def single_steps(self) -> SingleSteps | None:
        """The single steps of the last block, where options are learned from them."""
        return self._collector.single_steps()

    def close(self) -> None:
        self._collector.close()

    def skip(self, blocks: int) -> None:
        """Moves on in the random stream, past what an earlier actor may have used."""
        self._blocks += blocks
