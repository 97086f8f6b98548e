"""Reading what users type or write, with errors that name the cause.

That is names, counts, text files and the values of `--env-args`.
"""

import ast
import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

import tomli

MAX_TEXT_BYTES = 1_000_000

LITERAL = "python_literal"  # the one key of a table that stands for what TOML lacks

_FORMULA = re.compile(r"'*( *[=+\-@]|[\t\r])")


class UsageError(ValueError):
    """Bad input. The message names the cause and, where it can, the remedy."""


def unknown(kind: str, name: object, known: Iterable[str]) -> UsageError:
    """The error for a name that is not among `known`, with the closest one as a suggestion."""
    known = list(known)
    close = difflib.get_close_matches(str(name).lower(), known, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known)}."
    return UsageError(f"Unknown {kind} {name!r}. {hint}")


def listing(names: Sequence[str], most: int = 4) -> str:
    """Joins names for a message, as in 'a', 'b' and 3 more."""
    words = [repr(name) for name in names]
    if len(words) > most + 1:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def check_names(**mappings: object) -> None:
    """Refuses any of the arguments that is not a dictionary with strings as its keys."""
    for what, given in mappings.items():
        if not (isinstance(given, Mapping) and all(isinstance(key, str) for key in given)):
            raise UsageError(f"{what} must be a dictionary whose keys are names, as strings.")


def read_count(text: str) -> int | None:
    """Reads a whole number such as 5000, 5,000, 5k or 5e3. Any other text gives None."""
    text = text.strip().replace("_", "")
    if re.fullmatch(r"\d{1,3}(,\d{3})+", text):
        text = text.replace(",", "")
    if match := re.fullmatch(r"(\d*\.?\d+(?:e\+?\d{1,2})?) ?([kmb]?)", text, re.IGNORECASE):
        number = Decimal(match[1]) * 1000 ** " kmb".index(match[2].lower() or " ")
        return int(number) if number == int(number) else None
    return None


def read_text(path: Path) -> str:
    """Reads a UTF-8 file of at most `MAX_TEXT_BYTES`, with or without a byte-order mark."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    if len(text) > MAX_TEXT_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_TEXT_BYTES:,} characters.")
    return text


def cell_of(value: object) -> object:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def text_of(cell: str) -> str:
    """Undoes `cell_of`."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def read_word(word: str) -> tuple[str, Any]:
    """Reads one `KEY=VALUE` word of `--env-args`.

    The value is read as TOML if it can be, else as None or a Python container, and else as text.
    """
    key, equals, text = (part.strip() for part in word.partition("="))
    if not equals:
        raise UsageError(f"env_args takes KEY=VALUE, not {word!r}. Quote a value that has spaces.")
    if text.lower() in ("yes", "no", "on", "off"):  # as text, each of them would count as true
        raise UsageError(f"""For {key}, write true or false, or '"{text}"' if it is text.""")
    with suppress(tomli.TOMLDecodeError):
        is_switch = text.lower() in ("true", "false")
        return key, tomli.loads(f"x = {text.lower() if is_switch else text}")["x"]
    if text == "None" or text.startswith(("(", "[", "{")):
        with suppress(UsageError):
            return key, _literal(text)
    return key, text


def to_stored(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A domain's arguments in a form that TOML can store.

    TOML has no tuples, sets or None, and only text as keys. A value that holds any of these is
    stored as Python source, in a table whose one key is `LITERAL`.
    """
    return {key: x if _is_plain(x) else _stored(x) for key, x in arguments.items()}


def from_stored(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A domain's arguments as they were before `to_stored`."""
    return {
        key: _literal(x[LITERAL]) if isinstance(x, Mapping) and set(x) == {LITERAL} else x
        for key, x in arguments.items()
    }


def _stored(value: Any) -> dict[str, str]:
    _literal(repr(value))
    return {LITERAL: repr(value)}


def _is_plain(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(isinstance(key, str) and _is_plain(x) for key, x in value.items())
    if isinstance(value, list):
        return all(map(_is_plain, value))
    return not (value is None or isinstance(value, tuple | set))


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError) as error:
        raise UsageError(
            f"env_args cannot hold {text}: only numbers, text, None and containers of them."
        ) from error
