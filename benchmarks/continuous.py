"""Returns on continuous actions after equal steps, on the scale from random play to SBX's SAC.

Both have their default settings. Each final policy plays the same episodes in the task's own loop.
Needs the extra `robotics`, for MuJoCo. The peer gets the environment of `peers.py`.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import gymnasium
from measuring import TAPM, python_with, show
from peers import ENVIRONMENT, EPISODES, PINS
from targets import TargetTask, judge

from tapm.programs.machine import tune

TASKS = "InvertedDoublePendulum-v5", "Reacher-v5"


def at_random(gym_id: str) -> float:
    total = 0.0
    with gymnasium.make(gym_id) as env:
        env.action_space.seed(0)
        for seed in range(EPISODES):
            ends, _ = [], env.reset(seed=seed)
            while not any(ends):
                _, reward, *ends, _ = env.step(env.action_space.sample())
                total += float(reward)
    return total / EPISODES


def ours(gym_id: str, steps: int, seed: int) -> float:
    task = TargetTask(f"gym:{gym_id}", 0, steps)
    with tempfile.TemporaryDirectory() as scratch:
        flags = ["--env", task.env, "--steps", steps, "--seed", seed, "--eval-episodes", 3]
        out = Path(scratch, "run")
        subprocess.check_call(
            [*TAPM, "run", *map(str, flags), "--quiet", "--no-report", "--out", out]
        )
        return judge(task, out, EPISODES, screen=False).mean_return


def theirs(gym_id: str, steps: int, seed: int) -> float:
    script = Path(__file__).with_name("continuous_theirs.py")
    words = [python_with("peers", PINS), script, gym_id, *map(str, (steps, seed, EPISODES))]
    return float(subprocess.check_output(words, env=ENVIRONMENT).splitlines()[-1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=TASKS)
    parser.add_argument("--steps", type=int, default=50_000)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(3))
    parser.add_argument("--peer-seeds", nargs="+", type=int, default=range(3))
    given, rows = parser.parse_args(), []
    tune()
    for gym_id in given.tasks:
        floor, medians = at_random(gym_id), []
        for learner, seeds in ((ours, given.seeds), (theirs, given.peer_seeds)):
            returns = [learner(gym_id, given.steps, seed) for seed in seeds]
            print(gym_id, learner.__name__, *(f"{x:.2f}" for x in returns), file=sys.stderr)
            medians.append(median(returns))
        share = (medians[0] - floor) / (medians[1] - floor)
        rows.append([gym_id, *(f"{x:.1f}" for x in (floor, *medians)), f"{share:.0%}"])
    show(["Task", "Random", "tapm", "SAC", "Of the way to SAC"], rows)
