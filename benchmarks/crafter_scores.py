"""Crafter's score for stored policies, over fresh episodes and by the game's own `info`.

Usage: crafter_scores.py [--episodes N] [RUN ...]
With no run, it first makes three of 100k steps with the defaults, and times them.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from measuring import TAPM, show, watch

from tapm.agents import load_policy
from tapm.envs.simulators.achievements import score
from tapm.store.domain import stored_domain
from tapm.store.logs import last_row
from tapm.store.rundir import RunDir


def play(run: Path, episodes: int) -> list[tuple[dict[str, int], int]]:
    """Each episode's achievements and length. Neither actors nor the evaluator use these seeds."""
    policy, played = load_policy(run, seed=0), []
    with stored_domain(RunDir.open(run)).make_env() as env:
        for seed in range(episodes):
            observation, info = env.reset(seed=seed)
            policy.reset()
            steps, dead, out_of_time = 0, False, False
            while not (dead or out_of_time):
                observation, _, dead, out_of_time, info = env.step(policy.act(observation, info))
                steps += 1
            played.append((info["achievements"], steps))
    return played


def train(folder: Path, seed: int) -> Path:
    run = folder / f"seed={seed}"
    usage = watch([*TAPM, "run", "--env", "crafter", "--seed", seed, "--out", run])
    print(f"Seed {seed} took {usage.seconds:.0f} s.")
    return run


def compare(runs: list[Path], episodes: int) -> None:
    columns = []
    for run in runs:
        achieved, lengths = zip(*play(run, episodes), strict=True)
        rates = {name: np.mean([each[name] > 0 for each in achieved]) for name in achieved[0]}
        trained = last_row(RunDir.open(run), "learner") or {}
        columns.append(
            {
                "steps": trained.get("env_steps", np.nan),
                "score": score(np.array(list(rates.values()))),
                "score over all training episodes": trained.get("score") or np.nan,
                "achievements in an episode": sum(rates.values()),
                "episode length": np.mean(lengths),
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
        compare(arguments.runs or [train(Path(scratch), n) for n in range(3)], arguments.episodes)
