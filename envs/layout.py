"""Where the states of a grid domain lie, for those who draw it."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Mark(NamedTuple):
    """A thing on the map. Cells count along rows; `cell=None` means that the agent carries it."""

    label: str
    cell: int | None


@dataclass(frozen=True)
class Layout:
    """A state is a cell and a situation, such as "passenger at R, going to G". Plain JSON data."""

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
