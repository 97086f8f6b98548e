"""Run the study of the paper's Section 5, draw its figures, and judge each of its claims.

Run again, it does only what is left, and draws the figures and verdicts anew.
"""

import argparse
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ...analysis.reproduction.claims import CLAIMS
from ...analysis.reproduction.report import (
    caveat,
    criterion,
    measurement,
    remarks,
    write_reproduction,
)
from ...analysis.reproduction.study import DOMAINS, LEARNED, SETS, Results, Study
from ...analysis.runs import load_run
from ...envs import UsageError
from ..settings.config import Config
from ..settings.flags import given_flags
from ..sweep.driver import sweep
from ..sweep.plan import Grid, Point, SweepPlan, expand
from .sweep import add_launching, launching

DEFAULT_OUT = "runs/reproduction"
MAX_SEEDS = 100

QUICK = Study(
    seeds=(0, 1),
    steps=100_000,
    eval_every=50_000,
    learning_rate=0.03,
    thresholds=(0.0, 0.5),
    rates=(0.03, 1.0),
    rate_steps=100_000,
)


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


def study_grid(study: Study, flags: Mapping[str, Any]) -> Grid:
    points, launch = expand(_table(study), flags)
    return Grid([Point(_name(study, each.config), each) for _, each in points], launch)


def _name(study: Study, config: Config) -> str:
    threshold = f",k={config.threshold:g}" * (config.affordances == LEARNED)
    rate = f",rate={config.learning_rate:g}" * (config.learning_rate != study.learning_rate)
    return f"{config.env},{config.affordances}{threshold}{rate},seed={config.seed}"


def _table(study: Study) -> dict[str, Any]:
    """The study as a sweep file would give it."""
    main = {"steps": study.steps, "eval_every": study.eval_every}
    main |= {"learning_rate": study.learning_rate}
    rates = [rate for rate in study.rates if rate != study.learning_rate]
    grids = [
        main | {"affordances": list(SETS), "plan_affordances": [list(SETS)]},
        main | {"affordances": LEARNED, "threshold": list(study.thresholds)},
        {"affordances": list(SETS), "learning_rate": rates}
        | dict.fromkeys(("steps", "eval_every"), study.rate_steps),
    ]
    table = {"preset": "paper", "env": list(DOMAINS), "seeds": list(study.seeds), "grid": grids}
    return table | ({"max_iterations": 20, "block_size": 4000} if study.is_like(QUICK) else {})


def conclude(study: Study, plan: SweepPlan) -> None:
    """Judges each domain whose runs have all completed."""
    domains = []
    for env in dict.fromkeys(job.settings.source.env for job in plan.jobs):
        jobs = [job for job in plan.jobs if job.settings.source.env == env]
        if all(job.completed for job in jobs):
            domains.append(Results(study, env, [load_run(job.run.path) for job in jobs]))
        else:
            print(f"No verdicts for {env} until all its runs have completed.")
    if not domains:
        return
    judgements = write_reproduction(domains, plan.directory)
    for index, claim in enumerate(CLAIMS):
        print(f"\n{claim.where}: {claim.text}\n  {criterion(claim)}")
        for env, column in judgements.items():
            found = column[index]
            print(f"    {env:<12}{measurement(claim, found):<26}{found.verdict}")
            if caveat(found):
                print(f"    {'':<12}{caveat(found)}")
    print("\nBrackets hold 95% intervals over seeds. A → B learns with A and plans with B.")
    print(*remarks(study, judgements), f"Report: {plan.directory / 'report.html'}", sep="\n")
