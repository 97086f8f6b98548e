"""What the benchmarks share: timing, watching processes, and the Gymnasium baseline."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from rich import box
from rich.console import Console
from rich.table import Table

TAPM = [sys.executable, "-m", "tapm.programs.cli"]
CORES = os.sched_getaffinity(0)


def use_one_core() -> None:
    """Call before JAX or NumPy start threads. Watched commands still get every core."""
    from tapm.programs.machine import tune

    tune()
    os.sched_setaffinity(0, {min(CORES)})


def seconds(
    work: Callable[[], object], repeats: int = 5, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The median time, after one call to warm up."""
    times = []
    for _ in range(repeats + 1):
        start = clock()
        work()
        times.append(clock() - start)
    return sorted(times[1:])[repeats // 2]


def gymnasium_rate(steps: int = 50_000) -> float:
    """Steps a second of a plain loop over `gymnasium.make("Taxi-v4")`, actions drawn in advance."""
    import gymnasium
    import numpy as np

    env, actions = gymnasium.make("Taxi-v4"), np.random.default_rng(0).integers(6, size=steps)

    def loop() -> None:
        env.reset(seed=0)
        for action in actions.tolist():
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return steps / seconds(loop)


class Usage(NamedTuple):
    seconds: float
    peak_rss: float  # bytes, summed over processes, so shared pages count many times
    cpu: dict[int, float]  # seconds by pid


def watch(command: Sequence[object], until: Callable[[], bool] | None = None, **env: str) -> Usage:
    """Runs a command. `seconds` ends when `until()` first holds, or else with the command."""
    start, reached, peak, cpu = time.perf_counter(), None, 0, {}
    words = ["taskset", "--cpu-list", ",".join(map(str, CORES)), *map(str, command)]
    process = psutil.Popen(words, env=os.environ | env, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        time.sleep(0.02 if until else 0.1)
        if until:
            reached = reached or (until() and time.perf_counter())
            continue
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
            cpu |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
    if process.returncode:
        sys.exit(f"{command} ended with status {process.returncode}.")
    return Usage((reached or time.perf_counter()) - start, peak, cpu)


def python_with(name: str, pins: Sequence[str]) -> Path:
    """Of an environment of its own in `.tools`, for libraries that cannot run beside ours."""
    from tapm.programs.bootstrap import TOOLS, find_uv

    python = TOOLS / name / "bin" / "python"
    if not python.exists():
        subprocess.check_call([find_uv(), "venv", "--quiet", "--python=3.11", python.parents[1]])
    # Without bytecode, their imports would be timed as seconds slower than they are.
    install = [find_uv(), "pip", "install", "--quiet", "--compile-bytecode", f"--python={python}"]
    subprocess.check_call([*install, *pins])
    return python


def show(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    table = Table(*header, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*map(str, row))
    Console(width=160, markup=False).print(table)
