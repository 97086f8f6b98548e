"""Checkpoint a run, or the runs of a sweep, and end all their processes."""

import argparse
import sys
import time
from pathlib import Path

from ...analysis.status import status_of
from ...store.rundir import RunDir
from ...store.state import LIVE
from ...store.sweeps import planned_runs
from ..runtimes.slurm import submission as slurm

PATIENCE_SECONDS = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", metavar="DIR")


def main(args: argparse.Namespace) -> int:
    path = Path(args.directory).expanduser().absolute()
    kind = "run" if planned_runs(path) is None else "sweep"
    target = RunDir.open(args.directory) if kind == "run" else RunDir(path)
    if (state := status_of(path)["state"]) not in LIVE:
        print(f"Nothing to stop: the {kind} is {state}.")
        return 0
    if kind == "run" and target.summary()["job_id"]:
        slurm.cancel(target)
    else:
        target.live.request_stop()
        slurm.cancel_arrays(path)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while target.is_locked():
        if time.monotonic() > deadline:
            print(f"tapm: the {kind} has not ended after {PATIENCE_SECONDS} s.", file=sys.stderr)
            return 1
        time.sleep(0.1)
    reached = f" at {target.summary()['env_steps']:,} steps" if kind == "run" else ""
    print(f"The {kind} is {status_of(path)['state']}{reached}.")
    return 0
