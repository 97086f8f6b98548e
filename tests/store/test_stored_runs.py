"""Runs that earlier releases stored. The fixtures are never regenerated."""

import json
import shutil

import gymnasium
import numpy as np
import pytest
from helpers import ROOT, episode, metrics, summary

from tapm.agents import load_model, load_policy
from tapm.analysis import load_run
from tapm.envs import make_domain
from tapm.programs import Config, resume
from tapm.programs import run as run_anew
from tapm.programs.cli import main
from tapm.store.migrations.settings import FORMAT_VERSION

FIXTURES = ROOT / "tests" / "fixtures"
STORED = sorted(FIXTURES.glob("format-1/*"))


@pytest.fixture(params=STORED, ids=lambda path: f"{path.parent.name}/{path.name}")
def run(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "run")


def test_a_stored_run_can_be_read(run, capsys):
    assert main(["status", str(run), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["state"] == "completed"
    stored, policy = load_run(run), load_policy(run)
    flags = [] if stored.config["env"] == "taxi" else ["--no-figures"]  # which take seconds
    assert main(["report", str(run), *flags]) == 0 and (run / "report.html").exists()
    assert stored.evaluator.success_rate.iloc[-1] == 1

    name = {"taxi": "Taxi-v4", "gym:FrozenLake-v1": "FrozenLake-v1"}[stored.config["env"]]
    env = gymnasium.make(name, **stored.config.get("env_args", {}))
    (state, _), ends = env.reset(seed=0), []
    while not any(ends):
        state, reward, *ends, _ = env.step(policy.act(state))
    assert reward > 0


@pytest.mark.parametrize("runtime", ["inline", "launchpad"])
def test_a_stored_run_can_be_resumed(run, runtime):
    before, steps = metrics(run), summary(run)["steps"]
    assert before.success_rate.iloc[0] == 0
    flags = [f"--steps={steps + 1}", f"--runtime={runtime}", "--no-report"]
    assert main(["resume", str(run), *flags]) == 0
    assert (summary(run)["runtime"], summary(run)["format_version"]) == (runtime, FORMAT_VERSION)
    after = metrics(run)
    assert after.iloc[:-1].equals(before)
    # One step teaches nothing, so all that is known comes from the checkpoint.
    assert (after.env_steps.iloc[-1], after.success_rate.iloc[-1]) == (steps + 1, 1)


@pytest.mark.parametrize("stored", sorted(FIXTURES.glob("format-2/*")), ids=lambda path: path.name)
def test_a_run_of_format_2_plays_and_resumes(stored, tmp_path):
    run, config = shutil.copytree(stored, tmp_path / "run"), load_run(stored).config
    env = make_domain(config["env"], **config.get("env_args", {})).make_env()
    assert episode(env, load_policy(run, seed=0), seed=0)[1] >= 1
    if config["planner"] != "q-learning":
        assert load_model(run).options
    before, after = metrics(run), metrics(resume(run, config["steps"] + 1))
    assert after.iloc[:-1].equals(before)
    assert not [note for note in summary(run)["notes"] if "never" in note or "ever seen" in note]
    # One step teaches nothing, so the same episodes go as they did.
    assert after.mean_return.iloc[-1] == pytest.approx(before.mean_return.iloc[-1], abs=0.05)


FORMAT_3 = sorted(path for path in FIXTURES.glob("format-3/*") if path.is_dir())


def first_actions(run):
    """Those of the stored policy in the episode of seed 0, as rows of numbers."""
    config = load_run(run).config
    if config["env"] == "taxi":
        env = gymnasium.make("Taxi-v4")
    else:
        env = make_domain(config["env"], **config.get("env_args", {})).make_env()
    policy, (observation, info) = load_policy(run, seed=0), env.reset(seed=0)
    actions, ends = [], ()
    while len(actions) < 20 and not any(ends):
        action = policy.act(observation, info)
        parts = [action[key] for key in sorted(action)] if isinstance(action, dict) else [action]
        actions.append(np.concatenate(parts, axis=None).tolist())
        observation, _, *ends, info = env.step(action)
    return actions


@pytest.mark.parametrize("stored", FORMAT_3, ids=lambda path: path.name)
def test_a_run_of_format_3_opens_plays_and_resumes(stored, tmp_path):
    """`actions.json` has what each policy did in the release that stored it."""
    run, steps = shutil.copytree(stored, tmp_path / "run"), load_run(stored).config["steps"]
    played = json.loads((stored.parent / "actions.json").read_text())[stored.name]
    # That release added bonuses to a discovered option's values, and they decide its 12th action.
    alike = slice(11 if stored.name == "discovery" else None)
    assert first_actions(run)[alike] == played[alike]
    assert load_model(run).options
    before, after = metrics(run), metrics(resume(run, steps + 120))
    assert after.env_steps.iloc[-1] == steps + 120
    assert after.iloc[:-1][before.columns].equals(before)
    # So few steps are enough to train on, but all that is known comes from the checkpoint.
    last = before.iloc[-1]
    margin = last.get("mean_return_high", last.mean_return) - last.mean_return + 1e-6
    assert after.mean_return.iloc[-1] >= last.mean_return - margin


@pytest.mark.parametrize("name", ["counts", "table-episodes"])
def test_a_new_run_starts_from_a_stored_one(name, tmp_path):
    old = load_run(FIXTURES / "format-2" / name)
    settings = {x: old.config[x] for x in ("env", "model", "classifier", "starts", "affordances")}
    quick = {"steps": 1, "runtime": "inline", "out": tmp_path / "run", "start_from": old.path}
    new = metrics(run_anew(Config(**settings, **quick)))
    assert new.mean_return[0] == pytest.approx(old.evaluator.mean_return.iloc[-1], abs=0.15)
