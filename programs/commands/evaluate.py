"""Play fresh episodes with a run's policy, and show its figures with their 95% intervals."""

import argparse
import json
import sys
from contextlib import redirect_stdout

from rich.console import Console
from rich.progress import Progress

from ...agents.evaluation.fresh import evaluate
from ...analysis.screens import evaluation_screen
from ..settings.parts import parse_env_args
from .status import PIPE_COLUMNS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("directory", metavar="DIR", help="a run")
    add("--episodes", type=int, default=100, metavar="N", help="how many (default: 100)")
    add("--seed", type=int, default=0, metavar="S", help="each gives other episodes (default: 0)")
    add("--best", action="store_true", help="the policy of the best evaluation, not the final one")
    add("--json", action="store_true", help="print one object, with the keys of evaluator.csv")
    add_domain_arguments(parser)


def add_domain_arguments(parser: argparse.ArgumentParser) -> None:
    """The flags that choose where a stored policy acts."""
    add = parser.add_argument
    add(
        "--env", metavar="NAME", help="another domain that fits, or the new place of the run's file"
    )
    words = {"nargs": "+", "action": "extend", "default": [], "metavar": "KEY=VALUE"}
    add("--env-args", **words, help="other arguments of the domain, as for a harder level")


def main(args: argparse.Namespace) -> int:
    env_args = parse_env_args(args.env_args)
    errors = Console(stderr=True)
    bar = Progress(console=errors, transient=True, disable=not errors.is_terminal)
    with redirect_stdout(sys.stderr), bar:  # what an environment prints is no part of the result
        task = bar.add_task("Playing", total=args.episodes)
        result = evaluate(
            args.directory,
            args.episodes,
            args.seed,
            best=args.best,
            on_progress=lambda played: bar.update(task, completed=played),
            env=args.env,
            env_args=env_args,
        )
    if args.json:
        print(json.dumps(result))
    else:
        width = None if sys.stdout.isatty() else PIPE_COLUMNS
        Console(highlight=False, width=width).print(evaluation_screen(result, args.best))
    return 0
