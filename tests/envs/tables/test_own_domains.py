"""Domains, models and classifiers that users bring."""

import shutil

import gymnasium
import numpy as np
import pytest
from helpers import ROOT, metrics, summary, tapm

from tapm.agents import load_policy
from tapm.envs import Follow, Subgoal, UsageError, from_gymnasium, make_domain
from tapm.programs import Config, run


def lake(env=None, **changes):
    given = {"options": {"go": Subgoal(15)}, "intents": {"arrive": 15}, "success": 15}
    return from_gymnasium(env or gymnasium.make("FrozenLake-v1"), **given | changes)


def test_the_tutorial_works_in_every_node_and_command(tmp_path):
    folder = tmp_path / "mon lac gelé"
    folder.mkdir()
    shutil.copy(ROOT / "examples" / "lake.py", folder)
    words = ["--env=lake.py:lake", "--steps=100k", "--eval-every=10k", "--actors=1", "--no-report"]
    done = tapm("run", *words, "--out", "a b", cwd=folder)
    assert done.returncode == 0, done.stderr
    out = folder / "a b"
    for words in (
        ("resume", "--steps=120k", "--no-report"),
        ("status",),
        ("report", "--no-figures"),
    ):
        assert tapm(*words, out).returncode == 0
    assert (summary(out)["runtime"], summary(out)["env_steps"]) == ("launchpad", 120_000)

    env, policy, wins = gymnasium.make("FrozenLake8x8-v1"), load_policy(out), 0
    for seed in range(200):
        (state, _), over = env.reset(seed=seed), False
        policy.reset()
        while not over:
            state, reward, *ends, _ = env.step(policy.act(state))
            wins, over = wins + reward, any(ends)
    assert wins / 200 == pytest.approx(summary(out)["evaluation"]["success_rate"], abs=0.1)
    assert metrics(out).success_rate.median() > 0.8


def test_the_tutorial_shows_the_example_as_it_is():
    code = (ROOT / "examples" / "lake.py").read_text().partition("import gymnasium")[2]
    assert code in (ROOT / "docs" / "domains.md").read_text()


def test_a_gymnasium_id_needs_no_code(tmp_path):
    out = run(Config(env="gym:CliffWalking-v1", runtime="inline", steps="30k", out=tmp_path / "a"))
    assert summary(out)["evaluation"]["mean_return"] == -13  # up, eleven times right, down


def test_a_model_and_a_classifier_of_ones_own(tmp_path):
    own = f"{ROOT}/examples/own_model.py"
    settings = {"model": f"{own}:LatestModel", "classifier": f"{own}:OneStrikeClassifier"}
    out = run(
        Config(**settings, runtime="inline", steps="300k", eval_every="100k", out=tmp_path / "a")
    )
    assert summary(out)["evaluation"]["mean_return"] == pytest.approx(7.93)
    assert summary(out)["evaluation"]["affordance_precision"] > 0.9


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ([(0.5, 1, 0, False), (0.4, 4, 0, False)], r"P\[0\]\[1\] sum to 0.9"),
        ([(1.0, 16, 0, False)], "states are 0 to 15"),
        ([(1.0, 1)], "must be a list of"),
    ],
)
def test_a_bad_table_is_named(row, cause):
    env = gymnasium.make("FrozenLake-v1")
    env.unwrapped.P[0][1] = row
    with pytest.raises(UsageError, match=cause):
        lake(env)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: gymnasium.wrappers.TransformReward(env, lambda reward: reward - 1),
        lambda env: gymnasium.wrappers.TransformAction(env, lambda a: 3 - a, None),
    ],
)
def test_a_table_that_disagrees_with_step_is_refused(wrap):
    with pytest.raises(UsageError, match="P disagrees with step"):
        lake(wrap(gymnasium.make("FrozenLake-v1")))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"intents": {"never": lambda state: False}}, "'never' holds in no state"),
        ({"options": [Subgoal(15)]}, "options must be a dictionary"),
        ({"options": {15: Subgoal(15)}}, "keys are names"),
        ({"max_steps": 2.5}, "max_steps"),
        ({"success": 1}, "No episode can end"),
        ({"options": {"go": Subgoal(99)}}, "from 0 to 15"),
        ({"options": {"go": Follow(np.full((16, 4), 0.3), 0.5)}}, "sum to one"),
        ({"options": {"go": Follow(1, 2.0)}}, "termination"),
        ({"affordance_sets": {"few": ["goo"]}}, "Did you mean 'go'"),
    ],
)
def test_a_bad_definition_is_named(changes, cause):
    with pytest.raises(UsageError, match=cause):
        lake(**changes)


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ("gym:Nothing-v0", "Gymnasium cannot make"),
        ("{}/own.py:broken", "own.py, line 2: ZeroDivisionError"),
        ("{}/own.py:brokn", "Did you mean 'broken'"),
        ("{}/own.py:empty", "must return a Domain"),
        ("{}/own.py", "own.py:NAME"),
    ],
)
def test_a_bad_env_is_named(tmp_path, env, cause):
    (tmp_path / "own.py").write_text("def broken():\n    1 / 0\ndef empty():\n    pass\n")
    with pytest.raises(UsageError, match=cause):
        make_domain(env.format(tmp_path))


def test_a_wrappers_time_limit_and_a_mask_of_numbers_are_understood():
    env = gymnasium.wrappers.TimeLimit(gymnasium.envs.toy_text.FrozenLakeEnv(), 500)
    domain = lake(env, intents={"arrive": np.eye(16, dtype=int)[15]})
    assert domain.max_steps == 500 and np.flatnonzero(domain.intents["arrive"]).tolist() == [15]
