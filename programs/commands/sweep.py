"""Run a grid of settings and seeds. Run again, it does only what is left.

The file holds settings as for `tapm run --config`. Each list is an axis of the grid:

  steps = "2M"
  affordances = ["everything", "pickup-drop-goal"]
  learning_rate = [3e-3, 1e-2]
  seeds = [0, 1, 2]

A setting that is given as a flag overrides the file in every run.
"""

import argparse
from pathlib import Path

from ...analysis.report.contents import write_report
from ...envs import UsageError
from ...store.files import read_toml
from ..settings.config import CLUSTER_FIELDS
from ..settings.flags import add_flags, add_settings, given_flags
from ..sweep.driver import SweepOptions, sweep
from ..sweep.plan import SweepPlan, expand

_NO_FLAG = ("out", "runtime", "external_nodes", *CLUSTER_FIELDS)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE.toml [--out DIR] [--SETTING VALUE ...]"
    parser.add_argument("file", metavar="FILE.toml", type=Path)
    add_launching(parser, "runs/FILE")
    add_settings(parser, but=_NO_FLAG)


def add_launching(parser: argparse.ArgumentParser, default_out: str) -> None:
    parser.add_argument("--out", metavar="DIR", help=f"where all goes (default: {default_out})")
    parser.add_argument(
        "--jobs", metavar="N", type=int, help="runs at a time (default: one a core; on Slurm, 50)"
    )
    parser.add_argument(
        "--runtime", metavar="NAME", help="inline (default), launchpad, or slurm for a job array"
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="list the runs, or print the Slurm script, and stop"
    )
    cluster = parser.add_argument_group(
        "for --runtime slurm, where a task does several runs in turn"
    )
    cluster.add_argument("--detach", action="store_true", help="do not follow the job array")
    add_flags(cluster, [name for name in CLUSTER_FIELDS if name != "hosts"])


def launching(args: argparse.Namespace) -> SweepOptions:
    return SweepOptions(args.jobs, args.dry_run, args.detach)


def main(args: argparse.Namespace) -> int:
    table = read_toml(args.file)
    if not table:
        raise UsageError(f"{args.file} has no settings. `tapm sweep --help` shows an example.")
    grid = expand(table, given_flags(args))
    directory = Path(grid.launch.out or Path("runs", args.file.stem))
    return sweep(grid, directory, launching(args), _report)


def _report(plan: SweepPlan) -> None:
    print(f"Report: {write_report([plan.directory])}")
