"""Learning from logs of the tutorial's workshop: how well the policy does, and what it costs.

python benchmarks/logs.py 3000 --careless 0 0.3 0.7 --seeds 3
python benchmarks/logs.py 250000 1000000 --careless 0.7
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).parents[1] / "examples"
sys.path.insert(0, str(EXAMPLES))

from workshop import JOBS, PLACES, SIZES, WORK, Workshop  # noqa: E402

TAPM = [sys.executable, "-m", "tapm.programs.cli"]
NAMES = list(JOBS)
MAKES = {item: job for job, (item, _, _, chance) in JOBS.items() if chance}


def next_job(state: dict, item: str = "radio") -> str:
    """What an expert does to get an item. That never fails for want of anything."""
    _, tools, costs, _ = JOBS[MAKES[item]]
    lacking = [x for x, count in (dict.fromkeys(tools, 1) | costs).items() if state[x] < count]
    return next_job(state, lacking[0]) if lacking else MAKES[item]


def write_log(path: Path, tries: int, careless: float, seed: int) -> None:
    """The log of an expert who takes any job at all in the share `careless` of the tries."""
    env, rng = Workshop(), np.random.default_rng(seed)
    state, steps = env.reset(seed=seed)[0], 0
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        nexts = [f"next_{x}" for x in SIZES]
        writer.writerow(["option", *SIZES, *nexts, "duration", "reward", "terminal"])
        for lot, other in zip(rng.random(tries), rng.integers(len(NAMES), size=tries), strict=True):
            job = int(other) if lot < careless else NAMES.index(next_job(state))
            duration, env.state["place"] = (job - state["place"]) % PLACES + 1, job % PLACES
            after, reward, is_over, *_ = env.step(WORK + job)
            values = (x[item] for x in (state, after) for item in SIZES)
            writer.writerow([NAMES[job], *values, duration, reward, int(is_over)])
            state, steps = after, steps + duration
            if is_over or steps >= 200:
                state, steps = env.reset()[0], 0


def measure(tries: int, careless: float, seed: int, episodes: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        log, out = Path(folder, "tries.csv"), Path(folder, "run")
        write_log(log, tries, careless, seed)
        command = [*TAPM, "run", "--env", f"log:{log}", "--out", out]
        _, status, used = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        assert not status
        row = json.loads((out / "summary.json").read_text())["evaluation"]
        where = ["--env", f"{EXAMPLES}/workshop.py:workshop", "--episodes", str(episodes)]
        played = json.loads(subprocess.check_output([*TAPM, "evaluate", out, *where, "--json"]))
    return (
        f"{tries:,} tries, {careless:.0%} careless, seed {seed}: "
        f"success {played['success_rate']:.0%} in {played['episode_length']:.0f} steps, "
        f"predicted {row['held_out_predicted']:.1%}, "
        f"{used.ru_utime + used.ru_stime:.1f} s of CPU, {used.ru_maxrss / 1e6:.2f} GB"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tries", type=int, nargs="+")
    parser.add_argument("--careless", type=float, nargs="+", default=[0.3])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--episodes", type=int, default=30)
    args = parser.parse_args()
    for tries in args.tries:
        for careless in args.careless:
            for seed in range(args.seeds):
                print(measure(tries, careless, seed, args.episodes), flush=True)
