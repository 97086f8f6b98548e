"""Steps and seconds to each task's target, beside Stable-Baselines3 and SBX with RL Zoo's settings.

All run in turn on this machine, are judged as in `targets.py` at the same intervals, and have their
start-up counted, but not the judging. The peers get an environment of their own, in `.tools/peers`.
One that has run out of time on most of the seeds is spared the others. In full this takes hours.

Each run begins with no compiled code. With `--cached`, `tapm` and SBX keep theirs between runs.
RL Zoo has no settings for our two MiniGrid tasks, so they take those of DoorKey-5x5.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import product
from math import inf
from pathlib import Path
from statistics import median
from typing import NamedTuple

import control
import discovery
from measuring import python_with, show
from targets import SCREENING, TargetTask, measure

from tapm.programs.machine import tune

PINS = [
    "torch==2.13.0",
    "stable-baselines3==2.9.2",
    "rl_zoo3==2.9.2",
    "sbx-rl==0.28.0",
    "jax==0.10.2",
    "minigrid==3.1.0",
    "gymnasium[box2d]==1.4.0",
    "gymnasium-robotics==1.4.2",
    "mujoco==3.3.7",
]
ENVIRONMENT = dict(os.environ)  # before `tune` limits the threads: the peers may use all cores
LIBRARIES, EPISODES = ("sb3", "sbx"), 50


class Contest(NamedTuple):
    task: TargetTask
    every: int  # steps between judgements
    algorithms: tuple[str, ...]
    zoo_entry: str = ""  # whose settings they take, if the task has none of its own
    gym_id: str = ""  # if `task.env` does not say
    has_intents: bool = False  # written by hand, for which the peers get a bonus


MINIGRID = ("ppo",), "MiniGrid-DoorKey-5x5-v0"
FETCH = ("tqc", "tqc-small"), "FetchPickAndPlace-v1", "FetchPickAndPlace-v4"
CONTESTS = {
    "cartpole": Contest(control.TASKS["cartpole"], 2_500, ("ppo", "dqn")),
    "acrobot": Contest(control.TASKS["acrobot"], 2_500, ("ppo", "dqn")),
    "pendulum": Contest(control.TASKS["pendulum"], 1_250, ("sac", "tqc", "crossq", "td3", "ppo")),
    "lander": Contest(control.TASKS["lander"], 20_000, ("ppo", "dqn")),
    "door-key": Contest(discovery.TASKS["DoorKey-8x8"], 5_000, *MINIGRID),
    "unlock-pickup": Contest(discovery.TASKS["UnlockPickup"], 5_000, *MINIGRID),
    "arm": Contest(control.TASKS["arm"], 15_000, *FETCH, has_intents=True),
}


def caches(folder: Path, is_kept: bool) -> dict[str, str]:
    """The variables that give a run its folder for compiled code: a new one, unless it is kept."""
    own = str(folder / "compiled") if is_kept else tempfile.mkdtemp(dir=folder)
    keep_all = {"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0.05"}
    return {"JAX_COMPILATION_CACHE_DIR": own, "NUMBA_CACHE_DIR": own} | keep_all


def ours(contest: Contest, seed: int, out: Path, cache: dict[str, str]) -> tuple[float, float]:
    os.environ.update(cache)
    start = time.time()
    result = measure(contest.task, out, ["--seed", seed, "--eval-every", contest.every], EPISODES)
    return (result.steps, result.stored - start) if result.steps < inf else (inf, inf)


def theirs(
    python: Path, contest: Contest, cache: dict[str, str], **more: object
) -> tuple[float, float]:
    task = contest.task
    gym_id = contest.gym_id or task.env.rpartition(":")[2]
    job = {"gym_id": gym_id, "zoo_entry": contest.zoo_entry or gym_id, "every": contest.every}
    job |= {"target": task.target, "by_success": bool(task.succeeds), "started": time.time()}
    job |= {"screening": SCREENING, "episodes": EPISODES, **more}
    words = [python, Path(__file__).with_name("peers_theirs.py"), json.dumps(job)]
    last = json.loads(subprocess.check_output(words, env=ENVIRONMENT | cache).splitlines()[-1])
    if last["reached"]:
        return last["steps"], last["seconds"]
    stop = "{library} {algorithm} stopped after {steps:,} steps, {seconds:.0f} s, at {score:.2f}"
    print(stop.format(**job | last), file=sys.stderr)
    return inf, inf


def compare(name: str, arguments: argparse.Namespace, python: Path, folder: Path) -> list[list]:
    contest, found = CONTESTS[name], {}
    cache = partial(caches, folder, arguments.cached)
    bonuses = arguments.bonus if contest.has_intents else [0]
    for seed in arguments.seeds:  # so that a machine that slows down does so for all
        results = {"tapm": ours(contest, seed, folder / f"{name}-{seed}", cache())}
        for library, algorithm, bonus in product(arguments.peers, contest.algorithms, bonuses):
            peer = f"{library} {algorithm}" + (f", bonus {bonus:g}" if bonus else "")
            if found.get(peer, []).count((inf, inf)) > len(arguments.seeds) / 2:
                continue  # its median is settled
            job = {"library": library, "algorithm": algorithm, "bonus": bonus, "seed": seed}
            results[peer] = theirs(python, contest, cache(), limit=arguments.limit, **job)
        for learner, result in results.items():
            found.setdefault(learner, []).append(result)
            figures = "{:,} steps, {:.1f} s".format(*result)
            print(f"{name}, {learner}, seed {seed}: {figures}", file=sys.stderr, flush=True)
    medians = {who: [median(x) for x in zip(*runs, strict=True)] for who, runs in found.items()}

    def cell(value: float, own: float) -> str:
        ratio = f" ({value / own:.1f}×)" if own < inf else ""
        return f"{value:,.0f}{ratio}" if value < inf else "not reached"

    return [[name, who, *map(cell, pair, medians["tapm"])] for who, pair in medians.items()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=CONTESTS, default=list(CONTESTS))
    parser.add_argument("--peers", nargs="*", choices=LIBRARIES, default=LIBRARIES)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    parser.add_argument("--cached", action="store_true", help="keep compiled code between runs")
    parser.add_argument("--limit", type=float, default=300, help="seconds for each run of a peer")
    parser.add_argument(
        "--bonus", nargs="+", type=float, default=[0.01, 0.1, 1], help="a step, for each intent"
    )
    arguments, python = parser.parse_args(), python_with("peers", PINS)
    tune()
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            row for x in arguments.tasks for row in compare(x, arguments, python, Path(scratch))
        ]
    show(["Task", "Learner", "Median steps", "Median seconds"], rows)
