"""The Taxi domains of Section 5, and their maps: Gymnasium's, a larger one, or one from a file."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array, csgraph

from ..affordances import Affordances
from ..domain import Domain
from ..inputs import UsageError, read_text
from ..layout import Layout, Mark
from ..tables.dynamics import Dynamics
from ..tables.gym import make_env, read_dynamics
from ..tables.options import Termination, solved

LANDMARKS = "RGYB"
MAX_SIDE = 100

ACTIONS = ("south", "north", "east", "west", "pickup", "drop")
PICKUP, DROP = 4, 5
ABOARD = 4  # the passenger's place when in the taxi
ILLEGAL_REWARD = -10


@dataclass(frozen=True, eq=False)
class TaxiMap:
    wall: np.ndarray  # [rows, columns]: a wall on the cell's right side; the border included
    landmarks: tuple[int, ...]  # the cells of R, G, Y and B

    def moves(self) -> np.ndarray:
        """[cells, 4]: where south, north, east and west lead."""
        cell = np.arange(self.wall.size).reshape(self.wall.shape)
        south, north = np.vstack([cell[1:], cell[-1:]]), np.vstack([cell[:1], cell[:-1]])
        east, west = cell + ~self.wall, cell - ~np.roll(self.wall, 1, axis=1)
        return np.stack([south, north, east, west], axis=-1).reshape(-1, 4)

    def farthest(self) -> float:
        """The longest drive from a landmark to a cell; infinite if walls cut a cell off."""
        moves = self.moves()
        roads = coo_array((np.ones(moves.size), (np.arange(moves.size) // 4, moves.ravel())))
        return csgraph.shortest_path(roads, unweighted=True, indices=self.landmarks).max()


def square_map(side: int) -> TaxiMap:
    """Gymnasium's 5×5 map with its three walls and four landmarks stretched to `side`."""
    if not 5 <= side <= MAX_SIDE:
        raise UsageError(f"taxi-N takes N from 5 to {MAX_SIDE}, not {side}.")
    one, two, three = (round(fifths * side / 5) for fifths in (1, 2, 3))
    wall = np.zeros((side, side), bool)
    wall[:, -1] = wall[:two, two - 1] = wall[three:, one - 1] = wall[three:, three - 1] = True
    bottom = side * (side - 1)
    return TaxiMap(wall, (0, side - 1, bottom, bottom + three))


