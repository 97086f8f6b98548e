"""From a sweep file to the checked settings and the directory of each run.

A run that is already in the directory is recognised by its settings, never by its name.
"""

import itertools
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from ...analysis.runs import INCIDENTAL
from ...envs.inputs import UsageError, unknown
from ...store.rundir import RunDir
from ...store.sweeps import check_usable, runs_folder
from .. import session
from ..settings.checks import check_no_cluster_settings
from ..settings.config import CLUSTER_FIELDS, FIELDS, Config, make_config, named_values
from ..settings.defaults import resolve
from ..settings.parts import parse_env_args
from ..settings.resolved import Settings, stored_settings

MAX_RUNS = 10_000
MAX_NAME_BYTES = 150
_WHOLE_SWEEP = ("out", *CLUSTER_FIELDS)
_ENV_ARG = "env_args."
_LISTS = ("plan_affordances", "hidden")  # settings of which one value is a list

Axes = dict[str, list[Any]]  # a fixed setting is an axis of one value


class Point(NamedTuple):
    """One run of a grid, before it has a directory."""

    name: str  # from the settings that vary; fit for a directory, but not always unique
    settings: Settings


class Grid(NamedTuple):
    points: list[Point]
    launch: Config  # what holds for the whole sweep: `out`, a `runtime` of slurm, cluster settings


def expand(table: Mapping[str, Any], flags: Mapping[str, Any]) -> Grid:
    """Every run that a sweep file's `table` describes. `flags` override it. Writes nothing."""
    top = _normal(table)
    grids = top.pop("grid", {})
    grids = grids if isinstance(grids, list) else [grids]
    if not grids or not all(isinstance(grid, Mapping) for grid in grids):
        raise UsageError("grid must be a table: a line [grid], then lines such as seeds = [0, 1].")
    shared = {name: top.pop(name) for name in _WHOLE_SWEEP if name in top}
    shared |= {name: flags[name] for name in _WHOLE_SWEEP if name in flags}
    overrides = _axes({k: v for k, v in flags.items() if k not in shared}, inside_grid=False)
    outer = _axes(top, inside_grid=False)
    products = [_join(outer, _axes(_normal(grid), inside_grid=True)) | overrides for grid in grids]
    if (size := sum(math.prod(map(len, axes.values())) for axes in products)) > MAX_RUNS:
        raise UsageError(f"This grid has {size:,} runs, and the limit is {MAX_RUNS:,}. Split it.")
    varying = _varying(products)
    rows = [row for axes in products for row in _rows(axes)]
    threads = {name: value for name, value in shared.items() if name == "cpus"}
    return Grid([_point(row | threads, varying) for row in rows], _launch(shared, rows))


def _normal(table: Mapping[str, Any]) -> dict[str, Any]:
    """A table with its keys as `make_config` reads them, and `seeds` as a list under `seed`."""
    normal = {}
    for name, value in named_values(table):
        if name == "seeds":
            name, value = "seed", _seeds(value)
        if name in normal:
            raise UsageError(f"{name} is set twice, in two spellings. Keep one of the two lines.")
        normal[name] = value
    return normal


