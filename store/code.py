"""The files of users' code that a run names: where they are now, and whether they have changed."""

import ast
import hashlib
import itertools
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

from ..envs.references import PDDL, absolute_reference, file_of, prefix_of, with_paths

CODE = ("env", "model", "classifier", "planner", "explorer")  # these may name users' code

told: dict[Path, dict[str, str]] = {}
"""By run and setting, the new places that a user has named in this process."""


class _Run(Protocol):
    """What this module needs of a `RunDir`, which it cannot import without a circle."""

    def settings(self) -> dict[str, Any]: ...

    def summary(self) -> dict[str, Any]: ...


def relocated(settings: dict[str, Any], directory: Path) -> dict[str, Any]:
    """The settings of the run in `directory`, with each file where it lies today."""
    moved = {}
    for name in (*CODE, "affordances", "plan_affordances"):
        if isinstance(value := settings.get(name), str):
            moved[name] = _followed(value, directory)
        elif isinstance(value, list):
            moved[name] = [_followed(x, directory) if isinstance(x, str) else x for x in value]
    if arguments := settings.get("env_args"):
        moved["env_args"] = with_paths(
            settings.get("env", ""), arguments, lambda x: str(_found(Path(x), directory))
        )
    return settings | moved | told.get(directory.absolute(), {})


def new_place(stored: str, given: str | Path) -> str:
    """The reference `stored`, moved to the file `given`, which may be only a path."""
    if prefix := prefix_of(stored):
        return absolute_reference(prefix + str(given).removeprefix(prefix))
    name = stored.rpartition(":")[2] if ".py:" in stored else ""
    return absolute_reference(
        f"{given}:{name}" if name and str(given).endswith(".py") else f"{given}"
    )


def _followed(reference: str, directory: Path) -> str:
    """The reference, with its file where `_found` finds it."""
    old = file_of(reference)
    return reference.replace(str(old), str(_found(old, directory)), 1) if old else reference


def _found(old: Path, directory: Path) -> Path:
    """A file or a folder, which is looked for near the run if it is gone from its old place.

    The file may have moved together with the run. Then the end of its old path leads to it from one
    of the run's parents. It will be imported, so it must belong to the run's owner.
    """
    if not old.is_absolute() or os.path.exists(old):
        return old
    directory = directory.absolute()
    for start, parent in itertools.product(
        range(1, len(old.parts)), (directory, *directory.parents)
    ):
        new = parent.joinpath(*old.parts[start:])
        with suppress(OSError):
            if new.stat().st_uid == directory.stat().st_uid:
                return new
    return old


def digests(settings: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    """Digests of the user's code in these settings, by setting and then by file name.

    They cover each named file, and the modules beside it that it imports.
    """
    files = {name: _source(settings.get(name) or "") for name in CODE}
    return {name: _with_imports(file) for name, file in files.items() if file}


def changed_code(run: _Run) -> list[str]:
    """A note if the run's code is not what it began with."""
    before, settings, changed = run.summary().get("code", {}), run.settings(), {}
    for name, files in before.items():
        if main := _source(settings[name]):
            now = _with_imports(main)
            for file in (x for x in files if x in now and now[x] != files[x]):
                changed[str(main.parent / file if file else main)] = None
    if not changed:
        return []
    files = ", ".join(changed)
    return [f"{files} changed after this run began. What it learned may no longer fit."]


def _source(reference: str) -> Path | None:
    """The file of FILE.py:NAME or pddl:FILE, or of the module in gym:MODULE:ID."""
    file = file_of(reference)
    if reference.startswith("gym:") and reference.count(":") == 2:
        with suppress(ImportError, ValueError):
            spec = find_spec(reference.split(":")[1])
            file = Path(spec.origin) if spec and spec.origin else None
    return file if file and (file.suffix == ".py" or reference.startswith(PDDL)) else None


def _with_imports(main: Path) -> dict[str, str]:
    """A digest of a file, and of each module beside it that it imports, by relative path.

    The file's own key is empty, since it may be renamed.
    """
    found, waiting = {}, [""]
    while waiting:
        if (name := waiting.pop()) not in found:
            with suppress(OSError, SyntaxError, ValueError):  # most modules are not beside it
                source = (main.parent / name if name else main).read_bytes()
                found[name] = hashlib.sha256(source).hexdigest()[:16]
                paths = (module.replace(".", "/") for module in _imports(source))
                waiting += [x for path in paths for x in (f"{path}.py", f"{path}/__init__.py")]
    return found


def _imports(source: bytes) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
