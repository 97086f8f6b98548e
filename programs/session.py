"""The life of a run: its directory is made, locked, and run on some runtime."""

import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import IO, Any

from ..envs import UsageError
from ..models.truth.limits import limits
from ..store import checkpoints, logs
from ..store.rundir import RunDir
from ..store.summary import Outcome, failure, start_summary
from .conclusion import conclude
from .machine import tune
from .settings.defaults import resolve
from .settings.domains import check_domain, domain_of, fingerprint_of
from .settings.resolved import Settings, stored_config, stored_settings
from .stopping import StopRequests


def create(settings: Settings, out: str | None) -> RunDir:
    """Makes the directory of a new run."""
    fingerprint = fingerprint_of(settings.source)
    try:
        run = RunDir.unused(out)
        run.make_folders(new=True)
        if layout := domain_of(settings.source).layout:
            run.write_layout(asdict(layout))
        run.write_settings(settings.config.to_toml())
        possible = limits(domain_of(settings.source))
        start_summary(run, settings.runtime, settings.schedule.steps, fingerprint, possible)
    except OSError as error:
        raise UsageError(
            f"Cannot write to {out or 'runs'}: {error.strerror}. Choose another --out."
        ) from error
    return run


def amend(run: RunDir, changes: Mapping[str, Any]) -> None:
    """Changes the budget, the snapshots' spacing or the runtime of a run that nobody is writing."""
    with run.lock():
        old = stored_settings(run)
        new = resolve(replace(old.config, **changes))
        before, after = old.schedule.steps, new.schedule.steps
        if after < before:
            raise UsageError(f"--steps is the new total, and cannot be less than {before:,}.")
        if after > before:
            run.update_summary(steps=after, status="interrupted")
        elif run.summary()["status"] == "completed":
            return
        if new.runtime != old.runtime:
            run.update_summary(runtime=new.runtime, job_id=None)
        run.write_settings(new.config.to_toml())


def execute(
    run: RunDir, on_progress: Callable[[], None] | None = None, report: bool = True
) -> dict[str, Any]:
    """Runs, or continues from the last checkpoint, until the run ends. Returns the summary."""
    settings = resolve(stored_config(run))
    check_domain(run, settings.source)
    tune(settings.cluster.cpus)
    run.make_folders()
    with run.lock() as held:
        checkpoint, started = checkpoints.latest(run), time.monotonic()
        run.live.clear()
        with StopRequests(run) as requests:

            def stopping() -> bool:
                if on_progress:
                    on_progress()
                return requests.signal is not None

            try:
                _begin(run, checkpoint)
                outcome = _run(run, settings, checkpoint, held, stopping)
            except KeyboardInterrupt:
                outcome = Outcome("interrupted")
            except Exception as error:
                outcome = failure(error, run)
            requests.heeded()
            return conclude(run, outcome, time.monotonic() - started, requests.signal, report)


def _begin(run: RunDir, checkpoint: checkpoints.Checkpoint | None) -> None:
    launches = run.summary()["launches"] + 1
    run.update_summary(status="running", launches=launches, finished=None, error=None, signal=None)
    run.live.reserve_room()
    logs.rewind(run, checkpoint)


def _run(
    run: RunDir,
    settings: Settings,
    checkpoint: checkpoints.Checkpoint | None,
    held: IO,
    stopping: Callable[[], bool],
) -> Outcome:
    if settings.runtime == "inline":
        from .runtimes.inline import run_inline

        finished = run_inline(run, settings, checkpoint, stopping)
        return Outcome("completed" if finished else "interrupted")
    if settings.runtime == "slurm" or settings.supervision.external_nodes:
        from .runtimes.launchpad.node import node_names
        from .runtimes.launchpad.remote import Keepers
        from .runtimes.launchpad.supervisor import Supervisor

        return Supervisor(run, settings.supervision, node_names(settings.actors), Keepers(run)).run(
            stopping
        )
    from .runtimes.launchpad.local import run_locally

    return run_locally(run, settings.supervision.isolate, held, stopping)
