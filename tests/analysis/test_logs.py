import pandas as pd
import pytest
from helpers import rows, wait_for
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tapm.analysis import load_run
from tapm.envs import UsageError


def scalars(run, log, tag):
    events = EventAccumulator(str(run / "tensorboard" / log)).Reload()
    return pd.Series({event.step: event.value for event in events.Scalars(tag)})


@pytest.mark.parametrize(("log", "suffix"), [("evaluator", "learned"), ("learner", "learner")])
def test_load_run_pandas_and_tensorboard_agree(finished_run, log, suffix):
    plain = pd.read_csv(finished_run / f"{log}.csv")
    pd.testing.assert_frame_equal(getattr(load_run(finished_run), log), plain)
    for column, values in plain.set_index("env_steps").select_dtypes("number").items():
        mirrored = scalars(finished_run, log, f"{column}/{suffix}")
        assert mirrored.to_dict() == pytest.approx(values.dropna().to_dict(), rel=1e-6)


def test_a_live_run_is_read_by_all_and_then_found_dead(start, command, tmp_path):
    run = tmp_path / "live"
    settings = "--runtime inline --env gym:FrozenLake-v1 --steps 1B --eval-every 20k"
    process = start(*settings.split(), "--out", run)
    wait_for(lambda: rows(run) >= 3)
    logged = pd.read_csv(run / "evaluator.csv").set_index("env_steps")["success_rate"][:2]
    assert list(logged.index) == [0, 20_000]
    mirrored = scalars(run, "evaluator", "success_rate/learned")[:2]
    assert mirrored.to_dict() == pytest.approx(logged.to_dict())
    assert load_run(run).summary["status"] == "running"
    screen = command("status", run)
    assert "running" in screen and " left" in screen and screen.count("alive") == 5
    command("report", run, "--no-figures")
    assert "Running at" in (run / "report.html").read_text()
    assert "success" in command("play", run, "--episodes", 30, "--seed", 0)

    process.kill()
    process.wait()
    assert f"{run}: dead" in command("status", run)


def test_a_half_written_row_is_left_out(copy):
    run = copy()
    whole = load_run(run).evaluator
    text = (run / "evaluator.csv").read_text()
    for cut in (1, 2, 40):  # also where what is left has all its commas
        (run / "evaluator.csv").write_text(text[:-cut])
        pd.testing.assert_frame_equal(load_run(run).evaluator, whole[:-1])


def test_a_log_saved_on_windows_reads_the_same(copy):
    run = copy()
    whole, log = load_run(run).evaluator, run / "evaluator.csv"
    log.write_bytes(b"\xef\xbb\xbf" + log.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    pd.testing.assert_frame_equal(load_run(run).evaluator, whole)


def test_a_log_that_is_no_log_is_named(copy):
    run = copy()
    (run / "evaluator.csv").write_text("env_steps;success_rate\n0;0,5\n")
    with pytest.raises(UsageError, match=r"evaluator\.csv: it has no column env_steps"):
        load_run(run)


@pytest.mark.parametrize("content", [None, "", "env_steps,plan_af"])
def test_a_run_with_no_evaluation_yet(copy, command, content):
    run = copy(summary={"status": "interrupted", "evaluation": None})
    for name in ("evaluator.csv", "learner.csv", "policy.npz"):
        (run / name).unlink()
    if content is not None:
        (run / "evaluator.csv").write_text(content)
    assert load_run(run).evaluator["success_rate"].empty
    assert "No evaluation yet" in command("status", run)
    assert "no evaluation yet" in command("play", run, status=2)
    command("report", run)
    assert "no evaluation yet" in (run / "report.html").read_text()


@pytest.mark.parametrize("name", ["status", "report", "play"])
def test_a_folder_that_is_no_run(command, tmp_path, name):
    (tmp_path / "notes").mkdir()
    assert "is no run: it lacks" in command(name, tmp_path, status=2)
    assert "no such directory" in command(name, tmp_path / "absent", status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["notes"]
