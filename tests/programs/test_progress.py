import shutil
import time

from tapm.analysis.screens import headline
from tapm.analysis.status import status_of
from tapm.programs.progress import Progress
from tapm.store.rundir import RunDir


def test_a_score_that_is_older_than_the_step_says_so(finished_run, tmp_path, capsys):
    run = RunDir(shutil.copytree(finished_run, tmp_path / "run"))
    Progress(run).refresh()
    assert capsys.readouterr().out.startswith("2M/2M steps  success 100%")
    log = run.log_file("evaluator")
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:3]))
    Progress(run).refresh()
    assert capsys.readouterr().out.startswith("2M/2M steps  at 200k: success")
    assert "2M/2M steps; at 200k: success" in headline(status_of(run.path))


def test_the_time_left_is_the_evaluators_where_that_lags(
    finished_run, tmp_path, capsys, monkeypatch
):
    run = RunDir(shutil.copytree(finished_run, tmp_path / "run"))
    log, progress = run.log_file("evaluator"), Progress(run)
    rows = log.read_text().splitlines(keepends=True)
    for seconds, kept in ((100, 2), (106, 3)):  # a tenth of the budget in 6 s; the learner is done
        log.write_text("".join(rows[:kept]))
        monkeypatch.setattr(time, "monotonic", lambda seconds=seconds: seconds)
        progress.refresh()
    last = capsys.readouterr().out.splitlines()[-1]
    assert last.startswith("2M/2M steps  at 200k") and last.endswith("  54 s left")
