"""Learning from episodes, end to end in one process."""

import gymnasium
import numpy as np
import pytest
from helpers import ROOT, episode, metrics, summary, tapm
from PIL import Image
from scipy.stats import binomtest
from small_simulators import FILE

from tapm.agents import load_policy
from tapm.analysis import load_run
from tapm.envs import UsageError, make_domain
from tapm.models.intervals import share_interval
from tapm.programs import Config, resume, run
from tapm.programs.cli import main

WORKSHOP = f"{ROOT}/examples/workshop.py:workshop"


def learn(out, env, steps, **settings):
    settings = {"runtime": "inline", "eval_every": steps, "eval_episodes": 10} | settings
    return run(Config(env=env, steps=steps, out=out, **settings))


def test_the_tutorial_is_solved(workshop):
    env, policy = make_domain(WORKSHOP).make_env(), load_policy(workshop, seed=0)
    assert np.mean([episode(env, policy, seed)[0] >= 1 for seed in range(40)]) >= 0.9


@pytest.mark.slow
def test_the_full_model_fails_at_the_tutorial(tmp_path):
    full = learn(tmp_path / "full", WORKSHOP, 14_000, affordances="everything")
    assert summary(full)["evaluation"]["success_rate"] <= 0.2


def test_the_manual_shows_the_example_as_it_is():
    code = (ROOT / "examples" / "workshop.py").read_text().partition("def do(")[2]
    assert code in (ROOT / "docs" / "simulators.md").read_text()


def test_the_logs_and_the_report_tell_of_each_option(workshop):
    stored = load_run(workshop)
    last, options = stored.evaluator.iloc[-1], stored.options.query("env_steps == 8000")
    assert last.success_rate_low < last.success_rate <= last.success_rate_high
    assert np.isnan(last.value_loss) and options.chosen.sum() == pytest.approx(1, abs=1e-4)
    options = options.set_index("option")
    assert options.successful["build_bench"] > 0.9 > options.successful["mine"] > 0.2
    assert options.affordable["potter_0"] < 0.2 < options.affordable["chop"]
    page = (workshop / "report.html").read_text()
    assert "wood ≥ 2, bench = 0" in page and "wood -2, bench → 1" in page


def test_play_uses_the_environments_own_rendering(workshop, tmp_path, capsys):
    assert main(["play", str(workshop), "--seed=0"]) == 0
    shown = capsys.readouterr().out
    assert "[@ . . .] wood 1" in shown and ": success" in shown
    car = learn(tmp_path / "car", "gym:MountainCar-v0", 50, eval_episodes=1)
    assert tapm("play", car, "--gif", tmp_path / "car.gif").returncode == 0
    assert Image.open(tmp_path / "car.gif").n_frames == 201


@pytest.mark.slow
@pytest.mark.parametrize(
    "world", [{"seed": 1, "junk": 3}, {"seed": 2, "step_cost": 0.01, "max_steps": 500}]
)
def test_the_defaults_suit_other_crafting_worlds(tmp_path, world):
    env = f"{ROOT}/tests/support/crafting_worlds.py:world"
    out = learn(tmp_path / "run", env, 8000, env_args=world)
    assert summary(out)["evaluation"]["success_rate"] >= 0.9


def test_a_policy_gets_past_what_the_features_hide(tmp_path):
    env = make_domain(f"{FILE}:door").make_env()
    policy = load_policy(learn(tmp_path / "run", f"{FILE}:door", 1000))
    assert all(episode(env, policy, seed)[0] == 1 for seed in range(30))


def test_a_time_limit_is_not_an_ending(tmp_path):
    result = summary(learn(tmp_path / "run", f"{FILE}:toll", 300))["evaluation"]
    assert (result["mean_return"], result["success_rate"]) == (-8, None)


def test_evaluation_teaches_nothing_and_a_resume_changes_nothing(tmp_path):
    env, settings = f"{FILE}:corridor", {"block_size": 50, "eval_every": 200}
    whole = learn(tmp_path / "whole", env, 1000, **settings)
    parts = resume(learn(tmp_path / "parts", env, 400, **settings), steps=1000)
    for log in ("learner", "evaluator", "options"):
        assert metrics(whole, log).equals(metrics(parts, log))
    seldom = learn(tmp_path / "seldom", env, 1000, block_size=50, eval_episodes=1)
    values = [np.load(out / "policy.npz")["pairs/value"] for out in (whole, seldom)]
    np.testing.assert_allclose(*values)
    assert metrics(whole).episode_length.iloc[-1] == pytest.approx(5 / 0.8, abs=1.2)


def test_a_table_in_episodes_is_judged_exactly(tmp_path):
    out = run(
        Config(env="gym:CliffWalking-v1", starts="episodes", affordances="primitives",
               steps=10_000, runtime="inline", out=tmp_path / "run")
    )  # fmt: skip
    result = summary(out)["evaluation"]
    assert (result["mean_return"], result["transition_error"]) == (-13, 0)
    assert episode(gymnasium.make("CliffWalking-v1"), load_policy(out), 0) == (-13, 13)


def test_an_exception_gives_its_traceback_and_the_option(tmp_path):
    with pytest.raises(RuntimeError, match=r"(?s)'tired' raised ZeroDivisionError.*in tired"):
        learn(tmp_path / "run", f"{FILE}:late_mistake", 2000)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"starts": "anywhere"}, "has no table"),
        ({"model": "linear"}, "numbered states"),
        ({"affordances": "zeta:0.1"}, "affordance set of a simulator"),
        ({"intra_option": True}, "for --starts anywhere"),
    ],
)
def test_what_needs_a_table_is_refused_before_anything_is_written(tmp_path, settings, cause):
    with pytest.raises(UsageError, match=cause):
        learn(tmp_path / "run", f"{FILE}:corridor", 100, **settings)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("count", [0, 7, 30])
def test_a_shares_interval_is_wilsons(count):
    expected = binomtest(count, 30).proportion_ci(method="wilson")
    assert share_interval(count, 30)[1:] == pytest.approx(tuple(expected), abs=1e-12)
