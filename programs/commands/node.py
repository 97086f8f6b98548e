"""Run one node of a run that was started with --external-nodes."""

import argparse
from pathlib import Path

from ...store.rundir import RunDir
from ..runtimes.launchpad.remote import keep


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", metavar="DIR", type=Path)
    parser.add_argument("role", choices=["replay", "learner", "evaluator", "actor"])


def main(args: argparse.Namespace) -> int:
    keep(RunDir(args.directory.absolute()), args.role)
    return 0
