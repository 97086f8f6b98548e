"""The life of a run: its directory is made, locked, run on some runtime, and concluded."""

import fcntl
import itertools
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO, Any

from ..envs import UsageError
from ..envs.fingerprint import check_unchanged
from ..store import checkpoints, logs
from ..store.rundir import RunDir, write_atomically, write_json
from ..store.summary import Outcome, failure, now, start_summary, update_summary
from .machine import tune
from .settings.config import Config, make_config
from .settings.validation import domain_of, fingerprint_of, resolve
from .stopping import StopRequests, stop_file

_OURS = (
    "config.toml summary.json nodes.json layout.json evaluator.csv learner.csv policy.npz "
    "report.html sweep.json logs checkpoints tensorboard"
)


def with_directory(config: Config) -> Config:
    """`config` with an `out` that holds nothing of a run. Writes nothing."""
    if config.out is None:
        stem = Path("runs", time.strftime("%Y%m%d-%H%M%S")).absolute()
        names = (f"{stem}-{n}" if n > 1 else str(stem) for n in itertools.count(1))
        return replace(config, out=next(name for name in names if not Path(name).exists()))
    run = RunDir(Path(config.out))
    if run.exists():
        raise UsageError(
            f"{run.path} holds another run. Choose another --out, or use `tapm resume`."
        )
    for name in _OURS.split():
        if (run / name).exists():
            raise UsageError(f"{run / name} would be overwritten. Choose another --out.")
    return config


def create(config: Config) -> RunDir:
    """Validates `config`, then makes its run directory."""
    config = resolve(config)
    fingerprint = fingerprint_of(config)
    try:
        config = with_directory(config)
        run = RunDir(Path(config.out or ""))
        (run / "checkpoints").mkdir(parents=True)  # of two racing launchers, one fails here
        for folder in ("logs", ".live"):
            (run / folder).mkdir(exist_ok=True)
        if layout := domain_of(config).layout:
            write_json(run / "layout.json", asdict(layout), indent=None)
        write_atomically(run / "config.toml", config.to_toml())
        start_summary(run, config, fingerprint)
    except OSError as error:
        raise UsageError(
            f"Cannot write to {config.out}: {error.strerror}. Choose another --out."
        ) from error
    return run


def stored_config(run: RunDir) -> Config:
    return make_config({**run.settings(), "out": run.path})


def check_domain(run: RunDir, config: Config) -> None:
    check_unchanged(domain_of(config), config.env, run.summary()["domain_fingerprint"])


def amend(run: RunDir, changes: Mapping[str, Any]) -> None:
    """Changes the budget, the snapshots' spacing or the runtime of a run that nobody is writing."""
    with lock(run):
        old = stored_config(run)
        new = resolve(replace(old, **changes))
        assert old.steps and new.steps
        if new.steps < old.steps:
            raise UsageError(f"--steps is the new total, and cannot be less than {old.steps:,}.")
        if new.steps > old.steps:
            update_summary(run, steps=new.steps, status="interrupted")
        elif run.summary()["status"] == "completed":
            return
        if new.runtime != old.runtime:
            update_summary(run, runtime=new.runtime, job_id=None)
        write_atomically(run / "config.toml", new.to_toml())


def lock(run: RunDir) -> IO:
    """The right to write a run, for as long as the returned file is open."""
    try:
        file = (run / ".lock").open("a")
    except OSError as error:
        raise UsageError(f"Cannot write to {run.path}: {error.strerror}.") from error
    for _ in range(20):  # readers hold the lock for an instant when they look at it
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return file
        time.sleep(0.05)
    file.close()
    raise UsageError(f"{run.path} is being written by another process. `tapm stop` ends that.")


def request_stop(run: RunDir) -> None:
    stop_file(run).touch()


def execute(
    run: RunDir, on_progress: Callable[[], None] | None = None, report: bool = True
) -> dict[str, Any]:
    """Runs, or continues from the last checkpoint, until the run ends. Returns the summary."""
    config = resolve(stored_config(run))
    check_domain(run, config)
    tune(config.cpus)
    for folder in ("logs", "checkpoints", ".live"):
        (run / folder).mkdir(exist_ok=True)
    with lock(run) as held:
        checkpoint, started = checkpoints.latest(run), time.monotonic()
        for stale in [stop_file(run), *(run / ".live").glob("*.order")]:
            stale.unlink(missing_ok=True)
        with StopRequests(run) as requests:

            def stopping() -> bool:
                if on_progress:
                    on_progress()
                return requests.signal is not None

            try:
                _begin(run, checkpoint)
                outcome = _run(run, config, checkpoint, held, stopping)
            except KeyboardInterrupt:
                outcome = Outcome("interrupted")
            except Exception as error:
                outcome = failure(error, run)
            requests.heeded()
            return conclude(run, outcome, time.monotonic() - started, requests.signal, report)


def _reserve(run: RunDir) -> Path:
    """Room that is given back at the end, so that a full disk can still take the summary."""
    return run / ".live" / "reserve"


def _begin(run: RunDir, checkpoint: checkpoints.Checkpoint | None) -> None:
    launches = run.summary()["launches"] + 1
    update_summary(run, status="running", launches=launches, finished=None, error=None, signal=None)
    _reserve(run).write_bytes(bytes(2**15))
    logs.rewind(run, checkpoint.env_steps if checkpoint else -1)


def _run(
    run: RunDir,
    config: Config,
    checkpoint: checkpoints.Checkpoint | None,
    held: IO,
    stopping: Callable[[], bool],
) -> Outcome:
    if config.runtime == "inline":
        from .runtimes.inline import run_inline

        finished = run_inline(run, config, checkpoint, stopping)
        return Outcome("completed" if finished else "interrupted")
    if config.runtime == "slurm" or config.external_nodes:
        from .runtimes.launchpad.remote import Keepers
        from .runtimes.launchpad.supervisor import Supervisor

        return Supervisor(run, config, Keepers(run)).run(stopping)
    from .runtimes.launchpad.local import run_locally

    return run_locally(run, config.isolate, held, stopping)


def conclude(
    run: RunDir,
    outcome: Outcome,
    seconds: float = 0,
    signal: int | None = None,
    report: bool = True,
) -> dict[str, Any]:
    """Writes the final summary and the report."""
    _reserve(run).unlink(missing_ok=True)
    logged = logs.last_row(run, "learner") or {"env_steps": 0}
    summary = update_summary(
        run,
        **outcome._asdict(),
        env_steps=logged["env_steps"],
        finished=now(),
        seconds=round(run.summary()["seconds"] + seconds, 2),
        signal=signal if outcome.status == "interrupted" else None,
        evaluation=logs.last_row(run, "evaluator"),
    )
    if report:
        from ..analysis.report.contents import write_report

        try:
            write_report([run.path])
        except (OSError, UsageError) as error:
            print(f"Warning: no report was written: {error}", file=sys.stderr)
    return summary


def exit_status(summary: dict[str, Any]) -> int:
    if summary["status"] == "interrupted":
        return 128 + (summary["signal"] or 15)
    return 0 if summary["status"] == "completed" else 1
