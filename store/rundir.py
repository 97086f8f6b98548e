"""Where things lie in a run's directory, and whether anybody is writing them. Imports little."""

import fcntl
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli

from ..envs.inputs import UsageError, read_text

FORMAT_VERSION = 1


@dataclass(frozen=True)
class RunDir:
    path: Path

    @classmethod
    def open(cls, path: str | Path) -> "RunDir":
        """An existing run, of a format that this release reads."""
        run = cls(Path(path).expanduser().absolute())
        if run.path.is_file():
            raise UsageError(f"{path} is a file. Give the directory of a run.")
        if not run.path.is_dir():
            raise UsageError(f"{path} is no run: there is no such directory.")
        if (run / "sweep.json").is_file():
            raise UsageError(f"{path} is a sweep. Give one of its runs, from {Path(path, 'runs')}.")
        if not run.exists():
            raise UsageError(f"{path} is no run: it lacks config.toml or summary.json.")
        version = run.summary().get("format_version")
        if version != FORMAT_VERSION:
            raise UsageError(
                f"{path} has format version {version}; this tapm reads version {FORMAT_VERSION}."
            )
        return run

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    def exists(self) -> bool:
        return (self / "config.toml").is_file() and (self / "summary.json").is_file()

    def settings(self) -> dict[str, Any]:
        return read_toml(self / "config.toml")

    def summary(self) -> dict[str, Any]:
        return read_json(self / "summary.json")

    def nodes(self) -> list[dict[str, Any]]:
        return read_json(self / "nodes.json") if (self / "nodes.json").exists() else []

    def heartbeat(self, node: str) -> Path:
        """The file that a live node touches a few times a second."""
        return self / ".live" / f"{node}.beat"

    def is_locked(self) -> bool:
        """Whether a process is writing this run. The lock goes when that process does."""
        try:
            with (self / ".lock").open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(read_text(path))
    except tomli.TOMLDecodeError as error:
        hint = 'Write one `key = value` a line, with text in "straight quotes" and / in paths.'
        raise UsageError(f"{path} is not valid TOML: {error}. {hint}") from error


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {path}: {error}") from error


def write_atomically(path: Path, content: str | bytes, durable: bool = False) -> None:
    """Readers see the old file or the new, never a part. `durable` also outlasts a power cut."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from error


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    write_atomically(path, json.dumps(value, indent=indent, ensure_ascii=False) + "\n")
