"""The option that pursues the reward, through the whole pipeline, on spaces of every kind."""

import os
import signal

import gymnasium
import numpy as np
import pytest
from control_worlds import FILE, Boiler
from helpers import ROOT, episode, metrics, pids, rows, steps_in_checkpoint, summary, tapm, wait_for

from tapm.agents import load_option, load_policy
from tapm.envs import UsageError, from_simulator, make_domain
from tapm.models.options.settings import usual_settings
from tapm.programs import Config, resume, run
from tapm.programs.settings.defaults import resolve

BOILER = {"env": f"{FILE}:boiler", "runtime": "inline", "eval_every": 1000, "eval_episodes": 4}
BOILER |= {"option_width": 32, "exploration_steps": 1000, "frames": 2, "block_size": 52}
BEST = pytest.approx(-0.002)


@pytest.fixture(scope="module")
def boiler(tmp_path_factory):
    return run(Config(**BOILER, steps=4000, out=tmp_path_factory.mktemp("boiler") / "run"))


def test_small_costs_and_unbounded_observations_are_learned_through_a_users_torso(boiler):
    policy = load_policy(boiler)
    assert [episode(Boiler(), policy, seed)[0] for seed in range(6)] == [BEST] * 6
    assert np.load(boiler / "policy.npz")["options/weights/torso/mlp/~/linear_0/w"].shape == (2, 16)


def test_a_resumed_run_is_the_run_that_was_never_stopped(boiler, tmp_path):
    halves = resume(run(Config(**BOILER, steps=1000, out=tmp_path / "run")), 4000)
    assert metrics(halves, "learner").equals(metrics(boiler, "learner"))
    with np.load(halves / "policy.npz") as one, np.load(boiler / "policy.npz") as other:
        np.testing.assert_equal(dict(one), dict(other))


def test_a_learned_option_is_a_skill_in_another_domain(boiler, tmp_path):
    domain = from_simulator(Boiler, options={"settle": load_option(boiler, "reward")}, max_steps=10)
    assert metrics(run(Config(env=domain, steps=10, out=tmp_path))).mean_return[0] == BEST
    with pytest.raises(UsageError, match="Did you mean 'reward'"):
        load_option(boiler, "rewards")


def test_a_new_run_takes_over_the_network_or_says_why_not(boiler, tmp_path):
    start = {"env": BOILER["env"], "runtime": "inline", "steps": 1, "start_from": boiler}
    assert metrics(run(Config(**start, out=tmp_path / "heir"))).mean_return[0] == BEST
    with pytest.raises(UsageError, match="option_width = 32, not 64"):
        run(Config(**start, option_width=64, out=tmp_path / "wider"))


@pytest.mark.slow
def test_pictures_frames_masks_and_mixed_actions_are_learned_together(tmp_path):
    settings = {"frames": 2, "option_width": 64, "eval_every": 5000, "exploration_steps": 1000}
    out = run(Config(env=f"{FILE}:darts", runtime="inline", steps=5000, out=tmp_path, **settings))
    env, policy = make_domain(f"{FILE}:darts").make_env(), load_policy(out)
    for seed in range(20):
        assert episode(env, policy, seed)[0] == 1e4 * (2 + env.unwrapped.darts[2])


def test_the_buffer_of_large_pictures_is_capped_and_one_that_cannot_fit_is_refused():
    class Camera(Boiler):
        observation_space = gymnasium.spaces.Box(0, 255, (512, 512, 3), np.uint8)

    domain = from_simulator(Camera, max_steps=10)
    assert usual_settings(domain.step_task)["step_capacity"] * 512 * 512 * 3 <= 2**30
    with pytest.raises(UsageError, match="smaller --step-capacity"):
        resolve(Config(env=domain, steps=10**9, step_capacity=10**8))


@pytest.mark.slow
@pytest.mark.parametrize("env", ["gym:Pendulum-v1", f"{ROOT / 'examples' / 'arm.py'}:arm"])
def test_a_run_on_launchpad_survives_kills_and_resumes_with_its_steps(env, start, tmp_path):
    if "arm" in env:
        pytest.importorskip("gymnasium_robotics")
    out, flags = tmp_path / "run", "--steps=12k --eval-every=1k --eval-episodes=2 --no-report"
    launcher = start("--env", env, *flags.split(), "--checkpoint-seconds=0.5", "--out", out)
    for count, node in ((2, "actor-0"), (4, "learner")):
        wait_for(lambda count=count: rows(out) > count)
        os.kill(pids(out)[node], signal.SIGKILL)
    wait_for(lambda: rows(out) > 7 and len(summary(out)["restarts"]) == 2)
    launcher.kill()
    launcher.wait()
    wait_for(lambda: tapm("resume", out, "--no-report").returncode == 0)
    assert metrics(out).env_steps.tolist() == list(range(0, 12_001, 1000))
    assert steps_in_checkpoint(out) > 10_000
    assert "arm" in env or metrics(out).mean_return.iloc[-1] > -400
