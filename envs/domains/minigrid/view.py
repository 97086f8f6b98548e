"""MiniGrid's own observation, made several times as fast."""

from functools import cache
from typing import Any

import numpy as np
from minigrid.core.constants import OBJECT_TO_IDX
from minigrid.core.world_object import Wall
from minigrid.minigrid_env import MiniGridEnv

_AHEAD = (1, 0), (0, 1), (-1, 0), (0, -1)
_EMPTY, _OUTSIDE = (OBJECT_TO_IDX["empty"], 0, 0), Wall()


def speed_up(env: Any) -> None:
    """Unless the task has a view of its own."""
    if all(getattr(type(env), x) is getattr(MiniGridEnv, x) for x in ("gen_obs", "gen_obs_grid")):
        env.gen_obs = lambda: {
            "image": _image(env),
            "direction": env.agent_dir,
            "mission": env.mission,
        }


def _image(env: Any) -> np.ndarray:
    """Row by row from the agent's own, for as long as any light gets through."""
    size, cells, width, height = env.agent_view_size, env.grid.grid, env.grid.width, env.grid.height
    half = size // 2
    image, lit = bytearray(3 * size * size), 1 << half
    x, y = map(int, env.agent_pos)
    for ahead, places in enumerate(_rows_in_view(x, y, env.agent_dir, size, width, height)):
        row, clear = [_OUTSIDE if at is None else cells[at] for at in places], 0
        for column, cell in enumerate(row):
            if cell is None or env.see_through_walls or cell.see_behind():
                clear |= 1 << column
        if not ahead:
            row[half] = env.carrying
        visible, lit = _spread(lit, clear, size)
        for column in visible:
            at = 3 * (column * size + size - 1 - ahead)
            image[at : at + 3] = _EMPTY if row[column] is None else row[column].encode()
        if not lit:
            break
    return np.frombuffer(image, np.uint8).reshape(size, size, 3)


@cache
def _rows_in_view(
    x: int, y: int, direction: int, size: int, width: int, height: int
) -> list[list[int | None]]:
    """Where the grid keeps each cell of the view, or None if that lies outside it."""
    dx, dy = _AHEAD[direction]

    def place(ahead: int, right: int) -> int | None:
        i, j = x + ahead * dx - right * dy, y + ahead * dy + right * dx
        return j * width + i if 0 <= i < width and 0 <= j < height else None

    return [[place(ahead, column - size // 2) for column in range(size)] for ahead in range(size)]


@cache
def _spread(lit: int, clear: int, size: int) -> tuple[list[int], int]:
    """Light passes from a clear cell to its neighbours. From a row's cells as bits, this gives
    its visible columns, and the cells of the next row that are lit."""
    onward = 0
    for _ in range(size):
        onward = (lit & clear) << 1 | (lit & clear) | (lit & clear) >> 1
        lit |= onward
    return [column for column in range(size) if lit >> column & 1], onward % (1 << size)
