"""Reading a log of features from CSV, as programs and spreadsheets write it."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from ..inputs import UsageError, listing, text_of, unknown
from ..simulators.custom import MAX_VALUES
from ..transitions import LARGEST_REWARD
from .tries import (
    DURATION,
    EPISODE,
    FLAGS,
    KEPT_STARTS,
    LONGEST_TRY,
    NEXT,
    OPTION,
    REWARD,
    TERMINAL,
    Tries,
    Vocabulary,
    as_rows,
    check_size,
    column_name,
    folded,
)

MOST_BYTES = 500_000_000
MOST_TITLE_ROWS = 50
DELIMITERS = ",;\t|"
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")  # 1,234 is a thousand, or just over one
_MISSING = ("nan", "na", "n/a", "#n/a", "null", "-")


def read_sheet(path: Path, categories: Collection[str]) -> Tries:
    """The values of the columns in `categories` are names, even where they look like numbers."""
    check_size(path, MOST_BYTES)
    sheet = _Sheet(path)
    features, notes = _features(sheet)
    categories = {column_name(x) for x in categories}
    for name in categories - {OPTION, *features}:
        raise unknown("feature in categories:", name, features)
    options, (option,) = sheet.names([OPTION], are_exact=OPTION in categories)
    before, after = np.zeros((2, len(option), len(features)), np.int32)
    sizes, value_names = {}, {}
    for place, feature in enumerate(features):
        pair = feature, NEXT + feature
        if feature in categories or not sheet.has_numbers(pair):
            value_names[feature], columns = sheet.names(pair, are_exact=feature in categories)
        else:
            columns = [sheet.read(x, _whole(MAX_VALUES - 1, feature)) for x in pair]
        before[:, place], after[:, place] = columns
        sizes[feature] = int(max(x.max() for x in columns)) + 1
    changed, duration = (before != after).any(axis=1), sheet.read(DURATION, _whole(LONGEST_TRY), 1)
    if (timeless := changed & (duration == 0)).any():
        raise sheet.error(timeless.argmax(), DURATION, "a try that changes anything takes a step")
    reward, terminal = sheet.read(REWARD, _reward, 0), sheet.read(TERMINAL, _whole(1), 0)
    begins = np.append(True, (terminal[:-1] > 0) | sheet.differs_from_next(EPISODE))
    starts = [dict(zip(features, x, strict=True)) for x in before[begins][:KEPT_STARTS].tolist()]
    vocabulary = Vocabulary(path.stem, sizes, value_names, {x: {} for x in options}, starts)
    rows = as_rows((before, after), option, changed, duration, reward, terminal)
    return Tries(vocabulary, rows, notes=notes)


def _features(sheet: "_Sheet") -> tuple[list[str], tuple[str, ...]]:
    """Their names, and notes on the other columns."""
    names = [x for x in sheet.columns if x not in (OPTION, EPISODE, DURATION, REWARD, TERMINAL)]
    features = [x for x in names if NEXT + x in names]
    unused = [x for x in names if x not in features and x.removeprefix(NEXT) not in features]
    for name in (x for x in unused if x.startswith(NEXT)):
        raise UsageError(f"{sheet.path} has a column {name} but none {name.removeprefix(NEXT)}.")
    if not features:
        raise UsageError(
            f"{sheet.path} has no feature. Each needs two columns, such as wood and {NEXT}wood, "
            "for its values before and after the try."
        )
    notes = [f"these columns are not read, as they have no {NEXT} column: {listing(unused)}"]
    return features, tuple(notes * bool(unused))


class _Sheet:
    """The cells below a file's header. Each distinct text of a column is read only once.

    Attributes:
        columns: By name, the column's distinct texts, and which of them each row has.
    """

    def __init__(self, path: Path) -> None:
        self.path, (above, delimiter) = path, _header_of(path)
        as_text: dict[str, Any] = {"dtype": "category", "na_filter": False, "header": None}
        try:
            frame = pd.read_csv(
                path, sep=delimiter, skiprows=above, skip_blank_lines=False, **as_text
            )
        except pd.errors.ParserError as error:
            raise UsageError(f"{path} is no CSV: {str(error).split(': ', 1)[-1]}".strip()) from None
        self.columns: dict[str, tuple[list[str], np.ndarray]] = {}
        is_filled = np.zeros(len(frame) - 1, bool)
        for _, column in frame.items():
            texts = [*(text_of(normalize("NFC", x).strip()) for x in column.cat.categories), ""]
            codes = column.cat.codes.to_numpy()
            if (name := column_name(texts[codes[0]])) in self.columns:
                raise UsageError(f"{path} has two columns {name}. Rename one.")
            if name:
                self.columns[name] = texts, codes[1:]
                is_filled |= np.array([bool(x) for x in texts])[codes[1:]]
        self._numbers = np.flatnonzero(is_filled) + above + 2  # as a spreadsheet shows them
        if not len(self._numbers):
            raise UsageError(f"{path} has a header, but no try.")
        for name, (texts, codes) in self.columns.items():
            codes, used = pd.factorize(codes[is_filled])  # in the order of their first rows
            self.columns[name] = [texts[x] for x in used], codes.astype(np.int32)

    def error(self, row: int | np.integer, column: str, cause: object) -> UsageError:
        return UsageError(f"{self.path}, row {self._numbers[row]}, column {column}: {cause}.")

    def read(
        self, column: str, parse: Callable[[str], float], default: int | None = None
    ) -> np.ndarray:
        """A column's values. `parse` raises `ValueError`; `default` stands for a missing column."""
        if column not in self.columns:
            return np.full(len(self._numbers), default)
        (texts, codes), values = self.columns[column], []
        for code, text in enumerate(texts):
            try:
                if not text:
                    raise ValueError("the cell is empty. Fill it in, or remove the row")
                values.append(parse(text))
            except ValueError as cause:
                raise self.error((codes == code).argmax(), column, cause) from None
        return np.array(values)[codes]

    def has_numbers(self, columns: Sequence[str]) -> bool:
        """Whether any of their cells is a number, or all say yes or no."""
        texts = [x for column in columns for x in self.columns[column][0] if x]
        return any(map(_NUMBER.fullmatch, texts)) or all(x.lower() in FLAGS for x in texts)

    def names(self, columns: Sequence[str], are_exact: bool) -> tuple[list[str], list[np.ndarray]]:
        """The names in some columns, sorted, and each cell as an index into them.

        Unless they `are_exact`, what looks like a slip or like a missing value is refused.
        """
        cells = Counter[str]()
        for texts, codes in (self.columns[x] for x in columns):
            for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
                cells[text] += count
        places = {name: place for place, name in enumerate(sorted(cells))}
        usual = {folded(name): name for name, _ in reversed(cells.most_common())}
        remedy = f"If it is a name of its own, add --env-args categories={columns[0]}"

        def index(text: str) -> int:
            if not are_exact and (other := usual[folded(text)]) != text:
                raise ValueError(f"{text!r} is spelled {other!r} elsewhere. {remedy}")
            if not are_exact and text.lower() in _MISSING:
                raise ValueError(f"{text!r} seems to stand for a missing value. {remedy}")
            return places[text]

        return list(places), [self.read(x, index) for x in columns]

    def differs_from_next(self, column: str) -> np.ndarray | bool:
        return np.diff(self.columns[column][1]) != 0 if column in self.columns else False


