"""A moment of an episode, drawn in a terminal."""

from rich.text import Text

from ...envs.layout import Layout
from ..episode import Moment
from ..wording import printable

AGENT, CARRYING = "bold black on yellow", "bold black on green"
MARK_STYLES = ("bold blue", "bold magenta", "bold cyan", "bold red")
TEXT_LINES = 7  # around the map, and one to spare


def moment_line(moment: Moment) -> str:
    """For a domain that has no map."""
    step = f"option {moment.option}, action {moment.action} -> " if moment.steps else ""
    return printable(f"{step}state {moment.state} ({moment.caption()})")


def moment_screen(layout: Layout, moment: Moment, width: int, height: int) -> Text:
    """The map, or the part of it around the agent that fits, and what the policy is doing."""
    here, situation = layout.cell[moment.state], layout.situation[moment.state]
    rows = _window(here // layout.columns, layout.rows, height - TEXT_LINES)
    columns = _window(here % layout.columns, layout.columns, (width - 1) // 4)
    cells, walls = _cells(layout, here, situation), set(layout.walls)
    screen = Text(no_wrap=True)
    screen.append(_border(len(columns), rows[0] == 0))
    for row in rows:
        screen.append("|" if columns[0] == 0 else " ")
        for column in columns:
            cell = row * layout.columns + column
            screen.append(*cells.get(cell, (" · ", "dim")))
            screen.append("|" if cell in walls or column == layout.columns - 1 else " ")
        screen.append("\n")
    screen.append(_border(len(columns), rows[-1] == layout.rows - 1))
    screen.append(f"{printable(moment.place(layout))}\n", "dim")
    screen.append("option ").append(printable(moment.option), "bold")
    return screen.append(f", action {printable(moment.action)}\n{moment.caption()}\n")


def _window(centre: int, length: int, room: int) -> range:
    size = min(length, max(room, 1))
    first = min(max(centre - size // 2, 0), length - size)
    return range(first, first + size)


def _border(columns: int, solid: bool) -> str:
    return f"+{('-' if solid else ' ') * (4 * columns - 1)}+\n"


def _cells(layout: Layout, here: int, situation: int) -> dict[int, tuple[str, str]]:
    """Three characters and a style for each cell with something in it: landmark, agent, mark."""
    letters = {cell: printable(label)[:1] or " " for label, cell in layout.landmarks}
    cells: dict[int, tuple[str, str]] = dict.fromkeys(layout.solid, ("###", "dim"))
    cells |= {cell: (f"{letter}  ", "") for cell, letter in letters.items() if cell is not None}
    marks = layout.situation_marks[situation]
    for index, (label, cell) in enumerate(marks):
        cell = here if cell is None else cell
        text = f"{letters.get(cell, ' ')} {printable(label)[:1]:1}"
        cells[cell] = text, MARK_STYLES[index % len(MARK_STYLES)]
    left, _, right = cells.get(here, ("   ", ""))[0]
    carrying = any(cell is None for _, cell in marks)
    return cells | {here: (f"{left}@{right}", CARRYING if carrying else AGENT)}
