"""Steps until control tasks, robots and pictures reach their targets, with default settings.

Each run has the task's budget. Its newest stored policy plays a few episodes in the environment's
own loop, and if those reach the target, `--episodes` others. If they do too, the run is stopped. A
busy machine may skip a snapshot. Needs the extras `box2d`, `robotics` and `minigrid`.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import gymnasium
import numpy as np
from measuring import TAPM, show

from tapm.agents import load_policy
from tapm.programs.machine import tune
from tapm.store.domain import stored_domain
from tapm.store.rundir import RunDir

HERE = Path(__file__).parent
DOMAINS, ARM = HERE / "control_domains.py", HERE.parent / "examples" / "arm.py"
SCREENING = 5  # episodes


class Task(NamedTuple):
    env: str  # and any more flags
    target: float  # the mean return or, for a domain of our own, the success rate
    steps: int


TASKS = {
    "cartpole": Task("gym:CartPole-v1", 475, 100_000),
    "acrobot": Task("gym:Acrobot-v1", -100, 100_000),
    "pendulum": Task("gym:Pendulum-v1", -200, 50_000),
    "car": Task("gym:MountainCarContinuous-v0", 90, 100_000),
    "lander": Task("gym:LunarLander-v3", 200, 400_000),
    "lander-continuous": Task("gym:LunarLanderContinuous-v3", 200, 400_000),
    "controllers": Task(f"{DOMAINS}:maze_with_controllers", 0.9, 60_000),
    "moves": Task(f"{DOMAINS}:maze_with_moves", 0.9, 500_000),
    "arm": Task(f"{ARM}:arm", 0.9, 300_000),
    "arm-flat": Task(f"{ARM}:arm", 0.9, 300_000),
    "pixels": Task(f"{DOMAINS}:door_key_from_pixels", 0.9, 150_000),
}


def score(task: Task, out: Path, episodes: int, screen: bool) -> tuple[int, float]:
    """The stored policy's steps and score. Neither actors nor the evaluator use these seeds.

    With `screen`, it plays a few other episodes first, and no more if it fails those.
    """
    run, is_plain = RunDir.open(out), task.env.startswith("gym:")
    policy, steps = load_policy(out, seed=0), int(run.policy()["env_steps"])
    domain = stored_domain(run)

    def play(seed: int) -> float:
        (observation, info), total, ends = env.reset(seed=seed), 0.0, []
        policy.reset()
        while not any(ends):
            observation, reward, *ends, info = env.step(policy.act(observation, info))
            total += reward
        return total if is_plain else domain.succeeded(domain.read(observation, info))

    with gymnasium.make(task.env.removeprefix("gym:")) if is_plain else domain.make_env() as env:
        few = range(episodes + steps, episodes + steps + SCREENING)
        if screen and (mean := np.mean([play(seed) for seed in few])) < task.target:
            return steps, float(mean)
        return steps, float(np.mean([play(seed) for seed in range(episodes)]))


def measure(task: Task, out: Path, flags: list, episodes: int) -> tuple[float, float]:
    """The steps at which it reached the target, or infinity, and its score then or at the end."""
    flags = ["--env", task.env, "--steps", task.steps, "--eval-episodes", 1, *flags]
    command = [*TAPM, "run", *map(str, flags), "--no-report", "--out", out]
    log, policy, seen = out.with_suffix(".log"), out / "policy.npz", 0
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        while process.poll() is None:
            time.sleep(0.2)
            if policy.exists() and seen != (seen := policy.stat().st_mtime_ns):
                steps, mean = score(task, out, episodes, screen=True)
                if mean >= task.target:
                    process.terminate()
                    return steps, mean
    if process.returncode:
        raise SystemExit(log.read_text())
    steps, mean = score(task, out, episodes, screen=False)
    return steps if mean >= task.target else np.inf, mean


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `tapm run`.")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    parser.add_argument("--episodes", type=int, default=50, help="that confirm a result")
    parser.add_argument("--keep", type=Path, help="a folder for the runs")
    (arguments, more), rows = parser.parse_known_args(), []
    tune()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.tasks:
            task, results = TASKS[name], []
            own = ["--env-args", "flat=true"] if name.endswith("-flat") else []
            for seed in arguments.seeds:
                out = Path(arguments.keep or scratch, f"{name}-{seed}")
                results.append(
                    measure(task, out, [*own, "--seed", seed, *more], arguments.episodes)
                )
                print(
                    f"{name}, seed {seed}: {results[-1][0]} steps, {results[-1][1]:.2f}", flush=True
                )
            steps, scores = zip(*results, strict=True)
            shown = [
                f"{x / 1000:g}k" if x < np.inf else "not reached" for x in (median(steps), *steps)
            ]
            rows.append(
                [name, task.target, shown[0], ", ".join(shown[1:]), f"{median(scores):.2f}"]
            )
    show(["Task", "Target", "Median steps", "By seed", "Median score"], rows)