def _header_of(path: Path) -> tuple[int, str]:
    """How many rows stand above the one that has the cell `option`, and what parts its cells."""
    for delimiter in DELIMITERS:
        with path.open(encoding="utf-8-sig", newline="") as file, suppress(csv.Error):
            rows = itertools.islice(csv.reader(file, delimiter=delimiter), MOST_TITLE_ROWS)
            for above, cells in enumerate(rows):
                if OPTION in map(column_name, cells) and sum(map(bool, cells)) > 1:
                    return above, delimiter
    raise UsageError(
        f"{path} has no header with a column {OPTION} in its first {MOST_TITLE_ROWS} rows. A log "
        f"has that column, and for each feature two, such as wood and {NEXT}wood."
    )


def _number(text: str) -> float | None:
    """A number with a decimal point or comma, or None for any other text."""
    if _GROUPED.fullmatch(text):
        raise ValueError(f"{text!r} can be read in two ways. Write it without the comma")
    with suppress(ValueError):
        return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None
    return None


def _whole(most: int, feature: str = "") -> Callable[[str], int]:
    remedy = f". If the values are names, add --env-args categories={feature}" * bool(feature)

    def parse(text: str) -> int:
        if re.fullmatch(r"[1-9]\d{0,2}\.000", text):
            raise ValueError(f"{text!r} can be read in two ways. Write it without the point")
        value = FLAGS.get(text.lower(), _number(text))
        if value is None or not 0 <= value <= most or value % 1:
            raise ValueError(f"{text!r:.60} is no whole number from 0 to {most:,}{remedy}")
        return int(value)

    return parse


def _reward(text: str) -> float:
    if (value := _number(text)) is None:
        raise ValueError(f"{text!r:.60} is no plain number, such as -1250.5")
    if abs(value) > LARGEST_REWARD:
        raise ValueError(f"{text:.60} is larger than the limit of {LARGEST_REWARD:g}")
    return value
