"""The end of a run, whoever has launched it: its last summary, its survey and its report."""

import subprocess
import sys
from contextlib import suppress
from typing import Any

from ..analysis.findings.ranking import findings
from ..analysis.survey import Survey, discoveries_of, intents_among
from ..analysis.wording import dropped_note
from ..envs import UsageError
from ..envs.references import is_object, registration_obstacle
from ..models.discovery.abstraction import Abstraction
from ..store import logs
from ..store.rundir import RunDir
from ..store.summary import FinalPolicy, RunOutcome, dropped_items, now

# Without the `del`, files in the working directory could stand in for libraries. The time limit is
# the process's own, so that it also holds if the caller is killed.
_ENTRY = """
import sys
del sys.path[0]
import faulthandler
faulthandler.dump_traceback_later(180, exit=True)
from tapm.programs.machine import tune
tune()
from tapm.analysis.surveying import survey
from tapm.store.rundir import RunDir
survey(RunDir.open(sys.argv[1]))
"""


def conclude(
    run: RunDir,
    outcome: RunOutcome,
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
        results, outcome = {"evaluation": None}, RunOutcome("failed", str(error))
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

        if outcome.status == "completed":  # one that is stopped should end at once
            renew_survey(run)
        try:
            write_report([run.path])
        except (OSError, UsageError) as error:
            print(f"Warning: no report was written: {error}", file=sys.stderr)
    return summary


def _about_policy(run: RunDir) -> dict[str, Any]:
    """The summary's entries on which policy the run hands over, and what it has discovered.

    Both are None if the policy is damaged.
    """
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


def renew_survey(run: RunDir) -> None:
    """Surveys a run's discovered intents, unless that was done for its last policy.

    A failure is only a warning. An environment may crash or hang when it is first asked to draw, so
    the survey gets a process of its own, unless the environment exists only in this one.
    """
    try:
        if intents_among(discoveries_of(run)) and not _is_current(run):
            _survey(run)
    except Exception as error:  # of the user's environment, too
        print(f"Warning: the report may lack pictures of the intents: {error}", file=sys.stderr)


def _is_current(run: RunDir) -> bool:
    try:
        survey = Survey.of(run)
    except UsageError:  # it is damaged
        return False
    return survey is not None and survey.env_steps == run.policy()["env_steps"]


def _survey(run: RunDir) -> None:
    env = run.settings()["env"]
    if is_object(env) or registration_obstacle(env):
        from ..analysis.surveying import survey

        return survey(run)
    run.outputs.mkdir(exist_ok=True)
    with run.output("survey").open("w") as log:
        command = [sys.executable, "-c", _ENTRY, str(run.path)]
        if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log).returncode:
            raise RuntimeError(f"their survey failed. See {run.output('survey')}")