def _seeds(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    if re.fullmatch(r"\d{1,9}", str(value).strip()) and 1 <= int(value) <= MAX_RUNS:
        return list(range(int(value)))
    raise UsageError(
        f"seeds must be a list such as [0, 1, 2] or a count from 1 to {MAX_RUNS:,}, not {value!r}."
    )


def _axes(table: Mapping[str, Any], inside_grid: bool) -> Axes:
    axes: Axes = {}
    for name, value in table.items():
        values = value if isinstance(value, list) else [value]
        _check_axis(name, values)
        if name == "env_args" and not any(isinstance(each, Mapping | list) for each in values):
            value = parse_env_args(values)
        if name == "env_args" and isinstance(value, Mapping):
            axes |= {_ENV_ARG + k: v if isinstance(v, list) else [v] for k, v in value.items()}
        elif name in _LISTS and not inside_grid and not isinstance(values[0], list):
            axes[name] = [values]  # as for `tapm run`: one run has them all
        else:
            axes[name] = values
    for name, values in axes.items():
        if not values:
            raise _empty(name)
    return axes


def _check_axis(name: str, values: list[Any]) -> None:
    if not values:
        raise _empty(name)
    if name in _WHOLE_SWEEP:
        raise UsageError(f"{name} holds for the whole sweep. Move it above the line [grid].")
    if name != "env_args" and isinstance(values[0], Mapping):
        raise UsageError(
            f"A sweep file has no table [{name}]. Write settings at the top of the file, with a "
            "list of values for each that varies; a [grid] table may hold those lists."
        )
    if name not in FIELDS and name != "preset":
        raise unknown("setting", name, [*FIELDS, "preset", "seeds"])


def _empty(name: str) -> UsageError:
    return UsageError(f"{name} = [] leaves no run. Give it a value, or remove the line.")


def _join(outer: Axes, inner: Axes) -> Axes:
    """Lays a grid's axes over those at the top of the file.

    A grid may override a single value. A list is refused, as it would be dropped unnoticed.
    """
    for name in inner:
        if len(outer.get(name, ())) > 1:
            raise UsageError(f"{name} has a list at the top and is in [grid] too. Keep one.")
    return outer | inner


def _varying(products: list[Axes]) -> list[str]:
    names = dict.fromkeys(name for axes in products for name in axes if name != "seed")
    return [
        name
        for name in names
        if len({repr(value) for axes in products for value in axes.get(name, [None])}) > 1
    ]


def _rows(axes: Axes) -> Iterator[dict[str, Any]]:
    """Each combination of the axes' values.

    Domains change slowest, because building one takes time, and seeds fastest.
    """
    names = sorted(axes, key=lambda name: (not name.startswith("env"), name == "seed"))
    for values in itertools.product(*(axes[name] for name in names)):
        yield dict(zip(names, values, strict=True))


def _point(row: dict[str, Any], varying: list[str]) -> Point:
    shown = {name: row[name] for name in varying if name in row}
    settings = {name: value for name, value in row.items() if not name.startswith(_ENV_ARG)}
    try:
        if arguments := {k.removeprefix(_ENV_ARG): v for k, v in row.items() if k not in settings}:
            settings["env_args"] = parse_env_args(settings.get("env_args", {})) | arguments
        config = make_config(settings)
        if config.external_nodes:
            raise UsageError("A sweep starts its own nodes. Remove external_nodes.")
        runtime = "launchpad" if config.runtime == "launchpad" else "inline"
        resolved = resolve(replace(config, runtime=runtime))
    except UsageError as error:
        where = ", ".join(f"{k} = {json.dumps(v, default=str)}" for k, v in shown.items())
        raise UsageError(f"{error} (In the run with {where}.)" if where else str(error)) from error
    words = [f"{name.removeprefix(_ENV_ARG)}={_word(value)}" for name, value in shown.items()]
    stem = re.sub(r"[^\w.=,+-]", "_", ",".join(words)).encode()[:MAX_NAME_BYTES]
    return Point(f"{stem.decode(errors='ignore')},seed={config.seed}".lstrip(",.-"), resolved)


def _word(value: Any) -> str:
    if isinstance(value, Mapping):
        value = list(value.values())
    return "+".join(map(_word, value)) if isinstance(value, list) else Path(str(value).strip()).name


def _launch(shared: dict[str, Any], rows: list[dict[str, Any]]) -> Config:
    on_slurm = {make_config({"runtime": row.get("runtime")}).runtime == "slurm" for row in rows}
    if len(on_slurm) > 1:
        raise UsageError("Either all runs of a sweep go to Slurm or none. Give one runtime.")
    launch = make_config(shared, {"runtime": "slurm" if on_slurm.pop() else None})
    if not any("runtime" in row for row in rows):
        check_no_cluster_settings(launch)
    if launch.hosts > 1:
        raise UsageError("Each run of a sweep is one task on one host. Remove hosts.")
    return launch


class SweepRun(NamedTuple):
    """One run of a sweep: its directory, which may not exist yet, and its settings."""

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
