"""MiniGrid's tasks as domains. They share one set of intents, each with a learned option.

The tasks' own observation is also computed here, several times as fast as MiniGrid does it.
"""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from difflib import get_close_matches
from functools import cache, partial
from typing import Any

import gymnasium
import numpy as np
from minigrid.core.constants import OBJECT_TO_IDX
from minigrid.core.world_object import Wall
from minigrid.minigrid_env import MiniGridEnv

from ...affordances import Intent
from ...inputs import UsageError
from ...simulators.custom import from_simulator
from ...simulators.simulator import Named, Simulator
from ...simulators.skills import Learned
from ...tables.gym import make_env
from .memory import is_understood
from .senses import KEY, NOTHING, OPENED_BOX, OPENED_DOOR, REWARDED, SIZES, UNLOCKED, Remembering

SAMPLED_MISSIONS = 10

_AHEAD = (1, 0), (0, 1), (-1, 0), (0, -1)
_EMPTY_CELL, _OUTSIDE = (OBJECT_TO_IDX["empty"], 0, 0), Wall()


def _drops(before: Named, after: Named) -> bool:
    return before["carrying"] != NOTHING == after["carrying"]


def _finds(before: Named, option: str, after: Named) -> bool:
    """Whether the agent has found a kind of thing of which it knew none.

    What the agent itself puts down does not count.
    """
    kinds = "target", "key", "box", "closed_door", "lock"
    return not _drops(before, after) and any(after[kind] and not before[kind] for kind in kinds)


def _takes_key(before: Named, option: str, after: Named) -> bool:
    return before["carrying"] != KEY == after["carrying"]


def _clears_door(before: Named, option: str, after: Named) -> bool:
    return after["obstacles"] < before["obstacles"]


def _puts_away(before: Named, option: str, after: Named) -> bool:
    return _drops(before, after) and after["obstacles"] <= before["obstacles"]


def _event(event: int) -> Intent:
    return Intent(lambda before, option, after: after["event"] == event)


INTENTS = {
    "find": Intent(_finds),
    "take_key": Intent(_takes_key),
    "clear_door": Intent(_clears_door),
    "put_away": Intent(_puts_away),
    "unlock": _event(UNLOCKED),
    "open_door": _event(OPENED_DOOR),
    "open_box": _event(OPENED_BOX),
    "finish": _event(REWARDED),
}


def minigrid_domain(env_id: str, arguments: Mapping[str, Any]) -> Simulator:
    specs = gymnasium.registry.items()
    if ":" not in env_id and env_id not in gymnasium.registry:
        tasks = [name for name, spec in specs if str(spec.entry_point).startswith("minigrid")]
        close = get_close_matches(env_id, tasks, n=1) or ["MiniGrid-DoorKey-8x8-v0"]
        raise UsageError(f"MiniGrid has no task {env_id!r}. Did you mean {close[0]!r}?")
    make = partial(_make, env_id, arguments)
    with closing(make()) as env:
        env.reset(seed=0)  # some tasks settle their time limit only then
        limit = env.get_wrapper_attr("max_steps")
        notes = _notes_on_missions(env)
        by_mission = not getattr(env.unwrapped, "fixed_max_steps", True)  # as in BabyAI
    simulator = from_simulator(
        make,
        name=f"minigrid:{env_id}",
        features=lambda observation, info: info["features"],
        sizes=SIZES,
        options={name: Learned(name) for name in INTENTS},
        intents=INTENTS,
        success=lambda features: features["event"] == REWARDED,
        max_steps=None if by_mission else limit,
    )
    usual = {"default_steps": 100_000, "defaults": {"block_size": 120}}
    return replace(simulator, **usual, default_cap=limit, notes=notes)


def _notes_on_missions(env: gymnasium.Env) -> tuple[str, ...]:
    for seed in range(SAMPLED_MISSIONS):
        env.reset(seed=seed)
        if not is_understood(mission := env.get_wrapper_attr("mission")):
            return (
                f"The mission {mission!r} is not understood. The features know one target, a goal "
                "square or a thing named by kind and colour, so the agent cannot see all that is "
                "asked. For such tasks, write features of your own with from_simulator.",
            )
    return ()


def _make(env_id: str, arguments: Mapping[str, Any]) -> gymnasium.Env:
    env = make_env(env_id, disable_env_checker=True, **arguments)
    if not isinstance(env.unwrapped, MiniGridEnv):
        raise UsageError(f"{env_id} is no task of MiniGrid. Write gym:{env_id}.")
    speed_up(env.unwrapped)
    return Remembering(env)


def speed_up(env: Any) -> None:
    """Gives the environment our faster observation, unless its task defines its own view."""
    if all(getattr(type(env), x) is getattr(MiniGridEnv, x) for x in ("gen_obs", "gen_obs_grid")):
        env.gen_obs = lambda: {
            "image": _image(env),
            "direction": env.agent_dir,
            "mission": env.mission,
        }


def _image(env: Any) -> np.ndarray:
    """The agent's view, built row by row from the agent's own, while any light gets through."""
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
            image[at : at + 3] = _EMPTY_CELL if row[column] is None else row[column].encode()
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
    """Spreads light along one row of the view, where it passes from a clear cell to its neighbours.

    `lit` and `clear` have a bit for each cell of the row. The result is the row's visible columns,
    and the bits of the next row's cells that are lit.
    """
    onward = 0
    for _ in range(size):
        onward = (lit & clear) << 1 | (lit & clear) | (lit & clear) >> 1
        lit |= onward
    return [column for column in range(size) if lit >> column & 1], onward % (1 << size)
