"""A sweep's directory: its list of runs, and its job arrays."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..envs.inputs import UsageError
from .files import read_json, write_json
from .migrations.settings import FORMAT_VERSION
from .rundir import SWEEP_FILE, RunDir

_OURS = ("summary.json", "report.html", "figures", "runs", "slurm", "verdicts.csv")


def runs_folder(directory: Path) -> Path:
    return directory / "runs"


def slurm_folder(directory: Path) -> Path:
    return directory / "slurm"


def check_usable(directory: Path) -> None:
    """Refuses a directory that is no sweep, and holds something that a sweep would overwrite."""
    if planned_runs(directory) is None:
        for name in _OURS:
            if (directory / name).exists():
                raise UsageError(f"{directory} has {name} but is no sweep. Choose another --out.")


def record_runs(directory: Path, runs: Iterable[RunDir]) -> None:
    names = [run.path.relative_to(directory).as_posix() for run in runs]
    write_json(directory / SWEEP_FILE, {"format_version": FORMAT_VERSION, "runs": names})


def record_arrays(directory: Path, job_ids: list[str]) -> None:
    write_json(slurm_folder(directory) / "jobs.json", job_ids)


def planned_runs(directory: str | Path) -> list[RunDir] | None:
    """Every run of the sweep in `directory`, started or not; None if it holds no sweep."""
    path = Path(directory).expanduser().absolute()
    if not (path / SWEEP_FILE).is_file():
        return None
    match read_json(path / SWEEP_FILE):
        case {"runs": list(names)} if all(isinstance(name, str) for name in names):
            return [RunDir(path / name) for name in names]
    raise UsageError(f"{path / SWEEP_FILE} is damaged: it has no list of runs.")


def submitted_arrays(directory: Path) -> list[str]:
    """The ids of the Slurm job arrays that a sweep submitted last."""
    record = slurm_folder(directory) / "jobs.json"
    return read_json(record) if record.exists() else []


def runs_in(directory: str | Path) -> list[RunDir]:
    """A run, or the runs of a sweep, or those of the runs and sweeps that lie in a folder."""
    path = Path(directory).expanduser().absolute()
    if (planned := planned_runs(path)) is not None:
        return planned
    if path.is_dir() and not RunDir(path).exists():
        folders = sorted(child for child in path.iterdir() if os.access(child, os.X_OK))
        found = [run for child in folders for run in planned_runs(child) or [RunDir(child)]]
        if started := [run for run in found if run.exists()]:
            return started
    return [RunDir.open(directory)]
