"""Running with what a notebook or a script has defined."""

import runpy

import nbclient
import nbformat
import pytest
from helpers import ROOT, episode, metrics, summary, tapm
from small_simulators import corridor

from tapm.agents import load_policy
from tapm.envs import UsageError, make_domain, references
from tapm.programs import Config, resume, run

OWN = runpy.run_path(ROOT / "examples" / "own_model.py")
Lookahead = runpy.run_path(ROOT / "examples" / "own_planner.py")["Lookahead"]


def test_a_domain_a_model_a_classifier_and_a_planner_can_be_objects(tmp_path):
    domain = make_domain("gym:FrozenLake-v1", is_slippery=False)
    classes = {"model": OWN["LatestModel"], "classifier": OWN["OneStrikeClassifier"]}
    config = Config(env=domain, planner=Lookahead, steps=5000, out=tmp_path / "run", **classes)
    result = summary(run(config))
    assert (result["runtime"], result["evaluation"]["episode_length"]) == ("inline", 6)
    assert result["evaluation"]["planning_iterations"] == 50


def test_where_an_object_cannot_be_had_the_message_says_what_to_do(tmp_path, monkeypatch):
    with pytest.raises(UsageError, match=r'runtime="inline".*env="FILE.py:NAME"'):
        run(Config(env=corridor(), runtime="launchpad", out=tmp_path / "run"))
    out = run(Config(env=corridor(), steps=200, eval_every=200, out=tmp_path / "run"))
    assert "pass it again" in tapm("resume", out, "--steps=400").stderr

    monkeypatch.setattr(references, "_known", {})  # as in a new process
    with pytest.raises(UsageError, match="pass it again"):
        load_policy(out)
    assert episode(corridor().make_env(), load_policy(out, env=corridor()), 0)[0] > 0.5
    with pytest.raises(UsageError, match="not the domain"):
        resume(out, 400, env=corridor(max_steps=9))
    assert metrics(resume(out, 400, env=corridor())).env_steps.tolist() == [0, 200, 400]


@pytest.mark.slow
def test_the_notebook_goes_from_an_environment_to_a_figure(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "quickstart.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=300)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert any("Reached column 10 in 11 steps" in output.get("text", "") for output in outputs)
