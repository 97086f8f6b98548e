"""Giving each run of a grid its directory. A run is known by its settings, never by its name."""

import itertools
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from ...analysis.groups import INCIDENTAL
from ...store.rundir import RunDir
from ...store.sweeps import check_usable, runs_folder
from .. import session
from ..settings.resolved import Settings, stored_settings
from .grid import Point


class SweepRun(NamedTuple):
    run: RunDir
    settings: Settings

    @property
    def completed(self) -> bool:
        return self.run.exists() and self.run.summary()["status"] == "completed"

    def create(self) -> None:
        if not self.run.exists():
            session.create(self.settings, str(self.run.path))


class SweepPlan(NamedTuple):
    directory: Path
    jobs: list[SweepRun]
    others: int  # runs in the directory that this grid does not ask for


def make_plan(points: Sequence[Point], directory: Path) -> SweepPlan:
    """Finds the runs that `directory` has already, and names the rest. Writes nothing."""
    check_usable(directory)
    present = sorted(runs_folder(directory).glob("*"))
    runs = [RunDir.open(path) for path in present if RunDir(path).exists()]
    runs.sort(key=lambda run: run.summary()["env_steps"])  # of two copies, the further one counts
    known = {_identity(stored_settings(run)): run for run in runs}
    taken = {path.name.casefold() for path in present}
    jobs: dict[str, SweepRun] = {}
    for name, settings in points:
        if (identity := _identity(settings)) not in jobs:
            run = known.get(identity) or RunDir(runs_folder(directory) / _claim(name, taken))
            jobs[identity] = SweepRun(run, settings)
    return SweepPlan(directory, list(jobs.values()), len(runs) - len(known.keys() & jobs.keys()))


def _identity(settings: Settings) -> str:
    telling = {name: x for name, x in asdict(settings.config).items() if name not in INCIDENTAL}
    return json.dumps(telling, sort_keys=True, default=str)


def _claim(name: str, taken: set[str]) -> str:
    names = (f"{name}+{n}" if n > 1 else name for n in itertools.count(1))
    free = next(each for each in names if each.casefold() not in taken)
    taken.add(free.casefold())
    return free
