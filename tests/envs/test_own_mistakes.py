"""Mistakes in users' domains and models that would otherwise give a wrong result in silence."""

import os

import pytest
from helpers import metrics, summary, tapm

from tapm.envs import UsageError
from tapm.programs import Config, resume, run

DOMAINS = """
import random, gymnasium
from tapm.envs import Subgoal, from_gymnasium

def lake(env="FrozenLake-v1", goal=15, **more):
    options = {"go": Subgoal(goal)}
    return from_gymnasium(env, options=options, intents={"there": 15}, success=15, **more)

def unseeded():
    return lake(discount=random.random())

def with_gaps():
    return lake(affordance_sets={"late": lambda state, option: state > 1})

def with_quitting():
    env = gymnasium.make("FrozenLake-v1")
    env.unwrapped.P[1][0] = [(1.0, 1, 0, True)]
    return lake(env)
"""
MODELS = """
from tapm.models.counts.tabular import TabularModel
import dataclasses

class Untidy(TabularModel):
    def update(self, batch, affordable):
        super().update(batch, affordable)
    def save(self):
        return {**super().save(), "a count": 3}

class Pickling(TabularModel):
    def save(self):
        return {"table": {1: 2}}

class Unordered(TabularModel):
    def predict(self, affordances):
        right = super().predict(affordances)
        return right._replace(model=dataclasses.replace(right.model, state=right.model.state[::-1]))
"""
SHORT = {"runtime": "inline", "steps": 2000, "eval_every": 1000}


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.py").write_text(DOMAINS + MODELS)
    return tmp_path / "own.py"


@pytest.mark.parametrize(
    ("function", "settings", "cause"),
    [
        ("unseeded", {}, "another domain each time"),
        ("with_gaps", {"affordances": "late"}, "affords nothing in 2 of the states"),
        ("with_quitting", {"model": "mlp"}, "both end in state 1 and go on"),
    ],
)
def test_a_domain_that_would_mislead_is_refused(own, tmp_path, function, settings, cause):
    with pytest.raises(UsageError, match=cause):
        run(Config(env=f"{own}:{function}", out=tmp_path / "run", **settings))
    assert not (tmp_path / "run").exists()


def test_a_run_is_not_continued_on_a_changed_domain(own, tmp_path):
    out = run(Config(env=f"{own}:lake", out=tmp_path / "run", **SHORT))
    before = summary(out)
    own.write_text(DOMAINS.replace("goal=15", "goal=9"))
    with pytest.raises(UsageError, match="not the domain that this run began with"):
        resume(out, steps=3000)
    assert summary(out) == before and tapm("play", out).returncode == 2

    own.write_text(DOMAINS + "# a comment changes nothing")
    assert tapm("resume", out, "--steps=9k", "--eval-every=5k", "--no-report").returncode == 0
    assert metrics(out).env_steps.tolist() == [0, 1000, 2000, 5000, 9000]


@pytest.mark.parametrize(
    ("model", "cause"), [("Pickling", "'model/table' is none"), ("Unordered", "ordered by state")]
)
def test_a_model_that_breaks_the_protocol_is_told_how(own, tmp_path, model, cause):
    with pytest.raises(RuntimeError, match=f"{cause}.*\nSee .*supervisor.log"):
        run(Config(model=f"{own}:{model}", out=tmp_path / "run", **SHORT))


def test_harmless_habits_do_not_end_a_launchpad_run(own, tmp_path):
    (tmp_path / "chatty.py").write_text("print('[chatty] registered', flush=True)")
    words = ["--env=gym:chatty:FrozenLake-v1", f"--model={own}:Untidy", "--steps=5k", "--no-report"]
    words += ["--actors=1", "--eval-every=5k"]
    habits = {"PYTHONPATH": str(tmp_path), "http_proxy": "http://proxy.invalid:3128"}
    inherited = {name: value for name, value in os.environ.items() if name != "grpc_proxy"}
    done = tapm(*words, cwd=tmp_path, env=inherited | habits)
    assert done.returncode == 0, done.stderr
