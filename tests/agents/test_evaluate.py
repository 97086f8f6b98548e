"""`tapm evaluate`, and the best policy that a run keeps."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, episode
from scipy import stats

from tapm.agents import load_policy
from tapm.agents.evaluation.fresh import evaluate
from tapm.agents.evaluator import Evaluator
from tapm.agents.messages import Knowledge, Snapshot
from tapm.agents.records import EvaluatorLog
from tapm.envs import UsageError, make_domain
from tapm.programs import Config, run
from tapm.programs.cli import main
from tapm.store.rundir import RunDir

WALK = f"{ROOT}/tests/support/ailing_worlds.py:walk"


@pytest.fixture(scope="module")
def walked(tmp_path_factory):
    settings = {"env": WALK, "env_args": {"chance": 0.5, "steps": 6}, "steps": 1500}
    out = tmp_path_factory.mktemp("walk") / "run"
    return run(Config(**settings, eval_every=1500, runtime="inline", out=out))


@pytest.fixture(scope="module")
def half_trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("taxi") / "run"
    return RunDir(run(Config(runtime="inline", steps=20_000, eval_every=20_000, out=out)))


@pytest.fixture
def printed(capsys):
    def printed(*args, status=0):
        capsys.readouterr()
        assert main(["evaluate", *map(str, args)]) == status
        return capsys.readouterr()[status > 0]

    return printed


def test_the_figures_are_those_of_gymnasiums_loop_and_hold_the_true_ones(walked, printed):
    result = json.loads(printed(walked, "--episodes", 300, "--seed", 2, "--json"))
    env, policy = make_domain(WALK, chance=0.5, steps=6).make_env(), load_policy(walked)
    returns, lengths = np.transpose([episode(env, policy, seed) for seed in range(600, 900)])
    assert result["mean_return"] == result["success_rate"] == pytest.approx(returns.mean())
    interval = stats.ttest_1samp(lengths, 0).confidence_interval()
    assert (result["episode_length_low"], result["episode_length_high"]) == pytest.approx(interval)
    assert result["success_rate_low"] < stats.binom.sf(2, 6, 0.5) < result["success_rate_high"]
    assert result["score_low"] < 100 * (1 - 0.5**6) < result["score_high"]  # for one step or more
    forward = result["options"][1]
    assert (forward["chosen"], forward["successful"]) == (1, pytest.approx(0.5, abs=0.04))
    logged = set(pd.read_csv(walked / "evaluator.csv"))
    assert set(result) - logged == {"seed", "options", "notes"}


def test_a_harder_level_and_the_screen(walked, printed):
    screen = printed(walked, "--env-args", "chance=0", "steps=12", "--episodes", 10)
    words = " ".join(screen.split())
    assert "success 0.0% 0.0% to 27.8%" in words and "episode length 12.0" in words
    assert "the policy loops in 10 of 10 episodes" in words and "forward" in words


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (["--env-args", "places=9"], "'place with 9 values' where the run has 'place with 50"),
        (["--env-args", "idlers=1"], "options are not those of the run's. It has 4, and the run 3"),
        (["--env", "taxi"], "only one of the two domains has a table"),
        (["--episodes", 0], "from 1 to 1,000,000"),
        (["--seed", -1], "from 0 up"),
    ],
)
def test_what_does_not_fit_is_refused(walked, printed, args, complaint):
    assert complaint in printed(walked, *args, status=2)


def test_a_tables_episodes_agree_with_its_exact_figures(half_trained):
    exact, result = half_trained.summary()["evaluation"], evaluate(half_trained.path, 200)
    assert exact["illegal_actions"] > 0
    for column in ("success_rate", "mean_return", "episode_length", "illegal_actions"):
        assert result[f"{column}_low"] <= exact[column] <= result[f"{column}_high"]
    assert sum(row["chosen"] for row in result["options"]) == pytest.approx(1, abs=1e-4)


class Scripted:
    """A solver and a judge, for whom a snapshot's return is what the snapshot says."""

    def solve(self, snapshot):
        yield "set", snapshot.knowledge.model, {"affordance_set_size": 1, "planning_iterations": 1}

    def measure(self, solution, env_steps):
        return {"mean_return": float(solution["worth"])}, []

    def policy(self, solution):
        return solution


def test_the_best_policy_outlasts_worse_ones_and_restarts(tmp_path):
    directory, kept = RunDir(tmp_path), []
    for step, worth in enumerate([-5, 3, 1, 2, 3, float("nan")]):
        log = EvaluatorLog(directory, Evaluator(Scripted().solve, Scripted()), 1, budget=9)
        said = {"worth": np.array(worth), "return_range": np.r_[step, 9]}
        log.evaluate(Snapshot(step, Knowledge(said)))
        kept.append(int(directory.policy(best=True)["env_steps"]))
    assert kept == [0, 1, 1, 1, 4, 4] and directory.policy()["env_steps"] == 5
    assert list(directory.policy()["return_range"]) == [0, 9]


def test_best_plays_the_best_and_a_run_that_lacks_it_says_so(
    finished_run, half_trained, tmp_path, printed
):
    copy = RunDir(shutil.copytree(finished_run, tmp_path / "run"))
    best = copy.policy(best=True)
    copy.write_policy(half_trained.policy())
    env = make_domain("taxi").make_env()
    assert episode(env, load_policy(copy.path, 0, best=True), 0)[0] > 0
    assert episode(env, load_policy(copy.path, 0), 0)[0] < 0
    result = json.loads(printed(copy.path, "--best", "--json", "--episodes", 5))
    assert (result["env_steps"], result["success_rate"]) == (best["env_steps"], 1)
    (copy.path / "best.npz").unlink()
    with pytest.raises(UsageError, match="only its last policy"):
        load_policy(copy.path, best=True)
    copy.write_policy(best)
    assert episode(env, load_policy(copy.path, 0, best=True), 0)[0] > 0
