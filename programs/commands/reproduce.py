"""Run the study of the paper's Section 5, draw its figures, and judge each of its claims.

Run again, it does only what is left, and draws the figures and verdicts anew.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...analysis.reproduction.study import DOMAINS, Study
from ...envs import UsageError
from ..settings.flags import given_flags
from ..sweep.driver import sweep
from ..sweep.reproduce import QUICK, conclude, study_grid
from .sweep import add_launching, launching

DEFAULT_OUT = "runs/reproduction"
MAX_SEEDS = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--quick", action="store_true", help="a tiny version, which only shows that all works"
    )
    parser.add_argument("--env", choices=DOMAINS, help="only this domain (default: both)")
    parser.add_argument(
        "--seeds",
        metavar="N",
        type=int,
        help="seeds 0 to N − 1 (default: 4, as in the paper; 2 with --quick)",
    )
    add_launching(parser, DEFAULT_OUT)


def main(args: argparse.Namespace) -> int:
    study = QUICK if args.quick else Study()
    if args.seeds is not None:
        if not 1 <= args.seeds <= MAX_SEEDS:
            raise UsageError(
                f"--seeds is a count from 1 to {MAX_SEEDS}, such as 10, not {args.seeds}."
            )
        study = replace(study, seeds=tuple(range(args.seeds)))
    grid = study_grid(study, given_flags(args))
    directory = Path(grid.launch.out or DEFAULT_OUT + "-quick" * args.quick)
    return sweep(grid, directory, launching(args), partial(conclude, study))
