"""Driving `tapm` as a user does."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil

from tapm.programs import session
from tapm.programs.settings.defaults import resolve
from tapm.programs.settings.domains import forget_domains
from tapm.store import checkpoints
from tapm.store.rundir import RunDir

ROOT = Path(__file__).parents[2]
TAPM = [sys.executable, "-m", "tapm.programs.cli"]


def tapm(*args, **options):
    return subprocess.run([*TAPM, *map(str, args)], capture_output=True, text=True, **options)


def run_without_report(config):
    """As `tapm.programs.run` does, for a run whose report would be much like another's."""
    forget_domains()
    run = session.create(resolve(config), config.out)
    result = session.execute(run, report=False)
    assert result["status"] == "completed", result["error"]
    return run.path


def summary(run):
    return json.loads((run / "summary.json").read_text())


def pids(run):
    return {node["name"]: node["pid"] for node in json.loads((run / "nodes.json").read_text())}


def metrics(run, name="evaluator"):
    """A log without the columns that measure time."""
    clocks = ["planning_seconds", "search_seconds", "seconds", "steps_per_second"]
    return pd.read_csv(run / f"{name}.csv").drop(columns=clocks, errors="ignore")


def rows(run):
    path = run / "evaluator.csv"
    return path.read_text().count("\n") - 1 if path.exists() else 0


def steps_in_checkpoint(run):
    """How many single steps the newest checkpoint holds, in the buffer or waiting for it."""
    arrays = checkpoints.find(RunDir(run))[0].with_segments(RunDir(run))
    return sum(array.sum() for name, array in arrays.items() if name.endswith("/acted"))


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def episode(env, policy, seed):
    """The return and the length of one episode in Gymnasium's own loop."""
    (observation, info), total, steps, ends = env.reset(seed=seed), 0, 0, ()
    policy.reset()
    while not any(ends):
        observation, reward, *ends, info = env.step(policy.act(observation, info))
        total, steps = total + reward, steps + 1
    return total, steps
