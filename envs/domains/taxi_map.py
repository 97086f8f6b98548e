"""Taxi maps in Gymnasium's notation: parsed from text, or generated for a size."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, csgraph

from ..inputs import UsageError

LANDMARKS = "RGYB"
MAX_SIDE = 100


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
