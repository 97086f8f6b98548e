"""Resuming a run whose directory somebody has been at."""

import errno
import json
import os
import shutil

import pandas as pd
import pytest
from helpers import contents, metrics, summary

from tapm.agents.policies.stored import stored_policy
from tapm.envs import UsageError
from tapm.programs import make_config, run
from tapm.programs.cli import main
from tapm.store import files
from tapm.store.rundir import RunDir


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    settings = {"env": "gym:FrozenLake-v1", "runtime": "inline", "steps": 2000, "eval_every": 400}
    sets = {"plan_affordances": ["learned", "everything"]}
    return run(make_config(settings, sets, {"out": tmp_path_factory.mktemp("whole") / "run"}))


@pytest.fixture
def out(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


@pytest.fixture
def resume(out, capsys):
    def resume(*flags):
        status = main(["resume", str(out), "--steps=2400", "--no-report", *flags])
        return status, capsys.readouterr().err

    return resume


def edit(path, change):
    path.write_text(change(path.read_text()))


def cut(path, lines):
    edit(path, lambda text: "".join(text.splitlines(keepends=True)[:lines]))


def set_status(out, status):
    edit(out / "summary.json", lambda text: json.dumps(json.loads(text) | {"status": status}))


def remove_checkpoints(out):
    set_status(out, "interrupted")
    for path in (out / "checkpoints").iterdir():
        path.unlink()


def empty_checkpoints(out):
    for path in (out / "checkpoints").iterdir():
        path.write_bytes(b"")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda out: shutil.rmtree(out / "checkpoints"), "are gone"),
        (remove_checkpoints, "are gone"),
        (empty_checkpoints, "Every checkpoint"),
        (lambda out: edit(out / "evaluator.csv", lambda x: x.replace(",", ";")), "with commas"),
        (lambda out: edit(out / "learner.csv", lambda x: x.replace("\n8", "\n\08")), "NUL"),
        (lambda out: edit(out / "summary.json", lambda x: "[]"), "no JSON object"),
        (lambda out: edit(out / "summary.json", lambda x: x.replace("job_id", "j")), "no job_id"),
    ],
)
def test_a_refusal_names_the_cause_and_changes_nothing(out, resume, damage, cause):
    damage(out)
    before = contents(out)
    status, told = resume()
    assert status == 2 and cause in told
    assert contents(out) == before


def test_stop_needs_no_log(out, capsys):
    edit(out / "evaluator.csv", lambda text: text.replace(",", ";"))
    assert main(["stop", str(out)]) == 0 and "is completed" in capsys.readouterr().out


def test_a_refusal_by_slurm_changes_nothing(out, resume, monkeypatch):
    monkeypatch.setenv("PATH", str(out))
    before = contents(out)
    assert resume("--runtime=slurm")[0] == 2 and contents(out) == before


def test_a_full_disk_is_named_and_changes_nothing(out, resume, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EDQUOT, os.strerror(errno.EDQUOT))

    monkeypatch.setattr(files.Path, "replace", refuse)
    before = contents(out)
    status, told = resume()
    assert status == 1 and "the disk is full" in told and "Errno" not in told
    assert contents(out) == before


@pytest.mark.parametrize("both", [False, True])
def test_lost_rows_are_named(out, resume, both):
    cut(out / "evaluator.csv", 6)  # in the middle of the snapshot at step 800
    if both:
        cut(out / "learner.csv", 3)
    status, told = resume()
    lost = "has lost its rows for steps 800 to 2,000 (4 snapshots)"
    assert status == 0 and f"evaluator.csv {lost}" in told
    assert (f"learner.csv {lost}" in told) == both
    assert lost in (out / "logs/supervisor.log").read_text()


def test_a_log_that_was_sorted_and_annotated_goes_on(out, resume):
    before, log = metrics(out), out / "evaluator.csv"
    noted = pd.read_csv(log).assign(note="seen, good")
    noted = noted.sort_values("env_steps", ascending=False, kind="stable")
    log.write_text(noted.to_csv(index=False, lineterminator="\r\n").strip(), encoding="utf-8-sig")
    assert resume() == (0, "")
    after = metrics(out)
    pd.testing.assert_frame_equal(after[:-2].drop(columns="note"), before)
    assert after.note.fillna("").tolist() == ["seen, good"] * 12 + [""] * 2


def test_a_run_that_never_checkpointed_starts_again_and_keeps_its_results(out, resume):
    remove_checkpoints(out)
    (out / ".checkpointed").unlink()
    log = (out / "evaluator.csv").read_bytes()
    status, told = resume()
    assert status == 0 and "starts again from step 0" in told
    assert (out / "logs/abandoned/evaluator.csv").read_bytes() == log
    assert summary(out)["env_steps"] == 2400 and len(metrics(out)) == 14


@pytest.mark.parametrize("name", ["policy.npz", "best.npz"])
def test_a_run_goes_on_after_a_policy_was_cut_short(out, resume, name):
    os.truncate(out / name, 100)
    status, errors = resume()
    assert status == 0 and f"{name} is damaged" in errors
    assert stored_policy(RunDir(out), best=False)["env_steps"] == 2400


def test_a_worse_policy_never_takes_the_place_of_a_best_one_that_was_lost(out, resume):
    log = pd.read_csv(out / "evaluator.csv")
    log.loc[log.env_steps == 400, "mean_return"] = 2.0  # more than this lake can give
    log.to_csv(out / "evaluator.csv", index=False)
    os.truncate(out / "best.npz", 100)
    assert resume()[0] == 0
    with pytest.raises(UsageError, match="not its best, of step 400"):
        stored_policy(RunDir(out), best=True)
