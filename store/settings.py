"""How a part declares its settings.

A setting is one field of the frozen dataclass of the part that reads it. Its help, its check and
its line in a run's config.toml all follow from that field. It is an inner setting, which is given
as `--set PART.NAME=VALUE`, unless `programs/settings/config.py` lists it among a user's decisions.
The first line of the class's docstring heads its group in `--list-inner`.
"""

import dataclasses
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from ..envs.inputs import read_count
from ..envs.references import name_of
from ..envs.registry import AnyDomain

Parser = Callable[[Any], Any]  # raises ValueError with what it expected


def count(low: int, high: int = 10**15) -> Parser:
    """A parser of whole numbers from `low` to `high`."""

    def parse(value: Any) -> int:
        if (whole := read_count(str(value))) is not None and low <= whole <= high:
            return whole
        most = f"to {high:,}" if high < 10**15 else "up, such as 5000, 5k or 5e3"
        raise ValueError(f"a whole number from {low} {most}")

    return parse


def number(expected: str, holds: Callable[[float], bool]) -> Parser:
    """A parser of finite numbers for which `holds` is true. `expected` describes them."""

    def parse(value: Any) -> float:
        try:
            given = float(str(value))
        except ValueError:
            given = math.nan
        if not (math.isfinite(given) and holds(given)):
            raise ValueError(expected)
        return given

    return parse


def text(value: Any) -> str:
    if not isinstance(value, str | Path | int) or not str(value).strip() or value is True:
        raise ValueError("text in quotes")
    return str(value).strip()


def code(value: Any) -> str:
    """Parses a name, or else names the domain, function or class that was given itself."""
    return name_of(value) if callable(value) or isinstance(value, AnyDomain) else text(value)


def texts(value: Any) -> tuple[str, ...]:
    return tuple(map(text, value if isinstance(value, list | tuple) else [value]))


def counts(value: Any) -> tuple[int, ...]:
    if not (given := texts(value)):
        raise ValueError("one whole number or more")
    return tuple(map(count(1, 4096), given))


def one_of(*choices: str) -> Parser:
    def parse(value: Any) -> str:
        if (choice := str(value).strip().lower()) not in choices:
            raise ValueError(f"{', '.join(choices[:-1])} or {choices[-1]}")
        return choice

    return parse


def switch(value: Any) -> bool:
    return one_of("true", "false")(value) == "true"


FRACTION = number("a number in [0, 1], such as 0.5", lambda x: 0 <= x <= 1)
DISCOUNT = number("a number in (0, 1], such as 0.9", lambda x: 0 < x <= 1)
PROBABILITY = number("a number in (0, 1), such as 0.01", lambda x: 0 < x < 1)
BELOW_ONE = number("a number in [0, 1), such as 0.5", lambda x: 0 <= x < 1)
NOT_NEGATIVE = number("a number from 0 up", lambda x: x >= 0)
POSITIVE = number("a number above 0, such as 0.01", lambda x: x > 0)


class Usual(float):
    """A setting's default that some domains replace with their own, as they replace `None`."""


class UsualCount(int):
    """A default like `Usual`, for a setting that is a whole number."""


def is_unset(value: Any) -> bool:
    """Whether a setting still has a default that a domain may replace."""
    return value is None or isinstance(value, Usual | UsualCount)


def setting(default: Any, parse: Parser, metavar: str, meaning: str) -> Any:
    """A dataclass field that is a setting.

    Args:
        default: Its value if none is given. `None` or a `Usual` is filled in for each run.
        parse: Reads a value as it was typed, or raises `ValueError` with what it expected.
        metavar: What stands for the value in `--help`.
        meaning: Its line of `--help` or `--list-inner`.
    """
    metadata = {"parse": parse, "metavar": metavar, "help": meaning}
    return dataclasses.field(default=default, metadata=metadata)


Part = TypeVar("Part")


def stored_part(kind: type[Part], stored: Mapping[str, Any]) -> Part:
    """A part's settings from a run's config.toml. Those that the file lacks have their defaults."""
    fields = dataclasses.fields(kind)  # pyright: ignore[reportArgumentType]
    return kind(**{x.name: x.metadata["parse"](stored[x.name]) for x in fields if x.name in stored})
