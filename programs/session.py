"""The life of a run: its directory is made, locked, and run on some runtime.

With `--start-from`, a new run first takes over what another has learned.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import IO, Any

import numpy as np

from ..agents.carrying import carried_over
from ..agents.settings import stored_agent_settings
from ..envs import Domain, UsageError
from ..envs.fingerprint import difference, outline
from ..envs.simulators.custom import CONSTANT
from ..models.discovery.abstraction import KEY, Abstraction
from ..models.truth.performance import limits
from ..store import recovery
from ..store.arrays import Arrays
from ..store.checkpoints import Checkpoint, learned_by
from ..store.code import changed_code, digests
from ..store.domain import is_from_log, stored_outline
from ..store.files import explain, is_disk_full
from ..store.migrations.checkpoints import current_learner
from ..store.rundir import CHOICES, RunDir
from ..store.summary import RunOutcome, failure, note, start_summary
from . import builder
from .conclusion import conclude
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
                outcome = RunOutcome("interrupted")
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
) -> RunOutcome:
    if settings.runtime == "inline":
        from .runtimes.inline import run_inline

        warm_up_blas()
        finished = run_inline(run, settings, checkpoint, stopping)
        return RunOutcome("completed" if finished else "interrupted")
    if settings.runtime == "slurm" or settings.supervision.external_nodes:
        from .runtimes.launchpad.remote import Keepers
        from .runtimes.launchpad.supervisor import Supervisor

        return Supervisor(run, settings, Keepers(run)).run(stopping)
    from .runtimes.launchpad.launcher import run_locally

    return run_locally(run, settings, held, stopping)


def inheritance(settings: Settings) -> Arrays:
    """What a new run takes over from the run of `--start-from`, which is refused if it misfits.

    The dynamics and the rewards may differ, but not the names, or the shapes of what is learned.
    """
    source = RunDir.open(settings.learning.start_from)
    if is_from_log(source):
        return carried_over(source, domain_of(settings.source), settings)
    learned = learned_by(source, settings.options.inherited_steps)
    policy, stored = source.policy(), source.settings()
    domain, own = domain_of(settings.source), settings.config
    states = domain.num_states if isinstance(domain, Domain) else list(domain.sizes)
    is_table = str(policy["kind"]) == CHOICES
    their_states = len(policy["choice"]) if is_table else _given(policy, "feature") or [CONSTANT]
    algorithm = builder.algorithm(settings)
    form, their_form = map(algorithm.stored_form, (settings, stored_agent_settings(stored)))
    learner = builder.make_learner(settings)
    fresh = {name: x for name, x in learner.save().items() if not name.startswith("options/")}
    is_given = KEY not in fresh  # or else the names are taken over too
    has_objects = not isinstance(domain, Domain) and domain.sight is not None
    misfit = difference(stored_outline(source), outline(domain), own.discover_more)
    differences = {
        "--discover, or in what their domains give": is_given == (KEY in learned),
        "source.as_declared": own.as_declared != stored.get("as_declared", False),
        "options": _given(policy, "option") != domain.option_names,
        "states or features": their_states != states,
        **{what: their_form[what] != form[what] for what in form},
        "discount": not has_objects
        and float(policy.get("discount", domain.discount)) != domain.discount,
        "bins": bool(stored.get("bins") and own.bins) and stored["bins"] != own.bins,
    }
    for what in (what for what, differs in differences.items() if differs):
        how = f" {misfit[1]}" if misfit and what.endswith(misfit[0]) else ""
        raise UsageError(
            f"This run cannot start from {source.path}: they differ in their {what}.{how}"
        )
    if misfit:
        raise UsageError(
            f"This run cannot start from {source.path}: they differ in their {misfit[0]}. "
            f"{misfit[1]}"
        )
    learned = current_learner(learned, domain.task)
    learner.core.inherit(learned)  # which refuses learned options that do not fit
    taken = learner.save()
    for name in fresh.keys() & taken.keys() if is_given else ():
        if _shape(name, taken[name]) != _shape(name, fresh[name]):
            raise UsageError(
                f"This run cannot start from {source.path}: they differ in their intents, "
                "or sizes of features."
            )
    return learned


def _given(policy: Arrays, kind: str) -> list[str]:
    """The names of a policy's features or options, but for those that its run has discovered."""
    found = {x.name for x in Abstraction.of(policy).discoveries}
    return [name for name in policy[f"{kind}_names"].tolist() if name not in found]


def _shape(name: str, array: np.ndarray) -> tuple[int, ...]:
    """The part of an array's shape that must agree between two runs.

    That is the whole shape of a network's weights, and the width of a table that grows.
    """
    return array.shape[1:] if name.endswith("sums") else array.shape * ("weights/" in name)
