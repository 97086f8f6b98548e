"""What is learned on simulators with default settings and on the default runtime, by seed.

Name the parts to run, or none for all: car, blackjack, crafting, reuse.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from measuring import show

from tapm.agents.evaluation.fresh import evaluate
from tapm.analysis import load_run
from tapm.analysis.runs import first_success
from tapm.programs import make_config, run

ROOT, SEEDS = Path(__file__).absolute().parent.parent, range(5)
DRAWN = f"{ROOT}/tests/support/crafting_worlds.py:world"
WORLDS = {
    "The tutorial": {"env": f"{ROOT}/examples/workshop.py:workshop"},
    "14 skills, 25 useless": {
        "env_args": {"seed": 0, "chain": 14, "useless": 25, "max_steps": 500}
    },
}
ARMS = {
    "learned": {"steps": 20_000},
    "--threshold 0": {"steps": 20_000, "threshold": 0},
    "everything": {"steps": 72_000, "affordances": "everything"},
}


def learn(scratch: str, *settings: dict[str, Any]) -> Path:
    out = Path(tempfile.mkdtemp(dir=scratch), "run")
    return run(make_config({"out": out}, *settings))


def scored(scratch: str, name: str, steps: int, episodes: int) -> None:
    returns = []
    for seed in SEEDS:
        settings = {"env": f"gym:{name}", "steps": steps, "eval_every": steps, "seed": seed}
        returns.append(f"{evaluate(learn(scratch, settings), episodes, seed)['mean_return']:.4g}")
        print(name, seed, returns[-1], flush=True)
    show(["Environment", "Steps", "Mean return, by seed"], [[name, steps, ", ".join(returns)]])


def steps_to_learn(scratch: str, seed: int, *settings: dict[str, Any]) -> str:
    """In thousands, to the first evaluation with 90% success."""
    fixed = {"env": DRAWN, "seed": seed, "eval_every": 1000, "eval_episodes": 10}
    log = load_run(learn(scratch, fixed, *settings)).evaluator
    first = first_success(log["env_steps"], log["success_rate"], 0.9)
    return f"{first / 1000:g}" if np.isfinite(first) else f">{log['env_steps'].max() // 1000}"


def reuse(scratch: str) -> None:
    """A run learns to make item 7 of a chain. Others then go on from it, or start afresh."""
    world, budget = {"seed": 2, "max_steps": 250}, {"steps": 10_000}
    first = {"env": DRAWN, "env_args": world | {"goal": 7}, "steps": 10_000, "eval_every": 10_000}
    sources = [learn(scratch, first, {"seed": seed}) for seed in SEEDS]
    tasks = {
        "Item 9 instead": {"goal": 9},
        "Item 7, with item 4 by another skill": {"goal": 7, "moved": 4},
    }
    rows = []
    for name, change in tasks.items():
        task = budget | {"env_args": world | change}
        afresh = [steps_to_learn(scratch, seed, task) for seed in SEEDS]
        going_on = [steps_to_learn(scratch, x, task, {"start_from": sources[x]}) for x in SEEDS]
        rows.append([name, " ".join(afresh), " ".join(going_on)])
    show(["Thousand steps to 90% success, by seed", "Afresh", "--start-from"], rows)


def crafting(scratch: str) -> None:
    rows = []
    for name, world in WORLDS.items():
        cells = [[steps_to_learn(scratch, x, world, arm) for x in SEEDS] for arm in ARMS.values()]
        rows.append([name, *map(" ".join, cells)])
        print(rows[-1], flush=True)
    show(["Thousand steps to 90% success, by seed", *ARMS], rows)


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["car", "blackjack", "crafting", "reuse"]
    with tempfile.TemporaryDirectory() as folder:
        if "car" in wanted:
            scored(folder, "MountainCar-v0", 200_000, 200)
        if "blackjack" in wanted:
            scored(folder, "Blackjack-v1", 500_000, 100_000)
        if "crafting" in wanted:
            crafting(folder)
        if "reuse" in wanted:
            reuse(folder)
