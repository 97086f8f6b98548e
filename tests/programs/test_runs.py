"""Whole runs, as a user starts them."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import pytest
from helpers import ROOT, alive, metrics, pids, rows, run_without_report, summary, tapm, wait_for

from tapm.agents import evaluator, load_policy
from tapm.agents.records import COLUMNS
from tapm.envs import make_domain
from tapm.models import exact_model
from tapm.programs import Config, make_config, resume, run


def returns_in_gymnasium(policy):
    env, returns = gymnasium.make("Taxi-v4", max_episode_steps=100), []
    for start in np.flatnonzero(env.unwrapped.initial_state_distrib):
        env.reset()
        policy.reset()
        env.unwrapped.s, total, over = int(start), 0, False
        while not over:
            _, reward, *ends, _ = env.step(policy.act(env.unwrapped.s))
            total, over = total + reward, any(ends)
        returns.append(total)
    return returns


def listens(pid):
    """On TCP, in the process's own network, into which psutil does not look."""
    process, held = Path(f"/proc/{pid}"), set()
    for descriptor in (process / "fd").iterdir():
        with suppress(FileNotFoundError):
            held.add(os.readlink(descriptor))
    lines = (x for table in process.glob("net/tcp*") for x in table.read_text().splitlines()[1:])
    return any(x[3] == "0A" and f"socket:[{x[9]}]" in held for x in map(str.split, lines))


def test_the_default_run_ends_with_an_optimal_policy(start, tmp_path):
    out = tmp_path / "première course"
    launcher = start("--out", out)
    wait_for(lambda: rows(out) > 0)
    nodes = pids(out)
    assert sorted(nodes) == ["actor-0", "actor-1", "evaluator", "learner", "replay"]
    assert len(set(nodes.values())) == 5
    assert {name for name, pid in nodes.items() if listens(pid)} == {"replay"}  # no Courier server

    output = launcher.communicate()[0]
    assert launcher.returncode == 0 and not any(map(alive, nodes.values()))
    assert "success 100.0%, mean return 7.93" in output
    assert not [word for word in ("tensorflow", "absl", "\x1b") if word in output.lower()]
    assert metrics(out).env_steps.tolist() == list(range(0, 5_000_001, 100_000))
    assert summary(out).items() >= {"status": "completed", "runtime": "launchpad"}.items()
    assert (out / "report.html").exists()
    returns = returns_in_gymnasium(load_policy(out))
    assert len(returns) == 300 and np.mean(returns) == pytest.approx(7.93)


def test_the_paper_preset_learns_the_papers_2000_pairs(tmp_path):
    settings = {"preset": "paper", "threshold": 0.5, "runtime": "inline", "eval_every": "25M"}
    last = summary(run(make_config(settings, {"out": tmp_path / "a"})))["evaluation"]
    assert last["success_rate"] == 1 and last["affordance_set_size"] == pytest.approx(2000, abs=20)


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(x, marks=pytest.mark.slow) for x in range(1, 10))]
)
def test_the_fast_preset_needs_no_more_than_15000_steps(tmp_path, seed):
    settings = {"preset": "fast", "runtime": "inline", "steps": "15k", "eval_every": "15k"}
    last = summary(run(make_config(settings, {"seed": seed, "out": tmp_path / "a"})))["evaluation"]
    assert last["success_rate"] == 1 and last["mean_return"] >= 7.9


def test_a_seed_fixes_every_metric_of_an_inline_run(tmp_path):
    settings = {"runtime": "inline", "steps": "60k", "eval_every": "30k", "replay": "uniform"}
    settings |= {"block_size": 1000, "max_iterations": 20}  # plans need not be good to be the same
    planning = {"plan_affordances": ["learned", "pickup-drop-goal", "random:learned"]}
    first, same, other = (
        run_without_report(Config(**settings, **planning, seed=seed, out=tmp_path / name))
        for name, seed in zip("abc", (1, 1, 2))
    )
    for log in ("evaluator", "learner"):
        assert metrics(first, log).equals(metrics(same, log))
        assert not metrics(first, log).equals(metrics(other, log))
    last = metrics(first).tail(3)
    assert last.plan_affordances.tolist() == planning["plan_affordances"]
    assert last.affordance_set_size.tolist()[1:] == [4000, last.affordance_set_size.iloc[0]]


def test_extending_a_run_equals_a_longer_run(tmp_path):
    settings = {"runtime": "inline", "eval_every": "100k", "block_size": 1000, "max_iterations": 20}
    short = run_without_report(Config(**settings, steps="100k", out=tmp_path / "a"))
    long = run_without_report(Config(**settings, steps="300k", out=tmp_path / "b"))
    assert metrics(resume(short, steps=300_000)).equals(metrics(long))


@pytest.mark.parametrize("actors", [3, pytest.param(16, marks=pytest.mark.slow)])
def test_actors_feed_a_uniform_replay_at_its_ratio(tmp_path, actors):
    words = "--replay uniform --samples-per-insert 3 --steps 300k --eval-every 300k --no-report"
    words += f" --actors {actors} --affordances pickup-drop-goal"
    done = tapm(*words.split(), "--out", tmp_path / "a")
    assert done.returncode == 0, done.stderr
    assert len(pids(tmp_path / "a")) == actors + 3
    taxi = make_domain("taxi")
    options = taxi.affordance_sets["pickup-drop-goal"].options
    collected = 300_000 / exact_model(taxi, options).duration[taxi.actor_starts].mean()
    used = metrics(tmp_path / "a", "learner").transitions.iloc[-1]
    assert 2.5 < used / collected < 4  # above 3: a block that was never drawn costs no steps


@pytest.mark.examples
def test_stock_launchpad_can_start_the_program(tmp_path):
    script = [sys.executable, ROOT / "examples" / "stock_launchpad.py", tmp_path / "a"]
    done = subprocess.run(script, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert summary(tmp_path / "a")["status"] == "completed"
    assert summary(tmp_path / "a")["evaluation"]["success_rate"] == 1


def test_every_column_and_summary_key_is_documented(finished_run):
    manual = (ROOT / "docs" / "run-format.md").read_text()
    names = [
        *COLUMNS["learner"],
        *evaluator.COLUMNS,
        *json.loads((finished_run / "summary.json").read_text()),
    ]
    assert not [name for name in names if f"`{name}`" not in manual]
    assert not metrics(finished_run).isna().any().any()


@pytest.mark.slow
def test_exploration_undoes_the_collapse_at_a_high_threshold(tmp_path):
    settings = {"preset": "paper", "threshold": 0.75, "runtime": "inline", "eval_every": "25M"}
    collapsed, recovered = (
        summary(run(make_config(settings, {"exploration": x, "out": tmp_path / str(x)})))
        for x in (0, 0.2)
    )
    assert collapsed["evaluation"]["affordance_set_size"] < 600
    assert collapsed["evaluation"]["success_rate"] < recovered["evaluation"]["success_rate"] == 1


@pytest.mark.slow
def test_memory_stays_flat_over_ten_times_the_papers_run(start, tmp_path):
    out = tmp_path / "run"
    launcher = start("--preset=paper", "--steps=500M", "--eval-every=10M", "--out", out)

    def megabytes_at(row):
        wait_for(lambda: rows(out) >= row, seconds=380)
        return [psutil.Process(pid).memory_info().rss / 1e6 for pid in pids(out).values()]

    early = megabytes_at(6)
    assert megabytes_at(48) == pytest.approx(early, abs=50)
    assert launcher.wait() == 0
    assert sum(path.stat().st_size for path in out.rglob("*")) < 15e6
