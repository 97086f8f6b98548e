"""Continue a run from its last checkpoint, after any kind of end."""

import argparse

from ...store.recovery import policy_warnings
from ...store.rundir import RunDir
from .. import api, session
from ..settings.flags import given_flags
from .run import add_following, carry_out, check_following


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", metavar="DIR")
    parser.add_argument("--steps", metavar="N", help="a new, larger total budget")
    parser.add_argument("--eval-every", metavar="N", help="a new spacing for the snapshots to come")
    parser.add_argument("--runtime", metavar="NAME", help="go on with launchpad, slurm or inline")
    parser.add_argument("--env", metavar="FILE", help="the new place of the domain's file")
    add_following(parser)


def main(args: argparse.Namespace) -> int:
    check_following(args, args.runtime or RunDir.open(args.directory).summary()["runtime"])
    changes = given_flags(args)
    moved = {"env": changes.pop("env")} if "env" in changes else {}
    run = api.reopen(args.directory, changes, moved)
    if run.summary()["status"] != "completed":
        return carry_out(run, args)
    session.warn(policy_warnings(run))
    if not args.quiet:
        print(f"{run.path} is complete. To go on, give --steps above {run.summary()['steps']:,}.")
    return 0
