"""How many steps a run needs until its stored policy reaches a target.

Each run has the task's budget. Its newest stored policy plays a few episodes in the environment's
own loop, and if those reach the target, `--episodes` others. If they do too, the run is stopped.
It is suspended while they play, so that they take none of its time.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import psutil
from measuring import TAPM, show

from tapm.agents import load_policy
from tapm.envs import Simulator
from tapm.programs.machine import tune
from tapm.store.domain import stored_domain
from tapm.store.rundir import RunDir

SCREENING = 5  # episodes


class TargetEpisode(NamedTuple):
    domain: Simulator
    first: Any  # observation
    last: tuple[Any, dict]  # observation and `info`
    total: float  # reward


def succeeded(episode: TargetEpisode) -> bool:
    """By the domain's own test."""
    return episode.domain.succeeded(episode.domain.read(*episode.last))


class TargetTask(NamedTuple):
    env: str
    target: float  # the mean score
    steps: int
    succeeds: Callable[[TargetEpisode], bool] | None = None  # an episode's score, if not its return
    flags: tuple[str, ...] = ()


class Result(NamedTuple):
    steps: float
    score: float
    mean_return: float
    stored: float  # when the policy was, in seconds since the epoch


def judge(task: TargetTask, out: Path, episodes: int, screen: bool) -> Result:
    """The stored policy's result. Neither actors nor the evaluator use these seeds.

    With `screen`, it plays a few other episodes first, and no more if it fails those.
    """
    run, is_plain = RunDir.open(out), task.env.startswith("gym:")
    stored = (out / "policy.npz").stat().st_mtime
    policy, steps = load_policy(out, seed=0), int(run.policy()["env_steps"])
    domain = stored_domain(run)

    def play(seed: int) -> tuple[float, float]:
        (first, info), total, ends = env.reset(seed=seed), 0.0, []
        observation = first
        policy.reset()
        while not any(ends):
            observation, reward, *ends, info = env.step(policy.act(observation, info))
            total += reward
        episode = TargetEpisode(domain, first, (observation, info), total)
        return task.succeeds(episode) if task.succeeds else total, total

    def is_promising() -> bool:
        scores = (play(episodes + steps + n)[0] for n in range(SCREENING))
        return all(scores) if task.succeeds else np.mean([*scores]) >= task.target

    with gymnasium.make(task.env.removeprefix("gym:")) if is_plain else domain.make_env() as env:
        if screen and not is_promising():
            return Result(steps, -np.inf, -np.inf, stored)
        return Result(steps, *np.mean([play(seed) for seed in range(episodes)], axis=0), stored)


@contextmanager
def suspended(pid: int, pauses: list[tuple[float, float]]) -> Iterator[None]:
    """Holds a process and its descendants still, and adds the start and end to `pauses`."""
    family = [parent := psutil.Process(pid), *parent.children(recursive=True)]

    def tell(action: Callable[[psutil.Process], None]) -> None:
        for process in family:
            with suppress(psutil.NoSuchProcess):
                action(process)

    try:
        tell(psutil.Process.suspend)
        start = time.time()
        yield
        pauses.append((start, time.time()))
    finally:
        tell(psutil.Process.resume)


def measure(task: TargetTask, out: Path, flags: list, episodes: int) -> Result:
    """The result that reached the target, or else the last one, with infinite steps.

    Its time is put back by the pauses before it.
    """

    def without_pauses(result: Result) -> Result:
        idle = sum(end - start for start, end in pauses if end < result.stored)
        return result._replace(stored=result.stored - idle)

    flags = ["--env", task.env, "--steps", task.steps, "--eval-episodes", 1, *task.flags, *flags]
    command = [*TAPM, "run", *map(str, flags), "--no-report", "--out", out]
    log, policy, seen, pauses = out.with_suffix(".log"), out / "policy.npz", 0, []
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        while process.poll() is None:
            time.sleep(0.2)
            if policy.exists() and seen != (seen := policy.stat().st_mtime_ns):
                with suspended(process.pid, pauses):
                    result = judge(task, out, episodes, screen=True)
                if result.score >= task.target:
                    process.terminate()
                    return without_pauses(result)
    if process.returncode:
        raise SystemExit(log.read_text())
    result = without_pauses(judge(task, out, episodes, screen=False))
    return result if result.score >= task.target else result._replace(steps=np.inf)


def main(tasks: Mapping[str, TargetTask], description: str | None) -> None:
    parser = argparse.ArgumentParser(
        description=description, epilog="Other flags go to `tapm run`.", allow_abbrev=False
    )
    parser.add_argument("--tasks", nargs="+", choices=tasks, default=list(tasks))
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    parser.add_argument("--episodes", type=int, default=50, help="that confirm a result")
    parser.add_argument("--keep", type=Path, help="a folder for the runs")
    (arguments, more), rows = parser.parse_known_args(), []
    tune()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(arguments.keep or scratch)).mkdir(parents=True, exist_ok=True)
        for name in arguments.tasks:
            task, results = tasks[name], []
            for seed in arguments.seeds:
                out, flags = folder / f"{name}-{seed}", ["--seed", seed, *more]
                results.append(last := measure(task, out, flags, arguments.episodes))
                figures = f"{last.steps} steps, {last.score:.2f}, return {last.mean_return:.2f}"
                print(f"{name}, seed {seed}: {figures}", flush=True)
            steps, scores, *_ = zip(*results, strict=True)
            shown = [
                f"{x / 1000:g}k" if x < np.inf else "not reached" for x in (median(steps), *steps)
            ]
            rows.append(
                [name, task.target, shown[0], ", ".join(shown[1:]), f"{median(scores):.2f}"]
            )
    show(["Task", "Target", "Median steps", "By seed", "Median score"], rows)
