"""A run whose code has moved or changed."""

import os
import shutil

import pytest
from helpers import ROOT, episode, metrics, summary
from small_simulators import corridor

from tapm.agents import load_model, load_policy
from tapm.envs import UsageError
from tapm.programs import Config, resume, run
from tapm.programs.cli import main
from tapm.store.code import changed_code
from tapm.store.rundir import RunDir


@pytest.fixture
def project(tmp_path):
    code = tmp_path / "project" / "code"
    code.mkdir(parents=True)
    shutil.copy(ROOT / "tests" / "support" / "small_simulators.py", code / "beside.py")
    (code / "world.py").write_text("from beside import corridor\n")
    env, out = f"{code}/world.py:corridor", code.parent / "runs" / "one"
    run(Config(env=env, runtime="inline", steps=300, eval_every=300, eval_episodes=3, out=out))
    return code.parent


def test_a_project_moves_with_its_runs(project, capsys):
    out = project.rename(project.with_name("elsewhere")) / "runs" / "one"
    assert episode(corridor().make_env(), load_policy(out), 0)[0] > 0.5
    assert load_model(out).predict({"at": 0}, "go").duration == 1
    assert main(["play", str(out)]) == 0
    assert metrics(resume(out, 600)).env_steps.tolist() == [0, 300, 600]
    assert "changed" not in capsys.readouterr().err


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_strangers_file_of_the_same_name_is_not_imported(project):
    os.chown((project / "code" / "world.py").rename(project.parent / "world.py"), 12345, 12345)
    with pytest.raises(UsageError, match="no such file"):
        load_policy(project / "runs" / "one")


def test_env_names_the_new_place_of_a_file(project, capsys):
    out, new = str(project / "runs" / "one"), project / "renamed.py"
    (project / "code" / "world.py").rename(new)
    assert main(["play", out]) == 2 and "--env" in capsys.readouterr().err
    assert main(["play", out, "--env", str(new)]) == 0
    assert load_model(out, env=f"{new}:corridor").affordable({"at": 0})
    other = f"{ROOT}/tests/support/small_simulators.py:door"
    assert main(["resume", out, "--env", other]) == 2
    assert "not the domain" in capsys.readouterr().err
    assert main(["resume", out, "--env", str(new), "--steps=600", "--no-report"]) == 0
    assert main(["play", out]) == 0


def test_a_change_of_code_gets_a_note(project, capsys):
    out, changed = project / "runs" / "one", project / "code" / "beside.py"
    assert not changed_code(RunDir(out))
    changed.write_text(changed.read_text().replace("0.8", "0.7"))
    for use in (load_policy, lambda out: resume(out, 600)):
        use(out)
        assert f"{changed} changed after this run began" in capsys.readouterr().err
    assert summary(out)["status"] == "completed"
