"""AMLGym's files, the results of OLAM and pyperplan on them, and a cache for such results."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock

from tapm.store.files import write_atomically

THEIRS = Path(__file__).absolute().with_name("planning_theirs.py")
POLL_SECONDS = 2  # reading the CPU time of a family of processes is slow itself


class Cache:
    """Results that cost much and seldom change, in a JSON file that several processes may share."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._lock = path, FileLock(f"{path}.lock")

    def get(self, key: Sequence[object], compute: Callable[[], Any], again: bool = False) -> Any:
        """The stored result, which is first computed if there is none, or `again` is set."""
        name = " ".join(map(str, key))
        if again or name not in self._read():
            result = compute()
            with self._lock:
                write_atomically(self._path, json.dumps(self._read() | {name: result}))
        return self._read()[name]

    def _read(self) -> dict[str, Any]:
        return json.loads(self._path.read_text()) if self._path.exists() else {}


def domain_file(name: str) -> Path:
    return _benchmarks() / "domains" / f"{name}.pddl"


def problem_files(name: str, kind: str) -> list[Path]:
    """A domain's ten `learning` or `solving` problems, from the smallest to the largest."""
    return sorted((_benchmarks() / "problems" / kind / name).glob("*.pddl"))


def _benchmarks() -> Path:
    if not ((spec := find_spec("amlgym")) and spec.origin):
        sys.exit("AMLGym is not installed. `--help` says how to install it.")
    return Path(spec.origin).parent / "benchmarks"


def olam(
    name: str, problems: int, failure: float, seed: int, seconds: float, calls: int = 1000
) -> dict[str, Any]:
    """OLAM's `models`, each with the calls after which it had it, and its `calls` in all."""
    files = problem_files(name, "learning")[:problems]
    told = _theirs(["olam", domain_file(name), failure, seed, calls, *files], seconds, seed)
    return {
        "models": [(x["calls"], x["operators"]) for x in told if "operators" in x],
        "calls": told[-1]["calls"] if told else 0,
        "errors": [x["error"] for x in told if "error" in x],
        "has_ended": any("has_ended" in x for x in told),
    }


def pyperplan(name: str, problem: Path, seconds: float) -> dict[str, Any]:
    """Whether the problem `is_solved`, and in how many `seconds`."""
    told = _theirs(["pyperplan", domain_file(name), problem], seconds)
    return (
        told[0]
        if told and told[0]["seconds"] <= seconds
        else {"is_solved": False, "seconds": seconds}
    )


def _theirs(words: Sequence[object], seconds: float, seed: int = 0) -> list[dict]:
    """What a peer tells until it ends or has had its `seconds` of CPU time, with its children."""
    command = [sys.executable, THEIRS, *map(str, words)]
    with tempfile.TemporaryDirectory() as folder:
        out, log = Path(folder, "out"), Path(folder, "log")
        variables = os.environ | {"PYTHONHASHSEED": str(seed), "TMPDIR": folder}
        with out.open("w") as results, log.open("w") as errors:
            child = psutil.Popen(command, cwd=folder, env=variables, stdout=results, stderr=errors)
        try:
            while child.poll() is None and _cpu_seconds(child) < seconds:
                with suppress(psutil.TimeoutExpired):
                    child.wait(POLL_SECONDS)
            if child.poll():
                raise subprocess.SubprocessError(f"{words[0]} failed:\n{log.read_text()[-2000:]}")
        finally:
            for process in _family(child):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            child.wait()
        return [json.loads(line) for line in out.read_text().split("\n")[:-1]]


def _family(parent: psutil.Process) -> list[psutil.Process]:
    try:
        return [parent, *parent.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def _cpu_seconds(parent: psutil.Process) -> float:
    total = 0.0
    for process in _family(parent):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])  # its own, and that of children that have ended
    return total
