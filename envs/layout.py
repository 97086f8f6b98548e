"""Where the states of a table lie on a map, so that reports and `tapm play` can draw them."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

MAX_LABELLED = 144  # states; the numbers of more would not fit their cells


class Mark(NamedTuple):
    """A thing on the map. Cells count along rows; `cell=None` means that the agent carries it."""

    label: str
    cell: int | None


@dataclass(frozen=True)
class Layout:
    """The map of a table, as plain JSON data.

    Each state is a cell and a situation, such as "passenger at R, going to G".
    """

    rows: int
    columns: int
    cell: list[int]  # [S]
    situation: list[int]  # [S], an index into the next two lists
    situation_names: list[str]
    situation_marks: list[list[Mark]]
    landmarks: list[Mark] = field(default_factory=list)
    walls: list[int] = field(default_factory=list)  # cells with a wall on their right side
    solid: list[int] = field(default_factory=list)  # cells that nobody can enter
    # What each option does, by its name. A name may end in {cell}, for any cell's number, and its
    # description then has {cell} where a reader is to see that place.
    descriptions: dict[str, str] = field(default_factory=dict)


def numbered_layout(states: int) -> Layout:
    """A map for a domain that has none: its states in order, along the rows of a square."""
    columns, cells = math.ceil(math.sqrt(states)), list(range(states))
    numbers = [Mark(str(cell), cell) for cell in cells] if states <= MAX_LABELLED else []
    return Layout(math.ceil(states / columns), columns, cells, [0] * states, [""], [[]], numbers)