def parse_map(text: str, source: str) -> TaxiMap:
    """Reads rows such as `|R: | : :G|`. Borders `+---+`, blank lines and margins are optional."""
    lines = [
        (n, " ".join(line.split("\xa0")).strip()) for n, line in enumerate(text.splitlines(), 1)
    ]
    rows = [(number, line) for number, line in lines if line.strip("+-")]
    if not rows:
        raise UsageError(f"{source} holds no map. Rows look like |R: | : :G|")
    width = len(rows[0][1])
    if max(len(rows), width // 2) > MAX_SIDE:
        raise UsageError(f"{source}: a map has at most {MAX_SIDE} rows and {MAX_SIDE} columns.")
    for number, line in rows:
        _check_row(line, width, f"{source}, line {number}")
    cells = "".join(line[1::2] for _, line in rows).upper()
    for name in LANDMARKS:
        if cells.count(name) != 1:
            raise UsageError(f"{source} needs landmark {name} once, not {cells.count(name)} times.")
    wall = np.array([[edge == "|" for edge in line[2::2]] for _, line in rows])
    parsed = TaxiMap(wall, tuple(cells.index(name) for name in LANDMARKS))
    if np.isinf(parsed.farthest()):
        raise UsageError(f"{source}: walls cut the map in two. Open one by writing ':' for '|'.")
    return parsed


def _check_row(line: str, width: int, where: str) -> None:
    for column, character in enumerate(line):
        allowed = f" {LANDMARKS}" if column % 2 else "|" if column in (0, len(line) - 1) else "|:"
        if character.upper() not in allowed:
            choices = " or ".join(map(repr, allowed))
            raise UsageError(f"{where}: character {column + 1} is {character!r}, not {choices}.")
    if len(line) % 2 == 0:
        raise UsageError(f"{where}: the row must end with '|'.")
    if len(line) != width:
        raise UsageError(f"{where}: the row has {len(line) // 2} cells, the first {width // 2}.")


def taxi(option_seed: int = 0, fickle_passenger: bool = False) -> Domain:
    """Gymnasium's `Taxi-v4`."""
    dynamics = read_dynamics(make_env("Taxi-v4", fickle_passenger=fickle_passenger))
    return replace(_domain("taxi", square_map(5), dynamics, option_seed), default_model="linear")


def taxi_rainy(
    rainy_probability: float = 0.8, option_seed: int = 0, fickle_passenger: bool = False
) -> Domain:
    """`Taxi-v4` in the rain: a move goes as intended with `rainy_probability`, else sideways."""
    if not 0 < rainy_probability <= 1:
        raise UsageError(f"rainy_probability must be in (0, 1], not {rainy_probability}.")
    rain = {"is_rainy": True, "rainy_probability": rainy_probability}
    env = make_env("Taxi-v4", fickle_passenger=fickle_passenger, **rain)
    return _domain("taxi-rainy", square_map(5), read_dynamics(env), option_seed)


def taxi_paper(option_seed: int = 0) -> Domain:
    """Taxi by the authors' protocol: `Taxi-v2`, all 500 starts, and options that stall.

    Options are solved as if the four delivered states led nowhere. Those that would have to pass
    through one have no preferred action, take a fixed arbitrary one, and run into the cap.
    """
    grid = square_map(5)
    grid.wall[1, 1] = False
    dynamics = _dynamics(grid)
    stalled = replace(dynamics, probability=dynamics.probability * ~_delivered(grid)[:, None, None])
    domain = _domain("taxi-paper", grid, dynamics, option_seed, solve_on=stalled)
    return replace(domain, actor_starts=np.arange(domain.num_states), default_model="linear")


def taxi_square(side: int, option_seed: int = 0) -> Domain:
    """Taxi on a `side` × `side` map."""
    grid = square_map(side)
    return _domain(f"taxi-{side}", grid, _dynamics(grid), option_seed)


def taxi_from_file(path: Path, option_seed: int = 0) -> Domain:
    """Taxi on the map in a text file."""
    grid = parse_map(read_text(path), str(path))
    return _domain(path.name, grid, _dynamics(grid), option_seed)


def _decode(state: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gymnasium's state id as (cell, passenger's place, destination)."""
    return state // 20, state // 4 % 5, state % 4


def _all_states(grid: TaxiMap) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return _decode(np.arange(grid.wall.size * 20))


def _delivered(grid: TaxiMap) -> np.ndarray:
    cell, place, destination = _all_states(grid)
    return (place == destination) & (cell == np.take(grid.landmarks, destination))


def _dynamics(grid: TaxiMap) -> Dynamics:
    """The table of Gymnasium's Taxi rules on any map."""
    cell, place, destination = _all_states(grid)
    landmark_at = np.full(grid.wall.size, -1)
    landmark_at[list(grid.landmarks)] = range(4)
    here = landmark_at[cell]
    picks, drops = here == place, (place == ABOARD) & (here >= 0)
    delivers = drops & (here == destination)

    next_cell = np.column_stack([grid.moves()[cell], cell, cell])
    next_place = np.column_stack(
        [*[place] * 4, np.where(picks, ABOARD, place), np.where(drops, here, place)]
    )
    reward = np.full(next_cell.shape, -1.0)
    reward[~picks, PICKUP] = reward[~drops, DROP] = ILLEGAL_REWARD
    reward[delivers, DROP] = 20
    next_state = (next_cell * 20 + next_place * 4 + destination[:, None]).astype(np.int32)
    tables = (np.ones(reward.shape), next_state, reward, reward > 0)
    return Dynamics(*(table[..., None] for table in tables))


def _ends(kind: str, target: int, s: np.ndarray, a: np.ndarray, s2: np.ndarray) -> np.ndarray:
    """Whether each step (s, a, s2) ends the option of this kind whose target is this cell."""
    if kind == "goto":
        return _decode(s2)[0] == target
    cell, place, _ = _decode(s)
    if kind == "pickup":
        return (a == PICKUP) & ((cell == target) & (place != ABOARD))
    return (a == DROP) & ((cell == target) & (place == ABOARD))


def _domain(
    name: str, grid: TaxiMap, dynamics: Dynamics, seed: int, solve_on: Dynamics | None = None
) -> Domain:
    if not isinstance(seed, int) or seed < 0:
        raise UsageError(f"option_seed must be a whole number from 0 up, not {seed!r}.")
    cells, (cell, place, destination) = grid.wall.size, _all_states(grid)
    max_steps = max(20 * max(grid.wall.shape), 4 * int(grid.farthest()))
    discount = 1 - 1 / max_steps
    endings: dict[str, Termination] = {
        f"{kind}_{target}": partial(_ends, kind, target)
        for kind in ("goto", "pickup", "drop")
        for target in range(cells)
    }
    intents = {
        f"{what}_at_{LANDMARKS[index]}": (cell == landmark) & (place == wanted)
        for index, landmark in enumerate(grid.landmarks)
        for what, wanted in (("aboard", ABOARD), ("set_down", index))
    }
    waiting = (place != ABOARD) & (place != destination)
    at_landmarks = [kind * cells + landmark for kind in (1, 2) for landmark in grid.landmarks]
    return Domain(
        name=name,
        dynamics=dynamics,
        options=tuple(
            solved(option, solve_on or dynamics, ends, discount, seed)
            for option, ends in endings.items()
        ),
        intents=intents,
        actor_starts=np.flatnonzero(place != destination),
        episode_starts=waiting / waiting.sum(),
        success=_delivered(grid),
        discount=discount,
        max_steps=max_steps,
        affordance_sets={
            "pickup-drop": Affordances.everywhere(len(cell), range(cells, 3 * cells)),
            "pickup-drop-goal": Affordances.everywhere(len(cell), at_landmarks),
        },
        illegal=dynamics.reward[..., 0] == ILLEGAL_REWARD,
        action_names=ACTIONS,
        layout=_layout(grid),
    )


def _layout(grid: TaxiMap) -> Layout:
    rows, columns = grid.wall.shape
    cell, place, destination = _all_states(grid)
    places = [*((f"at {name}", at) for name, at in zip(LANDMARKS, grid.landmarks, strict=True))]
    situations = {
        f"passenger {where}, going to {name}": [Mark("passenger", at), Mark("destination", goal)]
        for where, at in [*places, ("aboard", None)]
        for name, goal in zip(LANDMARKS, grid.landmarks, strict=True)
    }
    return Layout(
        rows=rows,
        columns=columns,
        cell=cell.tolist(),
        situation=(place * 4 + destination).tolist(),
        situation_names=list(situations),
        situation_marks=list(situations.values()),
        landmarks=list(map(Mark, LANDMARKS, grid.landmarks)),
        walls=[int(at) for at in np.flatnonzero(grid.wall) if (at + 1) % columns],
        descriptions={
            "goto_{cell}": "drives to {cell}",
            "pickup_{cell}": "drives to {cell} with no passenger aboard, and does a pickup",
            "drop_{cell}": "fetches the passenger if need be, drives to {cell}, and does a drop",
        },
    )
