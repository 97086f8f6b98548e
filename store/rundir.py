"""A run's directory: where things lie in it, and who may write them."""

import itertools
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from ..envs.inputs import UsageError
from .arrays import Arrays
from .code import relocated
from .files import (
    explain,
    read_arrays,
    read_json,
    read_toml,
    write_arrays,
    write_atomically,
    write_json,
)
from .live import Live, is_locked, try_lock
from .migrations.policies import current_policy
from .migrations.settings import FORMAT_VERSION, READABLE, current_settings

SWEEP_FILE = "sweep.json"
CHOICES = "choices"  # the `kind` of a table's policy, which holds an option for every state

_OURS = (
    "config.toml summary.json nodes.json layout.json outline.json evaluator.csv learner.csv "
    f"options.csv policy.npz best.npz start.npz survey.npz report.html {SWEEP_FILE} logs "
    "checkpoints tensorboard tries.csv tries.jsonl"
)
_SUMMARY_KEYS = (
    "status runtime env_steps steps started finished seconds launches restarts error signal "
    "job_id evaluation"
)


def _inside(name: str) -> cached_property[Path]:
    return cached_property(lambda run: run.path / name)


@dataclass(frozen=True)
class RunDir:
    """The directory of a run. A sweep's directory uses it too, to be locked and stopped."""

    path: Path

    settings_file = _inside("config.toml")
    summary_file = _inside("summary.json")
    policy_file = _inside("policy.npz")
    report = _inside("report.html")
    checkpoints = _inside("checkpoints")
    segments = _inside("checkpoints/segments")  # the single steps, which checkpoints share
    checkpoint_mark = _inside(".checkpointed")  # tells removed checkpoints from none at all
    outputs = _inside("logs")  # what the processes print
    abandoned = _inside("logs/abandoned")  # the results of a run that began again from step 0
    batch_script = _inside("logs/slurm.sh")

    @classmethod
    def open(cls, path: str | Path) -> "RunDir":
        """Opens an existing run, and refuses one of a format that this release cannot read."""
        run = cls(Path(path).expanduser().absolute())
        if run.path.is_file():
            raise UsageError(f"{path} is a file. Give the directory of a run.")
        if not run.path.is_dir():
            raise UsageError(f"{path} is no run: there is no such directory.")
        if (run.path / SWEEP_FILE).is_file():
            raise UsageError(f"{path} is a sweep. Give one of its runs, from {Path(path, 'runs')}.")
        if not run.exists():
            raise UsageError(f"{path} is no run: it lacks config.toml or summary.json.")
        version = run.summary().get("format_version")
        if version not in READABLE:
            raise UsageError(
                f"{path} has format version {version}; this tapm reads up to {FORMAT_VERSION}."
            )
        if missing := [key for key in _SUMMARY_KEYS.split() if key not in run.summary()]:
            raise UsageError(f"{run.summary_file} is damaged: it has no {missing[0]}.")
        return run

    @classmethod
    def unused(cls, out: str | None) -> "RunDir":
        """The directory for a new run: `out`, or a new name under runs/.

        It is refused if it holds anything that a run would overwrite. Nothing is written.
        """
        if out is None:
            stem = Path("runs", time.strftime("%Y%m%d-%H%M%S")).absolute()
            paths = (Path(f"{stem}-{n}") if n > 1 else stem for n in itertools.count(1))
            return cls(next(path for path in paths if not path.exists()))
        run = cls(Path(out).expanduser().absolute())
        if run.exists():
            raise UsageError(
                f"{run.path} holds another run. Choose another --out, or use `tapm resume`."
            )
        for name in _OURS.split():
            if (run.path / name).exists():
                raise UsageError(f"{run.path / name} would be overwritten. Choose another --out.")
        return run

    def exists(self) -> bool:
        return self.settings_file.is_file() and self.summary_file.is_file()

    def make_folders(self, new: bool = False) -> None:
        """Makes the run's folders.

        If two launchers race for a `new` run, one of them fails here.
        """
        self.checkpoints.mkdir(parents=True, exist_ok=not new)
        self.outputs.mkdir(exist_ok=True)
        self.live.make()

    def discard(self) -> None:
        """Removes a new run that could not be made whole."""
        for folder in (self.checkpoints, self.outputs, self.live.path):
            shutil.rmtree(folder, ignore_errors=True)
        for file in (self.settings_file, self.path / "layout.json", self.path / "outline.json"):
            file.unlink(missing_ok=True)
        with suppress(OSError):
            self.path.rmdir()

    @property
    def live(self) -> Live:
        return Live(self.path / ".live")

    def output(self, process: str) -> Path:
        return self.outputs / f"{process}.log"

    def log_file(self, name: str) -> Path:
        return self.path / f"{name}.csv"

    def tries_file(self, has_objects: bool) -> Path:
        return self.path / ("tries.jsonl" if has_objects else "tries.csv")

    def events(self, name: str) -> Path:
        return self.path / "tensorboard" / name

    def settings(self) -> dict[str, Any]:
        """The settings of config.toml, in today's format, with moved files at their new places."""
        stored = read_toml(self.settings_file)
        return relocated(current_settings(stored, self.summary().get("format_version")), self.path)

    def write_settings(self, toml: str) -> None:
        write_atomically(self.settings_file, toml)

    def upgrade(self, toml: str) -> None:
        """Marks a run of an earlier format as of today's, before anything else is written to it.

        `toml` has all its settings.
        """
        if self.summary()["format_version"] != FORMAT_VERSION:
            self.write_settings(toml)
            self.update_summary(format_version=FORMAT_VERSION)

    def summary(self) -> dict[str, Any]:
        if not isinstance(summary := read_json(self.summary_file), dict):
            raise UsageError(f"{self.summary_file} is damaged: it is no JSON object.")
        return summary

    def update_summary(self, **changes: Any) -> dict[str, Any]:
        self.write_summary(summary := self.summary() | changes)
        return summary

    def write_summary(self, summary: dict[str, Any]) -> None:
        write_json(self.summary_file, summary)

    def nodes(self) -> list[dict[str, Any]]:
        return self._optional("nodes.json") or []

    def write_nodes(self, nodes: list[dict[str, Any]]) -> None:
        write_json(self.path / "nodes.json", nodes)

    def layout(self) -> dict[str, Any] | None:
        return self._optional("layout.json")

    def write_layout(self, layout: dict[str, Any]) -> None:
        write_json(self.path / "layout.json", layout, indent=None)

    def outline(self) -> dict[str, list[str]] | None:
        """What the run's policy relies on in its domain."""
        return self._optional("outline.json")

    def write_outline(self, outline: dict[str, list[str]]) -> None:
        write_json(self.path / "outline.json", outline)

    def has_policy(self, best: bool = False) -> bool:
        return self.policy_path(best).is_file()

    def policy(self, best: bool = False) -> Arrays:
        """The policy of the last evaluation, or of the best, in today's format."""
        if not self.has_policy(best):
            raise UsageError(
                f"{self.path} holds no policy: it is no run, or has no evaluation yet."
            )
        return current_policy(read_arrays(self.policy_path(best)))

    def write_policy(self, arrays: Arrays, best: bool = False) -> None:
        write_arrays(self.policy_path(best), arrays)

    def policy_path(self, best: bool) -> Path:
        return self.path / "best.npz" if best else self.policy_file

    def start(self) -> Arrays | None:
        """What the run took over with `--start-from`, or None if it started afresh."""
        path = self.path / "start.npz"
        return read_arrays(path) if "start_from" in self.settings() else None

    def write_start(self, arrays: Arrays) -> None:
        write_arrays(self.path / "start.npz", arrays)

    def survey(self) -> Arrays | None:
        """What the report shows of the run's discovered intents, if that has been gathered."""
        path = self.path / "survey.npz"
        return read_arrays(path) if path.is_file() else None

    def write_survey(self, arrays: Arrays) -> None:
        write_arrays(self.path / "survey.npz", arrays)

    def lock(self) -> IO:
        """Takes the right to write the run, which lasts as long as the returned file is open."""
        for _ in range(20):  # readers hold the lock for an instant when they look at it
            try:
                if file := try_lock(self.path / ".lock"):
                    return file
            except OSError as error:
                raise UsageError(f"Cannot write to {self.path}: {explain(error)}") from error
            time.sleep(0.05)
        raise UsageError(f"{self.path} is being written by another process. `tapm stop` ends that.")

    def is_locked(self) -> bool:
        """Whether a process is writing this run. The lock goes when that process does."""
        return is_locked(self.path / ".lock")

    def _optional(self, name: str) -> Any:
        return read_json(self.path / name) if (self.path / name).is_file() else None
