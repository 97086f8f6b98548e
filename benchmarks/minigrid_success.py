"""How often stored policies solve their MiniGrid task, by the task's own reward on fresh layouts.

Usage: minigrid_success.py [--episodes N] RUN ...
"""

import argparse
from pathlib import Path

import numpy as np
from measuring import show

from tapm.agents import load_policy
from tapm.store.domain import stored_domain
from tapm.store.rundir import RunDir


def play(run: Path, episodes: int) -> np.ndarray:
    """Each episode's last reward and length. Neither actors nor the evaluator use these seeds."""
    policy, played = load_policy(run, seed=0), []
    with stored_domain(RunDir.open(run)).make_env() as env:
        for seed in range(episodes):
            observation, info = env.reset(seed=seed)
            policy.reset()
            steps, reward, ended, late = 0, 0.0, False, False
            while not (ended or late):
                observation, reward, ended, late, info = env.step(policy.act(observation, info))
                steps += 1
            played.append((reward, steps))
    return np.array(played).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--episodes", type=int, default=100)
    arguments, rows = parser.parse_args(), []
    for run in arguments.runs:
        rewards, lengths = play(run, arguments.episodes)
        rows.append([run, *(f"{x.mean():.2f}" for x in (rewards > 0, rewards, lengths))])
    show(["Run", "Success", "Return", "Episode length"], rows)
