"""The four rooms of Sutton, Precup and Singh (1999), with their eight hallway options."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import label

from ..affordances import Affordances
from ..domain import Domain
from ..inputs import UsageError, unknown
from ..layout import Layout, Mark
from ..tables.dynamics import Dynamics
from ..tables.options import Option, primitive, solved

MAP = (
    "#############",
    "#.....#.....#",
    "#.....#.....#",
    "#.....N.....#",
    "#.....#.....#",
    "#.....#.....#",
    "##W####.....#",
    "#.....###E###",
    "#.....#.....#",
    "#.....#.....#",
    "#.....S.....#",
    "#.....#.....#",
    "#############",
)
ACTIONS = {"up": -len(MAP), "down": len(MAP), "left": -1, "right": 1}  # the change of cell
HALLWAYS = {"north": "N", "east": "E", "south": "S", "west": "W"}
ROOMS = ("northwest", "northeast", "southwest", "southeast")  # a name holds its two hallways
GOALS = {"hallway": 7 * len(MAP) + 9, "room": 9 * len(MAP) + 9}
OPTION_SETS = ("both", "hallways", "primitives")
DISCOUNT = 0.9

_GRID = np.array([list(row) for row in MAP])
_CELLS = np.flatnonzero(_GRID != "#")  # of each state
_LETTERS = _GRID.take(_CELLS)


def four_rooms(
    options: str = "both", goal: str = "hallway", intended_probability: float = 2 / 3
) -> Domain:
    """The four rooms. A move goes as meant with `intended_probability`, and else another way.

    The only reward is 1 for reaching the goal: the east `hallway`, or the `room` cell two below it.
    """
    for kind, name, known in (("options", options, OPTION_SETS), ("goal", goal, GOALS)):
        if name not in list(known):
            raise unknown(f"{kind} of four-rooms:", name, known)
    if not 0.25 < intended_probability <= 1:
        raise UsageError(f"intended_probability must be in (0.25, 1], not {intended_probability}.")
    count, at_goal = len(_CELLS), np.equal(_CELLS, GOALS[goal])
    without_goal = _dynamics(np.zeros(count, bool), intended_probability)
    starts = {} if options == "primitives" else _hallway_options(without_goal)
    if options != "hallways":
        moves = [primitive(name, action, count) for action, name in enumerate(ACTIONS)]
        starts = dict.fromkeys(moves, np.ones(count, bool)) | starts

    initiation = np.stack(list(starts.values()), axis=1)
    is_move = np.array([option.name in ACTIONS for option in starts])
    sets = {"initiation-sets": initiation}
    if options == "both":
        sets |= {"hallways": initiation & ~is_move, "primitives": initiation & is_move}
    intents = {f"in_{name}_hallway": np.equal(_LETTERS, x) for name, x in HALLWAYS.items()}
    return Domain(
        name="four-rooms",
        dynamics=_dynamics(at_goal, intended_probability),
        options=tuple(starts),
        intents=intents | {"at_goal": at_goal},
        actor_starts=np.flatnonzero(~at_goal),
        episode_starts=~at_goal / (count - 1),
        success=at_goal,
        discount=DISCOUNT,
        affordance_sets={name: Affordances.from_mask(mask) for name, mask in sets.items()},
        action_names=tuple(ACTIONS),
        layout=_layout(GOALS[goal]),
    )


def _dynamics(at_goal: np.ndarray, intended: float) -> Dynamics:
    """The table of moves.

    Outcome k of every action is a move in direction k. The agent stays where it is if a wall is in
    the way, or if it is at the goal.
    """
    here = _CELLS[:, None]
    there = here + list(ACTIONS.values())
    there = np.where((_GRID.take(there) == "#") | at_goal[:, None], here, there)
    next_state = np.searchsorted(_CELLS, there).astype(np.int32)[:, None].repeat(4, axis=1)
    probability = np.where(np.eye(4, dtype=bool), intended, (1 - intended) / 3)
    terminal = at_goal[next_state]
    reward = 1.0 * (terminal & ~at_goal[:, None, None])
    return Dynamics(np.tile(probability, (len(here), 1, 1)), next_state, reward, terminal)


def _hallway_options(dynamics: Dynamics) -> dict[Option, np.ndarray]:
    """Each option with its initiation set: its room and that room's other hallway."""
    rooms = np.take(label(_GRID == ".")[0], _CELLS)  # pyright: ignore[reportIndexIssue]
    options = {}
    for number, room in enumerate(ROOMS, start=1):
        inside, doors = rooms == number, [name for name in HALLWAYS if name in room]
        for target, other in (doors, doors[::-1]):
            option = _leave(f"{room}_to_{target}", dynamics, inside, HALLWAYS[target])
            options[option] = inside | np.equal(_LETTERS, HALLWAYS[other])
    return options


def _leave(name: str, dynamics: Dynamics, room: np.ndarray, hallway: str) -> Option:
    """The option that heads for a hallway, and ends on any step that arrives outside the room."""
    target = np.equal(_LETTERS, hallway)
    heading = solved(name, dynamics, lambda s, a, s2: target[s2], DISCOUNT)
    return replace(heading, termination=lambda s, a, s2: ~room[s2])


def _layout(goal: int) -> Layout:
    return Layout(
        rows=len(MAP),
        columns=len(MAP),
        cell=_CELLS.tolist(),
        situation=[0] * len(_CELLS),
        situation_names=["the map"],
        situation_marks=[[]],
        landmarks=[Mark("G", goal)],
        solid=np.flatnonzero(_GRID == "#").tolist(),
        descriptions=dict.fromkeys(ACTIONS, "takes a single step")
        | {
            f"{room}_to_{door}": f"leaves the {room} room by the {door} hallway"
            for room in ROOMS
            for door in HALLWAYS
            if door in room
        },
    )
