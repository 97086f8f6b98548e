"""Crafter's own classes, made repeatable and quicker. The same seed and actions give the same game.

Most of a stock step goes into the picture, and much of the rest into a NumPy call for each of the
world's creatures. These subclasses leave out the first, and do the second for all at once.
"""

from typing import Any

import crafter
import numpy as np
from crafter import engine

_ACTIVE = 18  # Crafter moves only what is nearer than this once the player has taken its step


class Simulator(crafter.Env):
    _player: Any
    _world: Any

    def __init__(self, length: int) -> None:
        super().__init__(length=length, seed=0)
        stock, kinds = self._world, self._sem_view._obj_ids
        self._world = _World(stock.area, list(stock._mat_ids)[1:], stock._chunk_size)
        self._local_view._world = self._world
        self._sem_view = _SemanticView(self._world, list(kinds))

    def start(self, seed: int) -> None:
        """Begins the first episode of `crafter.Env(seed=seed)`."""
        self._seed, self._episode = seed, 0
        self.reset()

    def _obs(self) -> Any:
        return None

    def _balance_chunk(self, chunk: Any, objs: Any) -> None:
        """Crafter picks a creature to remove from a set, whose order differs from run to run."""
        super()._balance_chunk(chunk, sorted(objs, key=lambda creature: creature.pos.tolist()))


class _World(engine.World):
    _objects: Any

    @property
    def objects(self) -> list[Any]:
        """In Crafter's order, but only those near enough to be moved or drawn."""
        cells = np.flatnonzero(self._obj_map != 0)
        (x, y), (u, v) = np.divmod(cells, self.area[1]), self._objects[1].pos
        near = cells[abs(x - u) + abs(y - v) <= _ACTIVE]
        return [self._objects[index] for index in sorted(self._obj_map.take(near).tolist())]

    def __getitem__(self, pos: Any) -> Any:
        return super().__getitem__(pos.tolist() if isinstance(pos, np.ndarray) else pos)

    def chunk_key(self, pos: Any) -> Any:
        return super().chunk_key(pos.tolist())


class _SemanticView(engine.SemanticView):
    def __call__(self) -> np.ndarray:
        world = self._world
        canvas, cells = world._mat_map.copy(), np.flatnonzero(world._obj_map != 0)
        indices = world._obj_map.take(cells).tolist()
        canvas.put(cells, [self._obj_ids[type(world._objects[index])] for index in indices])
        return canvas
