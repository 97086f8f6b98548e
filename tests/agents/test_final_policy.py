"""The policy that a run hands over, in worlds that lead its training astray."""

import os
import shutil

import numpy as np
import pytest
from helpers import ROOT, episode, metrics, run_without_report, summary, tapm
from trap_worlds import Fickle, Shaft

from tapm.agents import load_model, load_policy
from tapm.agents.evaluation.final import final_policy
from tapm.agents.evaluation.fresh import evaluate
from tapm.agents.evaluation.players import Player
from tapm.envs import make_domain
from tapm.envs.simulators.faults import Pulse
from tapm.programs import Config, resume
from tapm.programs.progress import closing_summary
from tapm.store.rundir import RunDir

FICKLE, SHAFT = "gym:trap_worlds:Fickle-v0", "gym:trap_worlds:Shaft-v0"


def learn(out, env, steps, **settings):
    settings = {"runtime": "inline", "eval_every": 400, "eval_episodes": 10} | settings
    return run_without_report(Config(env=env, steps=steps, out=out, **settings))


@pytest.fixture(scope="module")
def misled(tmp_path_factory):
    return learn(tmp_path_factory.mktemp("misled") / "run", FICKLE, 2000)


def test_the_best_policy_is_handed_over_if_the_last_is_worse(misled):
    assert metrics(misled).mean_return.iloc[-1] == 0
    assert episode(Fickle(), load_policy(misled), 0)[0] == 1
    result = evaluate(misled, episodes=3)
    assert (result["env_steps"], result["mean_return"]) == (400, 1)
    expected = {"policy": "best", "env_steps": 400, "episodes": 5, "gain": 1}
    assert summary(misled)["final_policy"] == expected
    assert "the final policy is the best, of step 400" in closing_summary(RunDir(misled))
    _, other = summary(misled)["notes"]  # nothing is said against the last policy
    assert other.startswith("the world has changed")


def test_the_model_and_a_resume_go_by_the_last_policy(misled, tmp_path):
    assert load_model(misled).predict({"observation": 0}, "action_1").reward > 1
    longer = resume(shutil.copytree(misled, tmp_path / "run"), 2400)
    assert metrics(longer).mean_return.iloc[-1] == 0
    assert summary(longer)["final_policy"]["env_steps"] == 400


def test_the_last_policy_is_handed_over_if_it_is_as_good(tmp_path):
    out = learn(tmp_path / "run", FICKLE, 400)
    assert summary(out)["final_policy"]["policy"] == "last"
    assert "the final policy is the last" in closing_summary(RunDir(out))


def test_a_best_policy_that_was_only_lucky_loses_in_fresh_episodes(misled):
    domain, good, bad = make_domain(FICKLE), *map(RunDir(misled).policy, (True, False))
    lucky = bad | {"mean_return": np.array(99.0)}
    assert final_policy(domain, Player(domain, Pulse()), range(9), good, lucky).policy == "last"


def test_the_evaluator_of_launchpad_chooses_too(tmp_path, monkeypatch):
    pytest.importorskip("launchpad")
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests" / "support"), prepend=os.pathsep)
    flags = "--runtime=launchpad --steps=2400 --eval-every=300 --eval-episodes=10 --no-report"
    done = tapm("run", f"--env={FICKLE}", *flags.split(), "--out", tmp_path / "run")
    assert "the final policy is the best" in done.stdout, done.stderr
    assert episode(Fickle(), load_policy(tmp_path / "run"), 0)[0] == 1


@pytest.mark.parametrize("seed", range(3))
def test_exploration_does_not_fall_in_step_with_a_hidden_clock(seed, tmp_path):
    settings = {"seed": seed, "eval_every": 6000, "eval_episodes": 1}
    out = learn(tmp_path / "run", "gym:trap_worlds:Deadline-v0", 6000, **settings)
    assert metrics(out).mean_return.iloc[-1] >= 10


@pytest.mark.slow
@pytest.mark.parametrize("world", [{}, {"cost": 0.01, "scale": 100}, {"coal": 0.4}])
def test_a_small_reward_close_by_does_not_undo_a_solved_world(world, tmp_path):
    out = learn(tmp_path / "run", SHAFT, 16_000, env_args=world, eval_every=2000, eval_episodes=2)
    assert summary(out)["discovered"]["intents"]
    assert metrics(out).mean_return.iloc[-4:].min() >= 0.95 * Shaft(**world).best_return
