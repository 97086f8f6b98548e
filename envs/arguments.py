"""The values of `--env-args`: as they are typed, and as TOML can store them."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import tomli

from .inputs import UsageError

LITERAL = "python_literal"  # the one key of a table that stands for what TOML lacks


def read_word(word: str) -> tuple[str, Any]:
    """`KEY=VALUE`. The value is TOML if it can be, else None or a Python container, else text."""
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
    """What holds a tuple, None, a set or a key that is no text becomes a `LITERAL` table."""
    return {key: x if _is_plain(x) else _stored(x) for key, x in arguments.items()}


def from_stored(arguments: Mapping[str, Any]) -> dict[str, Any]:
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
