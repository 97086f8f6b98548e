"""Having a run's discoveries surveyed, in such a way that its environment can harm nothing."""

import subprocess
import sys

from ..analysis.survey import Survey, findings_of, intents_among
from ..envs import UsageError
from ..envs.references import is_object
from ..envs.registration import registration_obstacle
from ..store.rundir import RunDir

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


def renew_survey(run: RunDir) -> None:
    """If the run has discovered intents, and its survey is not of the last policy. It only warns.

    An environment may crash or hang when it is first asked to draw, so it gets a process of its
    own, unless it exists only in this one.
    """
    try:
        if intents_among(findings_of(run)) and not _is_current(run):
            _survey(run)
    except Exception as error:  # of the user's environment, too
        print(f"Warning: the report may lack pictures of the findings: {error}", file=sys.stderr)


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
