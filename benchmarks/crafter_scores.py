"""Crafter's score for stored policies, side by side, as `tapm evaluate` measures it.

Usage: crafter_scores.py [--episodes N] [RUN ...]
With no run, it first makes five of 100k steps with the defaults, and times them.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from measuring import TAPM, show, watch

from tapm.agents.evaluation.fresh import evaluate
from tapm.store.logs import last_row
from tapm.store.rundir import RunDir


def train(folder: Path, seed: int) -> Path:
    run = folder / f"seed={seed}"
    usage = watch([*TAPM, "run", "--env", "crafter", "--seed", seed, "--out", run])
    print(f"Seed {seed} took {usage.seconds:.0f} s.")
    return run


def compare(runs: list[Path], episodes: int) -> None:
    columns = []
    for run in runs:
        result = evaluate(run, episodes)
        rates = {k.removeprefix("achieved_"): x for k, x in result.items() if "achieved_" in k}
        trained = last_row(RunDir.open(run), "learner") or {}
        columns.append(
            {
                "steps": trained.get("env_steps", np.nan),
                "score": result["score"],
                "score over all training episodes": trained.get("score") or np.nan,
                "achievements in an episode": sum(rates.values()),
                "episode length": result["episode_length"],
                **{f"{name} %": 100 * rate for name, rate in rates.items()},
            }
        )
    table = {name: [column[name] for column in columns] for name in columns[0]}
    rows = [[name, *(f"{x:,.1f}" for x in [*xs, np.mean(xs)])] for name, xs in table.items()]
    show(["", *(run.name for run in runs), "mean"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", type=Path)
    parser.add_argument("--episodes", type=int, default=100)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compare(arguments.runs or [train(Path(scratch), n) for n in range(5)], arguments.episodes)
