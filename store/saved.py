"""A policy in a directory of its own, which is read like a run that has only that policy."""

from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from ..envs.fingerprint import Outline
from ..envs.inputs import UsageError
from .arrays import Arrays
from .files import explain
from .migrations.settings import FORMAT_VERSION
from .rundir import RunDir


class Origin(NamedTuple):
    """What a saved policy keeps of its run, in order to build and to check its domain."""

    settings: dict[str, Any]
    summary: dict[str, Any]
    outline: Outline | None

    @classmethod
    def of(cls, run: RunDir) -> "Origin":
        return cls(run.settings(), run.summary(), run.outline())


def save_policy(directory: str | Path, policy: Arrays, origin: Origin) -> Path:
    """Writes a policy into a directory, which is refused if anything there would be overwritten."""
    try:
        saved = RunDir.unused(str(directory))
    except UsageError:
        raise UsageError(
            f"{directory} holds a run or a policy. Choose another directory."
        ) from None
    summary = origin.summary | {"format_version": FORMAT_VERSION, "status": "completed"}
    summary |= {"evaluation": None, "final_policy": None, "notes": [], "job_id": None}
    try:
        saved.path.mkdir(parents=True, exist_ok=True)
        saved.write_policy({x: y for x, y in policy.items() if not x.startswith("final/")})
        if origin.outline:
            saved.write_outline(origin.outline)
        saved.write_settings(tomli_w.dumps(origin.settings))
        saved.checkpoint_mark.touch()  # so that `resume` does not begin again from step 0
        saved.write_summary(summary)
    except OSError as error:
        raise UsageError(f"Cannot write to {directory}: {explain(error)}") from error
    return saved.path
