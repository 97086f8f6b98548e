"""Do the work of a Slurm job (the batch scripts call this)."""

import argparse
import os

from ...envs.inputs import UsageError
from ...store.rundir import RunDir
from ..conclusion import exit_status
from ..runtimes.slurm import job as slurm_job
from ..sweep.workers import run_in_turn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("directory", nargs="?", help="the run to supervise")
    what.add_argument("--element", nargs=argparse.REMAINDER, help="a job array element's command")
    what.add_argument("--runs", nargs="+", metavar="DIR", help="runs of a sweep, to do in turn")
    parser.add_argument("--no-report", action="store_true", help="write no report.html")


def main(args: argparse.Namespace) -> int:
    job_id = os.environ.get("SLURM_JOB_ID")
    if job_id is None:
        raise UsageError("This runs inside a Slurm job. `tapm run --runtime slurm` submits one.")
    os.environ.pop("SLURM_CLUSTERS", None)  # the submitter's choice; this job is where it is
    if args.runs:
        return run_in_turn(args.runs)
    if args.element:
        # One element has the id of the whole array, so name it by its index.
        element = "{SLURM_ARRAY_JOB_ID}_{SLURM_ARRAY_TASK_ID}".format_map(os.environ)
        return slurm_job.run_element(args.element, element)
    if args.directory is None:
        raise UsageError("--element needs a command.")
    summary = slurm_job.supervise(RunDir.open(args.directory), job_id, not args.no_report)
    return exit_status(summary)
