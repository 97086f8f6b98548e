"""The life of a run: its directory is made, locked, and run on some runtime."""

import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import IO, Any

from ..envs import Domain, UsageError
from ..envs.outline import outline
from ..models.truth.limits import limits
from ..store import recovery
from ..store.checkpoints import Checkpoint
from ..store.code import changed_code, digests
from ..store.files import explain, is_disk_full
from ..store.rundir import RunDir
from ..store.summary import Outcome, failure, note, start_summary
from .conclusion import conclude
from .inheritance import inheritance
from .machine import tune, warm_up_blas
from .settings.defaults import resolve
from .settings.domains import check_domain, domain_of, fingerprint_of
from .settings.resolved import Settings, stored_config
from .stopping import StopRequests


def create(settings: Settings, out: str | None) -> RunDir:
    """Makes the directory of a new run."""
    fingerprint = fingerprint_of(settings.source)
    inherited = inheritance(settings) if settings.learning.start_from else None
    run = None
    try:
        run = RunDir.unused(out)
        run.make_folders(new=True)
        domain = domain_of(settings.source)
        if isinstance(domain, Domain) and domain.layout:
            run.write_layout(asdict(domain.layout))
        run.write_outline(outline(domain))
        if inherited:
            run.write_start(inherited)
        run.write_settings(settings.config.to_toml())
        possible = limits(domain) if isinstance(domain, Domain) else {}
        start_summary(run, settings.runtime, settings.schedule.steps, fingerprint, possible)
        if code := digests(run.settings()):
            run.update_summary(code=code)
    except OSError as error:
        advice = " Choose another --out."
        if run and is_disk_full(error):
            run.discard()
            advice = ""
        raise UsageError(f"Cannot write to {out or 'runs'}: {explain(error)}{advice}") from error
    return run


def amend(run: RunDir, settings: Settings) -> None:
    """Changes the budget, the snapshots' spacing, the runtime or the files of a run at rest."""
    with run.lock():
        summary, steps = run.summary(), settings.schedule.steps
        changes = {"steps": steps, "status": "interrupted"} if steps > summary["steps"] else {}
        if settings.runtime != summary["runtime"]:
            changes |= {"runtime": settings.runtime, "job_id": None}
        run.live.check_room()
        run.write_settings(settings.config.to_toml())
        run.update_summary(**changes)


def execute(
    run: RunDir, on_progress: Callable[[], None] | None = None, report: bool = True
) -> dict[str, Any]:
    """Runs, or continues from the last checkpoint, until the run ends. Returns the summary."""
    settings = resolve(stored_config(run))
    check_domain(run, settings.source)
    tune(settings.cluster.cpus)
    with run.lock() as held:
        warnings, started = recovery.inspect(run) + changed_code(run), time.monotonic()
        run.make_folders()
        run.live.reserve_room()
        run.live.clear()
        with StopRequests(run) as requests:

            def stopping() -> bool:
                if on_progress:
                    on_progress()
                return requests.signal is not None

            try:
                run.upgrade(settings.config.to_toml())
                outcome = _run(run, settings, _begin(run, warnings), held, stopping)
            except KeyboardInterrupt:
                outcome = Outcome("interrupted")
            except Exception as error:
                outcome = failure(error, run)
            requests.heeded()
            return conclude(run, outcome, time.monotonic() - started, requests.signal, report)


def warn(warnings: list[str]) -> None:
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr, flush=True)


def _begin(run: RunDir, warnings: list[str]) -> Checkpoint | None:
    launches = run.summary()["launches"] + 1
    run.update_summary(status="running", launches=launches, finished=None, error=None, signal=None)
    warn(warnings)
    for warning in warnings:
        note(run, warning)
    return recovery.return_to_checkpoint(run)


def _run(
    run: RunDir,
    settings: Settings,
    checkpoint: Checkpoint | None,
    held: IO,
    stopping: Callable[[], bool],
) -> Outcome:
    if settings.runtime == "inline":
        from .runtimes.inline import run_inline

        warm_up_blas()
        finished = run_inline(run, settings, checkpoint, stopping)
        return Outcome("completed" if finished else "interrupted")
    if settings.runtime == "slurm" or settings.supervision.external_nodes:
        from .runtimes.launchpad.remote import Keepers
        from .runtimes.launchpad.supervisor import Supervisor

        return Supervisor(run, settings, Keepers(run)).run(stopping)
    from .runtimes.launchpad.launcher import run_locally

    return run_locally(run, settings, held, stopping)
