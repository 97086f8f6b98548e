"""Steps and seconds to 0.9 success on MiniGrid: learned options beside Stable-Baselines3's PPO.

PPO gets an environment of its own, in `.tools/ppo`. In full this takes one to two hours.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import pandas as pd
from measuring import TAPM, show, watch

from tapm.programs.bootstrap import ROOT, TOOLS, find_uv

BONUSES = {  # the best for each peer, on seed 100
    "MiniGrid-DoorKey-8x8-v0": {"plain": 0, "bonus": 0.03, "memory": 0.5},
    "MiniGrid-UnlockPickup-v0": {"plain": 0, "bonus": 0.5, "memory": 0.5},
}
PINS = ["torch==2.13.0", "stable-baselines3==2.9.2", "minigrid==3.1.0", "scipy"]
SUCCESS, EPISODES, EVERY, OUR_STEPS = 0.9, 30, 5_000, 60_000
VARIANTS = {
    "plain": [],
    "bonus": ["--with-bonus"],
    "memory": ["--with-bonus", "--with-memory"],
}
NEVER = float("inf"), float("inf")


def their_python() -> Path:
    python = TOOLS / "ppo" / "bin" / "python"
    if not python.exists():
        make = [find_uv(), "venv", "--quiet", "--seed", "--python=3.11"]
        subprocess.check_call([*make, python.parents[1]])
    subprocess.check_call([python, "-m", "pip", "install", "--quiet", "--no-compile", *PINS])
    return python


def ours(task: str, seed: int, steps: int, out: Path) -> tuple[float, float]:
    """The seconds include starting, and all evaluation."""

    def reached() -> list[int]:
        file = out / "evaluator.csv"
        if not (file.exists() and file.stat().st_size):
            return []
        return pd.read_csv(file).query(f"success_rate >= {SUCCESS}")["env_steps"].tolist()

    flags = ["--steps", min(steps, OUR_STEPS), "--eval-every", EVERY, "--eval-episodes", EPISODES]
    command = [*TAPM, "run", "--env", f"minigrid:{task}", "--seed", seed, "--out", out, *flags]
    usage = watch([*command, "--no-report"], lambda: bool(reached()))
    return (reached()[0], usage.seconds) if reached() else NEVER


def theirs(python: Path, folder: Path, task: str, *flags: object) -> tuple[float, float]:
    """The seconds leave out both. It finds the intents through `folder`."""
    script = Path(__file__).with_name("ppo_theirs.py")
    words = [python, script, task, *flags, "--every", EVERY, "--episodes", EPISODES]
    words += ["--success", SUCCESS]
    printed = subprocess.check_output(map(str, words), env=os.environ | {"PYTHONPATH": str(folder)})
    last = json.loads(printed.splitlines()[-1])
    return (last["steps"], last["seconds"]) if last["reached"] else NEVER


def compare(task: str, arguments: argparse.Namespace, python: Path, folder: Path) -> list[list]:
    seeds, steps = range(arguments.seeds), arguments.steps

    def run(name: str, seed: int) -> tuple[float, float]:
        if name == "tapm":
            result = ours(task, seed, steps, folder / f"{task}-{seed}")
        else:
            flags = [*VARIANTS[name], "--steps", steps, "--bonus", BONUSES[task][name]]
            result = theirs(python, folder, task, *flags, "--seed", seed)
        outcome = "not reached" if result == NEVER else "{:,} steps, {:.0f} s".format(*result)
        print(f"{task}, {name}, seed {seed}: {outcome}", file=sys.stderr, flush=True)
        return result

    found = {"tapm": [run("tapm", seed) for seed in seeds]}
    found |= {f"PPO, {name}": [run(name, seed) for seed in seeds] for name in arguments.peers}
    medians = {name: [median(x) for x in zip(*runs, strict=True)] for name, runs in found.items()}

    def cell(value: float, own: float) -> str:
        ratio = "" if own in NEVER else f" ({value / own:.1f}×)"
        return "not reached" if value in NEVER else f"{value:,.0f}{ratio}"

    def by_seed(name: str) -> str:
        return " / ".join("-" if run == NEVER else f"{run[0]:,}" for run in found[name])

    return [
        [task, name, by_seed(name), *map(cell, pair, medians["tapm"])]
        for name, pair in medians.items()
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=BONUSES, default=list(BONUSES))
    parser.add_argument("--peers", nargs="*", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=200_000, help="after which PPO gives up")
    arguments, python = parser.parse_args(), their_python()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "tapm").symlink_to(ROOT)
        rows = [
            x for task in arguments.tasks for x in compare(task, arguments, python, Path(scratch))
        ]
    show(["Task", "Learner", "Steps by seed", "Median steps", "Median seconds"], rows)
