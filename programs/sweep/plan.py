"""Giving each run of a grid its directory. A run is known by its settings, never by its name."""

import itertools
import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from ...analysis.groups import INCIDENTAL
from ...analysis.runs import planned_runs
from ...envs import UsageError
from ...store.rundir import FORMAT_VERSION, RunDir, write_json
from .. import session
from ..settings.config import Config
from .grid import Point

_OURS = ("summary.json", "report.html", "figures", "runs", "slurm", "verdicts.csv")


class Job(NamedTuple):
    run: RunDir
    config: Config

    @property
    def completed(self) -> bool:
        return self.run.exists() and self.run.summary()["status"] == "completed"

    def create(self) -> None:
        if not self.run.exists():
            session.create(self.config)


class Plan(NamedTuple):
    directory: Path
    jobs: list[Job]
    others: int  # runs in the directory that this grid does not ask for


def make_plan(points: Sequence[Point], directory: Path) -> Plan:
    """Finds the runs that `directory` has already, and names the rest. Writes nothing."""
    if planned_runs(directory) is None:
        for name in _OURS:
            if (directory / name).exists():
                raise UsageError(f"{directory} has {name} but is no sweep. Choose another --out.")
    present = sorted((directory / "runs").glob("*"))
    runs = [RunDir.open(path) for path in present if RunDir(path).exists()]
    runs.sort(key=lambda run: run.summary()["env_steps"])  # of two copies, the further one counts
    known = {_identity(session.stored_config(run)): run for run in runs}
    taken = {path.name.casefold() for path in present}
    jobs: dict[str, Job] = {}
    for name, config in points:
        if (identity := _identity(config)) not in jobs:
            run = known.get(identity) or RunDir(directory / "runs" / _claim(name, taken))
            jobs[identity] = Job(run, replace(config, out=str(run.path)))
    return Plan(directory, list(jobs.values()), len(runs) - len(known.keys() & jobs.keys()))


def record(plan: Plan) -> None:
    names = [job.run.path.relative_to(plan.directory).as_posix() for job in plan.jobs]
    write_json(plan.directory / "sweep.json", {"format_version": FORMAT_VERSION, "runs": names})


def _identity(config: Config) -> str:
    settings = {name: value for name, value in asdict(config).items() if name not in INCIDENTAL}
    return json.dumps(settings | {"env_args": config.env_args or {}}, sort_keys=True, default=str)


def _claim(name: str, taken: set[str]) -> str:
    names = (f"{name}+{n}" if n > 1 else name for n in itertools.count(1))
    free = next(each for each in names if each.casefold() not in taken)
    taken.add(free.casefold())
    return free
