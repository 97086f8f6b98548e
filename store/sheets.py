"""CSV files that are safe to open in a spreadsheet, and to read while they grow."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_FORMULA = re.compile(r"'*( *[=+\-@]|[\t\r])")


class Sheet(NamedTuple):
    header: list[str]
    lines: list[tuple[int, list[str]]]  # each row's line number and cells


def parse(content: bytes) -> Sheet:
    """Leaves out empty rows, and a last one that has no line end yet. Raises `ValueError`."""
    complete = content[: max(content.rfind(b"\n"), content.rfind(b"\r")) + 1]
    try:
        text = complete.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError("it is not UTF-8 text") from error
    reader = csv.reader(io.StringIO(text, newline=""), strict=True)
    try:
        lines = [(reader.line_num, cells) for cells in reader if "".join(cells).strip()]
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num} is no CSV ({error})") from error
    return Sheet([text_of(cell) for cell in lines[0][1]] if lines else [], lines[1:])


def format_lines(lines: Iterable[Sequence[object]]) -> str:
    return "".join(map(_line, lines))


def cell_of(value: object) -> object:
    """A spreadsheet shows text that starts with an apostrophe, and never runs it as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def text_of(cell: str) -> str:
    """Undoes `cell_of`."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def _line(cells: Sequence[object]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(cells)  # quotes a carriage return only if that is in its line end
    return text.getvalue().removesuffix("\r\n") + "\n"
