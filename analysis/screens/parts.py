"""What several screens are made of. Users' text stays text in them."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich.table import Table
from rich.text import Text

from ..wording import printable


def table(words: Sequence[str], numbers: Sequence[str], rows: Iterable[Sequence[Any]]) -> Table:
    """Columns of words on the left, and of numbers on the right."""
    shown = Table(box=None, pad_edge=False, header_style="dim")
    for name in words:
        shown.add_column(name, overflow="fold", no_wrap=name != words[0])
    for name in numbers:
        shown.add_column(name, justify="right", no_wrap=True)
    for row in rows:
        shown.add_row(*(x if isinstance(x, Text) else Text(printable(x)) for x in row))
    return shown


def bullets(sentences: Iterable[str]) -> Table:
    """A list whose long lines fold under their beginning."""
    shown = Table.grid(padding=(0, 1))
    shown.add_column(no_wrap=True)
    shown.add_column(overflow="fold")
    for sentence in sentences:
        shown.add_row("-", Text(printable(sentence)))
    return shown
