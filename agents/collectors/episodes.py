"""Collecting in episodes: an actor gets to a state only by acting, so it needs the plan."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...envs.simulators.experience import Experience
from ...envs.simulators.world import World
from ...models.affordances.interface import Affords
from ...models.format_2 import current_explorer
from ...store.arrays import Arrays, Stateful
from ..explorer import Explorer
from ..q_functions import q_function_of

SEEDS = 2**30, 2**31  # of episodes: apart from the evaluator's, and from those that people type


class EpisodeCollector(Stateful):
    """Plays on from where its last block ended, with the options that its explorer chooses."""

    STATE, MERGED = ("_seed", "_actions"), ("_explorer",)

    def __init__(
        self,
        world: World,
        fixed: Affords | None,
        explorer: Explorer,
        block_size: int,
        rest: Callable[[], None],
    ) -> None:
        """`rest` is called whenever it stops using the world."""
        self._world, self._fixed, self._explorer = world, fixed, explorer
        self._block_size, self._rest = block_size, rest
        self._seed, self._actions = 0, list[Any]()  # of the episode that the last block broke off

    def use(self, guidance: Arrays) -> None:
        self._q_function = q_function_of(guidance, self._world.simulator.task, self._fixed)
        self._version = int(guidance.get("version", 0))

    def collect(self, rng: np.random.Generator) -> Experience:
        """Whole options, until they have taken `block_size` steps."""
        world, explorer, rows, steps = self._world, self._explorer, [], 0
        explorer.begin_block(self._q_function, self._version, rng)
        self._replay()
        while steps < self._block_size:
            if world.over:
                explorer.begin_episode()
                world.reset(int(rng.integers(*SEEDS)))
            row = world.execute(explorer.choose(world.features), rng)
            explorer.note(row.features, row.option, row.next_features, row.duration)
            rows.append(row)
            steps += row.duration
        self._seed, self._actions = world.seed, [] if world.over else world.actions
        self._rest()
        return Experience.of(rows)

    def close(self) -> None:
        self._world.close()

    def _replay(self) -> None:
        """A simulator cannot be saved, but its seed and the actions lead back to where it was."""
        if self._actions and self._actions is not self._world.actions:  # so they were restored
            self._world.replay(self._seed, np.array(self._actions))

    def restore(self, arrays: Arrays) -> None:
        super().restore(current_explorer(arrays, self.save()))
