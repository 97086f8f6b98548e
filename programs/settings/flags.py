"""Settings on the command line: a flag for each of a user's decisions, and `--set` for the rest."""

import argparse
import itertools
import textwrap
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from ...envs.inputs import UsageError
from ...store.settings import counts, is_unset, switch, texts
from .config import (
    DECISIONS,
    FIELDS,
    INNER,
    INNER_PARTS,
    inner_name,
    refuse_retired,
    setting_name,
    spelling,
)
from .parts import parse_env_args


def add_flags(parser: Any, names: Iterable[str]) -> None:
    """Adds a flag for each named setting to a parser or argument group."""
    for name in names:
        metadata = FIELDS[name].metadata
        options: dict[str, Any] = {"default": argparse.SUPPRESS, "help": _meaning(name)}
        if metadata["parse"] is switch:
            options["action"] = argparse.BooleanOptionalAction
        else:
            options["metavar"] = metadata["metavar"]
        if metadata["parse"] in (texts, counts, parse_env_args):
            options |= {"nargs": "+", "action": "extend"}
        parser.add_argument(spelling(name), **options)


def add_settings(parser: argparse.ArgumentParser, but: Collection[str] = ()) -> None:
    """Adds the flags, in a group for each subject, and `--set`."""
    for title, names in DECISIONS.items():
        if wanted := [name for name in names if name not in but]:
            add_flags(parser.add_argument_group(title), wanted)
    inner = parser.add_argument_group("Inner settings, which may change in any release")
    inner.add_argument(
        "--set",
        metavar="PART.NAME=VALUE",
        nargs="+",
        action="extend",
        help="such as options.random_actions=0.1",
    )
    inner.add_argument(
        "--list-inner", action=_ListInner, nargs=0, help="list them with their defaults, and stop"
    )


def given_flags(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that were typed, by the names of their fields."""
    given = {name: x for name, x in vars(args).items() if name in FIELDS and x is not None}
    for word in getattr(args, "set", None) or ():
        key, equals, value = word.partition("=")
        if not equals:
            raise UsageError(f"--set takes PART.NAME=VALUE with no spaces, not {word!r}.")
        given[inner_name(key)] = value
    return given


def refuse_inner_flag(word: str, words: Sequence[str]) -> None:
    """Gives the `--set` form to a user who has typed an inner setting as a flag, and tells
    one who has typed a flag of an earlier release to remove it.

    Args:
        word: An argument that the command does not know.
        words: All of the command's arguments, among which its value may follow.
    """
    flag, _, value = word.partition("=")
    name = setting_name(flag.lstrip("-"))
    refuse_retired(name.removeprefix("no_"), flag)
    if name not in INNER:
        return
    following = words[words.index(word) + 1 :]
    if not value:
        value = following[0] if following and not following[0].startswith("--") else "VALUE"
    raise UsageError(f"{flag} is an inner setting, and no flag. Write --set {INNER[name]}={value}")


def _meaning(name: str) -> str:
    """A setting's line of help, with its default unless that depends on the run."""
    field = FIELDS[name]
    text, default = field.metadata["help"], field.default
    if is_unset(default) or default == ():
        return text
    if field.metadata["parse"] is counts:
        default = " ".join(map(str, default))
    elif type(default) is float:
        default = f"{default:.3g}"
    return f"{text} (default: {default})"


class _ListInner(argparse.Action):
    """Prints the inner settings, part by part, and ends the command as `--help` does."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print("Give these as --set PART.NAME=VALUE. They may change in any release.")
        for part, names in itertools.groupby(INNER, lambda name: INNER[name].partition(".")[0]):
            print(f"\n{INNER_PARTS[part].__doc__.splitlines()[0]}:")
            for name in names:
                line = f"  {INNER[name]:<33} {_meaning(name)}"
                print(textwrap.fill(line, 100, subsequent_indent=" " * 36))
        parser.exit()
