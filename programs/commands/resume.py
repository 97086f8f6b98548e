"""Continue a run from its last checkpoint, after any kind of end."""

import argparse

from ...analysis.rundir import RunDir
from ...envs import UsageError
from .. import api
from .run import add_following, carry_out, check_following


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", metavar="DIR")
    parser.add_argument("--steps", metavar="N", help="a new, larger total budget")
    parser.add_argument("--eval-every", metavar="N", help="with --steps: for the snapshots to come")
    add_following(parser)


def main(args: argparse.Namespace) -> int:
    check_following(args, RunDir.open(args.directory).summary()["runtime"])
    if args.eval_every and not args.steps:
        raise UsageError("--eval-every goes with --steps.")
    run = api.reopen(args.directory, args.steps, args.eval_every)
    if run.summary()["status"] != "completed":
        return carry_out(run, args)
    if not args.quiet:
        print(f"{run.path} is complete. To go on, give --steps above {run.summary()['steps']:,}.")
    return 0
