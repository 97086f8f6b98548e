"""Run one node of a run that was started with --external-nodes."""

import argparse
import os
import sys
from pathlib import Path

from ...store.rundir import RunDir
from ..runtimes.launchpad.remote import keep
from ..runtimes.slurm.job import requeue


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", metavar="DIR", type=Path)
    parser.add_argument("role", choices=["replay", "learner", "evaluator", "actor"])


def main(args: argparse.Namespace) -> int:
    run = RunDir(args.directory.absolute())

    def on_frozen() -> None:
        print("Warning: the supervisor is silent.", file=sys.stderr, flush=True)
        if args.role == "learner" and run.summary()["runtime"] == "slurm":
            requeue(os.environ["SLURM_JOB_ID"], "The supervisor is silent")

    keep(run, args.role, on_frozen)
    return 0
