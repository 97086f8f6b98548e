"""Write a run's rules for other tools: as PDDL, as PPDDL with their chances, or as JSON."""

import argparse
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from ...analysis.export import FORMATS, export
from ...analysis.wording import printable
from ...envs import UsageError
from ..settings.parts import parse_env_args


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("directory", metavar="DIR", help="a run")
    add("--format", type=str.lower, choices=FORMATS, default=FORMATS[0], help="(default: pddl)")
    add("--out", metavar="FOLDER", help="where to write the files (default: print the rules)")
    add("--problems", type=int, default=0, metavar="N", help="also write N episodes as problems")
    words = {"nargs": "+", "action": "extend", "default": []}
    add("--goal", **words, metavar="FEATURE=VALUE", help="of the problems (default: the domain's)")
    add("--env", metavar="NAME", help="another domain that fits, or the run's own at a new place")
    add("--env-args", **words, metavar="KEY=VALUE", help="other arguments of the domain")


def main(args: argparse.Namespace) -> int:
    if args.problems and not args.out:
        raise UsageError("--problems makes several files. Name a folder for them with --out.")
    where: dict[str, Any] = {"env": args.env} if args.env else {}
    where |= {"env_args": parse_env_args(args.env_args)} if args.env_args else {}
    goal = parse_env_args(args.goal)
    with redirect_stdout(sys.stderr):  # what an environment prints is no part of the result
        exported = export(args.directory, args.format, args.problems, goal, **where)
    if args.out:
        exported.write(folder := Path(args.out).expanduser())
        print(f"Wrote {', '.join(exported.files)} to {folder}")
    else:
        print(next(iter(exported.files.values())), end="")
    for note in exported.notes:
        print(f"Note: {printable(note)}", file=sys.stderr)
    return 0
