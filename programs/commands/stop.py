"""Checkpoint a run, or the runs of a sweep, and end all their processes."""

import argparse
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from ...analysis.status import status_of
from ...store.live import LAUNCHER
from ...store.rundir import RunDir
from ...store.summary import LIVE, state_of
from ...store.sweeps import planned_runs
from ..runtimes.slurm import submission as slurm

PATIENCE_SECONDS = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", metavar="DIR")


def main(args: argparse.Namespace) -> int:
    path = Path(args.directory).expanduser().absolute()
    kind = "run" if planned_runs(path) is None else "sweep"
    target = RunDir.open(args.directory) if kind == "run" else RunDir(path)

    def current_state() -> str:
        """The state of the run or sweep.

        A run's is found without its logs, which may be damaged.
        """
        return state_of(target) if kind == "run" else status_of(path)["state"]

    if (state := current_state()) not in LIVE:
        print(f"Nothing to stop: the {kind} is {state}.")
        return 0
    if kind == "run" and target.summary()["job_id"]:
        slurm.cancel(target)
    else:
        target.live.request_stop()
        _wake(target)
        slurm.cancel_arrays(path)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while target.is_locked():
        if time.monotonic() > deadline:
            launcher = _launcher(target)
            where = " It is process {pid} on {host}.".format_map(launcher) if launcher else ""
            late = f"the {kind} has not ended after {PATIENCE_SECONDS} s."
            print(f"tapm: {late}{where}", file=sys.stderr)
            return 1
        time.sleep(0.1)
    reached = f" at {target.summary()['env_steps']:,} steps" if kind == "run" else ""
    print(f"The {kind} is {current_state()}{reached}.")
    return 0


def _launcher(target: RunDir) -> dict[str, Any] | None:
    return next((x for x in target.live.overseers() if x["name"] == LAUNCHER), None)


def _wake(target: RunDir) -> None:
    """Resumes processes that are suspended, as by Ctrl-Z, which would never see the request."""
    launcher = _launcher(target)
    if launcher and launcher["host"] == socket.gethostname() and target.is_locked():
        with suppress(psutil.Error):
            process = psutil.Process(launcher["pid"])
            for each in (process, *process.children(recursive=True)):
                with suppress(psutil.Error):
                    each.resume()
