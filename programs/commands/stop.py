"""Checkpoint a run and end all its nodes."""

import argparse
import sys
import time

from ...analysis.rundir import RunDir
from ...analysis.status import state_of
from .. import session, slurm

PATIENCE_SECONDS = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", metavar="DIR")


def main(args: argparse.Namespace) -> int:
    run = RunDir.open(args.directory)
    if (state := state_of(run)) not in ("running", "queued"):
        print(f"Nothing to stop: the run is {state}.")
        return 0
    if run.summary()["job_id"]:
        slurm.cancel(run)
    else:
        session.request_stop(run)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while run.is_locked():
        if time.monotonic() > deadline:
            print(f"tapm: the run has not ended after {PATIENCE_SECONDS} s.", file=sys.stderr)
            return 1
        time.sleep(0.1)
    print(f"The run is {state_of(run)} at {run.summary()['env_steps']:,} steps.")
    return 0
