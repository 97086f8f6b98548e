"""Whole runs on users' tables: what they learn, and what they say of it."""

from ast import literal_eval

import gymnasium
import numpy as np
import pytest
from helpers import ROOT, metrics, summary

from tapm.agents import load_policy
from tapm.envs import UsageError, make_domain
from tapm.models.truth.named_sets import named_set
from tapm.programs import Config, cli
from tapm.programs import run as run_from_python
from tapm.programs.settings.resolved import stored_config
from tapm.store.rundir import RunDir

DOMAINS = """
import numpy as np
from tapm.envs import from_arrays
from tapm.models import PartialModel, Prediction

def doors(order=(0, 1, 2), mark=None):
    # One door leads out and pays, one leads out with nothing, and one leads back.
    assert isinstance(order, tuple) and mark is None
    P = np.array([np.eye(3)[[final, 1, 2]] for final in (1, 2, 0)])[list(order)]
    R = np.array([[6.0, 0, 0], [0, 0, 0], [0, 0, 0]])[:, list(order)]
    return from_arrays(P, R, success=1, intents={"leave": 2}, max_steps=2)

def forest():
    P = [[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3]
    return from_arrays(P, [[0, 0], [0, 1], [4, 2]], 0.9, starts=0, max_steps=3)

class Blank:
    def __init__(self, task, training): self.count = task.num_states
    def update(self, batch, affordable): return {}
    def save(self): return {}
    def restore(self, arrays): pass
    def predict(self, affordances):
        zeros = np.zeros(affordances.size)
        model = PartialModel(self.count, *affordances.pairs, zeros, lambda values: zeros)
        return Prediction(model, zeros, zeros, lambda pair, final: 0 * pair)
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text(DOMAINS)
    monkeypatch.chdir(tmp_path)

    def run(words, out="run"):
        assert cli.main(f"run --runtime inline --no-report --out {out} {words}".split()) == 0
        return tmp_path / out

    return run


@pytest.mark.parametrize("model", ["tabular", "own.py:Blank"])
@pytest.mark.parametrize("order", ["(0,1,2)", "(2,1,0)"])
def test_without_data_the_policy_draws_whatever_the_order(run, order, model):
    out = run(f"--env own.py:doors --env-args order={order} mark=None --model {model} --steps 1")
    assert metrics(out).success_rate[0] == pytest.approx(1 / 3 + 1 / 9)
    assert stored_config(RunDir(out)).env_args == {"order": literal_eval(order), "mark": None}


def test_the_stored_policy_draws_as_the_measured_one(run):
    out = run("--env taxi --model tabular --affordances pickup-drop-goal --steps 1")
    env, policy, returns = gymnasium.make("Taxi-v4", max_episode_steps=100), load_policy(out, 0), []
    for seed in range(60):
        (state, _), total, ends = env.reset(seed=seed), 0, []
        policy.reset()
        while not any(ends):
            state, reward, *ends, _ = env.step(policy.act(state))
            total += reward
        returns.append(total)
    error = np.mean(returns) - summary(out)["evaluation"]["mean_return"]
    assert abs(error) < 4 * np.std(returns) / 60**0.5 < 100


def test_a_set_that_costs_the_optimum_and_an_ignored_setting_are_told_of(run, capsys):
    run("--env own.py:doors --steps 500 --eval-every 500 --learning-rate 0.1")
    said = capsys.readouterr()
    assert "holds no optimal policy, which costs up to 6 of" in said.out
    assert "--learning-rate has no effect on the tabular model" in said.err
    whole = run("--env own.py:doors --steps 500 --eval-every 500 --affordances everything", "all")
    assert summary(whole)["notes"] == [] and not capsys.readouterr().err


def test_a_task_that_never_ends_runs_without_a_success_rate(run, capsys):
    out = run("--env own.py:forest --steps 2k --eval-every 1k")
    assert metrics(out).success_rate.isna().all()
    assert summary(out)["evaluation"]["mean_return"] == pytest.approx(4 * 0.9**2)
    assert [cli.main([command, str(out)]) for command in ("status", "play")] == [0, 0]
    assert "mean return 3.24" in capsys.readouterr().out


def test_an_id_that_only_the_caller_knows_is_refused_for_other_processes(tmp_path):
    gymnasium.register("Dry-v0", "gymnasium.envs.toy_text:FrozenLakeEnv", kwargs={"desc": ["SG"]})
    with pytest.raises(UsageError, match='env="gym:my_envs:Dry-v0"'):
        run_from_python(Config(env="gym:Dry-v0", runtime="launchpad", out=tmp_path / "run"))
    assert not (tmp_path / "run").exists()


def test_a_random_sets_size_reads_like_any_count():
    assert named_set("random:2k", make_domain("taxi"), 0).size == 2000


def test_rare_skills_get_their_chance_and_beat_the_whole_set(run):
    words = f"--env {ROOT}/tests/support/crafting_table.py:crafting --steps 4k --eval-every 4k"
    learned, whole = (
        summary(run(f"{words} --affordances {x}", x))["evaluation"]
        for x in ("learned", "everything")
    )
    assert (learned["success_rate"], learned["mean_return"]) == (1, -8)
    assert whole["mean_return"] < -20
