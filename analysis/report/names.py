"""Giving curves the names that a reader wants, as for a paper."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeVar

from ...envs.inputs import UsageError

Value = TypeVar("Value")


def renamed(named: Mapping[str, Value], names: Mapping[str, str]) -> dict[str, Value]:
    """An old name is a whole name, or a part of one between commas. The longest is taken first."""
    return {_new_name(name, names): value for name, value in named.items()}


def check_names(names: Mapping[str, str], *legends: Sequence[str]) -> None:
    """Refuses names that would change nothing, or make two curves of one legend alike."""
    curves = list(dict.fromkeys(curve for legend in legends for curve in legend))
    for old, new in names.items():
        if not any(f", {old}, " in f", {curve}, " for curve in curves):
            listing = "".join(f"\n  {curve}" for curve in curves)
            raise UsageError(
                f"No curve has {old!r} as its name or a part of it. There are:{listing}"
            )
        if not new.strip():
            raise UsageError(f"The new name of {old!r} is empty.")
    for legend in legends:
        seen: dict[str, str] = {}
        for curve in legend:
            new = _new_name(curve, names)
            if seen.setdefault(new, curve) != curve:
                raise UsageError(f"{seen[new]!r} and {curve!r} would both be called {new!r}.")


def _new_name(name: str, names: Mapping[str, str]) -> str:
    olds = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(f"(?:^|(?<=, ))(?:{olds})(?=, |$)", lambda old: names.get(old[0], ""), name)
