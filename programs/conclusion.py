"""The end of a run, whoever has launched it."""

import sys
from contextlib import suppress
from typing import Any

from ..analysis.findings.ranking import findings
from ..analysis.wording import dropped_note
from ..envs import UsageError
from ..models.discovery.abstraction import Abstraction
from ..store import logs
from ..store.final_policy import FinalPolicy
from ..store.rundir import RunDir
from ..store.summary import Outcome, dropped_items, now


def conclude(
    run: RunDir,
    outcome: Outcome,
    seconds: float = 0,
    signal: int | None = None,
    report: bool = True,
) -> dict[str, Any]:
    """Writes the final summary and the report."""
    run.live.release_room()
    try:
        logged = logs.last_row(run, "learner") or {"env_steps": 0}
        results = {"env_steps": logged["env_steps"], "evaluation": logs.last_row(run, "evaluator")}
    except UsageError as error:  # somebody has changed a log while it was written
        results, outcome = {"evaluation": None}, Outcome("failed", str(error))
    summary = run.update_summary(
        **outcome._asdict(),
        **results,
        **_about_policy(run),
        finished=now(),
        seconds=round(run.summary()["seconds"] + seconds, 2),
        signal=signal if outcome.status == "interrupted" else None,
        notes=findings(run),
        dropped_items=dropped_items(run),
    )
    if run.live.dropped():
        print(f"Warning: {dropped_note(summary['dropped_items'])}", file=sys.stderr)
        run.live.forget_dropped()
    if report:
        from ..analysis.report.contents import write_report
        from .surveying import renew_survey

        if outcome.status == "completed":  # one that is stopped should end at once
            renew_survey(run)
        try:
            write_report([run.path])
        except (OSError, UsageError) as error:
            print(f"Warning: no report was written: {error}", file=sys.stderr)
    return summary


def _about_policy(run: RunDir) -> dict[str, Any]:
    """Which policy the run hands over, and what it has discovered. A damaged one says neither."""
    last = {}
    with suppress(UsageError):
        last = run.policy()
    final, discovered = FinalPolicy.of(last), None
    if not (found := Abstraction.of(last)).is_fixed:
        discovered = {"features": len(found.features), "intents": len(found.intents)}
    return {"final_policy": final and final._asdict(), "discovered": discovered}


def exit_status(summary: dict[str, Any]) -> int:
    if summary["status"] == "interrupted":
        return 128 + (summary["signal"] or 15)
    return 0 if summary["status"] == "completed" else 1
