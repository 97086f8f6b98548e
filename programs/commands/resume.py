"""Continue a run from its last checkpoint, after any kind of end."""

import argparse

from ...analysis.rundir import RunDir
from .. import api
from .run import add_following, carry_out, check_following


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", metavar="DIR")
    parser.add_argument("--steps", metavar="N", help="a new, larger total budget")
    add_following(parser)


def main(args: argparse.Namespace) -> int:
    check_following(args, RunDir.open(args.directory).summary()["runtime"])
    run = api.reopen(args.directory, args.steps)
    if run.summary()["status"] != "completed":
        return carry_out(run, args)
    if not args.quiet:
        print(f"{run.path} is complete. To go on, give --steps above {run.summary()['steps']:,}.")
    return 0
