"""The simulator path's speed and memory, beside a bare loop, one actor, and a shorter run.

Name the parts to run, or none for all: overhead, scaling, crowd, memory. Further words are flags
for the middle two, such as --runtime=slurm --hosts=2; then TMPDIR must be shared by the hosts.
"""

import json
import runpy
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from measuring import TAPM, show, watch

from tapm.analysis import load_run
from tapm.envs import Simulator, from_simulator

HERE = Path(__file__).absolute()
ENV, LEARNED = (f"--env={HERE}:{name}" for name in ("slowed", "slow_garden"))
PARTS = "overhead", "scaling", "crowd", "memory"


class Slow(gymnasium.Wrapper):
    """A step computes for `busy` seconds more, and waits for `wait`."""

    def __init__(self, env: gymnasium.Env, busy: float, wait: float) -> None:
        super().__init__(env)
        self.busy, self.wait = busy, wait

    def step(self, action: int) -> tuple:
        end = time.perf_counter() + self.busy
        while time.perf_counter() < end:
            pass
        if self.wait:
            time.sleep(self.wait)
        return self.env.step(action)


def slowed(busy: float = 0, wait: float = 0, items: int = 6) -> Simulator:
    """The tutorial, with room for `items` - 1 of each material."""
    shop = runpy.run_path(str(HERE.parent.parent / "examples" / "workshop.py"))
    shop["SIZES"].update(dict.fromkeys(shop["MATERIALS"], items))
    plain = shop["workshop"]()
    return from_simulator(
        lambda: Slow(shop["Workshop"](), busy, wait),
        features=plain.features,
        sizes=plain.sizes,
        options={name: shop["do"](job) for job, name in enumerate(shop["JOBS"])},
        intents=plain.intents,
        max_steps=plain.max_steps,
    )


def slow_garden(wait: float) -> Simulator:
    """The example with two learned options."""
    plain = runpy.run_path(str(HERE.parent.parent / "examples" / "garden.py"))["garden"]()
    return replace(plain, make_env=lambda: Slow(plain.make_env(), 0, wait))


def bare_rate(simulator: Simulator, steps: int) -> float:
    """Random skills in a plain loop, with no features, intents or plan."""
    env, rng, done = simulator.make_env(), np.random.default_rng(0), 0
    (observation, info), start = env.reset(seed=0), time.perf_counter()
    while done < steps:
        script = simulator.options[rng.integers(simulator.num_options)].begin(
            observation, info, rng
        )
        try:
            action = next(script)
            while True:
                observation, _, *ends, info = env.step(action)
                done += 1
                if any(ends):
                    observation, info = env.reset()
                    break
                action = script.send((observation, info))
        except StopIteration:
            pass
    return done / (time.perf_counter() - start)


def run_rate(scratch: Path, steps: int, *flags: Any, env: str = ENV) -> tuple[float, Counter[str]]:
    """Steps a second over the last three quarters of a run, and each node's CPU seconds."""
    out = Path(tempfile.mkdtemp(dir=scratch), "run")
    budget = [f"--steps={steps}", f"--eval-every={steps // 4}", "--eval-episodes=1"]
    usage = watch([*TAPM, env, *budget, "--block-size=200", "--no-report", "--out", out, *flags])
    log = load_run(out).learner.iloc[[1, -1]].diff().iloc[-1]
    cpu: Counter[str] = Counter()
    for node in json.loads((out / "nodes.json").read_text()):
        cpu[node["name"].partition("-")[0]] += usage.cpu.get(node["pid"], 0)
    return log["env_steps"] / log["seconds"], cpu


def overhead(scratch: Path) -> None:
    rows = []
    for busy, steps in ((2e-4, 40_000), (5e-4, 40_000)):
        bare = bare_rate(slowed(busy), steps // 10)
        rate, cpu = run_rate(scratch, steps, "--actors=1", "--env-args", f"busy={busy}")
        shares = ", ".join(f"{name} {x / cpu.total():.0%}" for name, x in cpu.most_common())
        rows.append(
            (f"{busy * 1e3:g} ms", f"{rate:,.0f}", f"{bare:,.0f}", f"{rate / bare:.0%}", shares)
        )
    show(["A step", "One actor on Launchpad, steps/s", "A bare loop", "Ratio", "CPU time"], rows)


def scaling(scratch: Path, actors: int, wait: float, env: str, flags: list[str]) -> None:
    """Beside one actor, on a step that waits. Each actor waits for 32 s in all."""
    waiting, steps = [*flags, "--env-args", f"wait={wait}"], round(32 / wait)
    one, _ = run_rate(scratch, steps, "--actors=1", *waiting, env=env)
    many, _ = run_rate(scratch, steps * actors, f"--actors={actors}", *waiting, env=env)
    row = f"{one:,.0f}", f"{many:,.0f}", f"{many / one:.1f}×"
    show(["One actor, steps/s", f"{actors} actors", "Ratio"], [row])


def memory(scratch: Path) -> None:
    rows = []
    for steps in (50_000, 500_000):
        out, budget = scratch / f"memory-{steps}", [f"--steps={steps}", "--eval-episodes=2"]
        usage = watch([*TAPM, ENV, "--env-args=items=3", *budget, "--no-report", "--out", out])
        rate = steps / load_run(out).learner["seconds"].iloc[-1]
        rows.append((f"{steps:,}", f"{rate:,.0f}", f"{usage.peak_rss / 1e9:.2f} GB"))
    show(["Steps", "Steps/s", "Peak memory"], rows)


if __name__ == "__main__":
    extra = [word for word in sys.argv[1:] if word.startswith("-")]
    wanted = [word for word in sys.argv[1:] if word not in extra] or PARTS
    with tempfile.TemporaryDirectory() as folder:
        if "overhead" in wanted:
            overhead(Path(folder))
        if "scaling" in wanted:
            scaling(Path(folder), 16, 0.005, ENV, extra)
        if "crowd" in wanted:
            scaling(Path(folder), 64, 0.02, LEARNED, extra)
        if "memory" in wanted:
            memory(Path(folder))
