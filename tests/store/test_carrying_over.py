"""Using a run's model in another world than its own."""

import json
import re
import shutil

import gymnasium
import pytest
from gymnasium.spaces import Box, Discrete
from helpers import episode, metrics, run_without_report
from pddl_files import POST, write_post
from PIL import Image

from tapm.agents import load_model, load_policy, plan
from tapm.agents.evaluation.fresh import evaluate
from tapm.envs import Skill, UsageError, from_simulator, make_domain
from tapm.programs import Config, resume
from tapm.programs.cli import main

SHORT = {"runtime": "inline", "eval_episodes": 2, "steps": 200, "eval_every": 200}


@pytest.fixture(scope="module")
def post(tmp_path_factory):
    """A folder with a `run` that has learned on the problems in `small`, and others in `large`."""
    folder = tmp_path_factory.mktemp("post")
    write_post(folder / "small")
    write_post(folder / "large", (5, 6, 7))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        arguments = {"problems": "small", "failure": 0.1}
        run_without_report(
            Config(env="pddl:small/domain.pddl", env_args=arguments, out="run", **SHORT)
        )
    return folder


def world(folder, domain=POST):
    return make_domain(f"pddl:{write_post(folder, (8,), domain)}", problems=folder)


def test_a_policy_a_plan_and_a_model_serve_in_a_larger_world(post, tmp_path):
    larger = world(tmp_path)
    for env in larger, lambda: larger:
        assert episode(larger.make_env(), load_policy(post / "run", env=env), 0)[0] == 1
    assert load_model(post / "run", env=larger).domain.max_steps == larger.max_steps
    policy, env = plan(post / "run", {("in", "box7", "red")}, env=larger), larger.make_env()
    observation, info = env.reset(seed=0)
    for _ in range(2):
        observation, *_, info = env.step(policy.act(observation, info))
    assert policy.option == "load(box7, red, farm)" and ("in", "box7", "red") in info["facts"]


def test_evaluate_takes_other_problems_from_anywhere(post, capsys, monkeypatch):
    monkeypatch.chdir(post / "large")
    assert main(["evaluate", "../run", "--env-args", "problems=.", "--episodes=3", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["success_rate"] == 1 and result["episode_length"] > 2 * 6


def test_the_order_of_skills_and_the_names_of_parameters_may_differ(post, tmp_path):
    head, *actions = POST.rstrip().removesuffix(")").split("(:action")
    other = world(tmp_path, "(:action".join([head, *actions[::-1]]).replace("?x", "?it") + ")")
    assert other.option_names[0] == "stamp"
    assert evaluate(post / "run", 1, env=other)["success_rate"] == 1


@pytest.mark.parametrize(
    ("domain", "message"),
    [
        (POST.replace("action stamp", "action seal"), "'seal' where the run has 'stamp'"),
        (POST[: POST.index("(:action stamp")] + ")", "It lacks 'stamp'"),
        (POST.replace("(?x - parcel)", "(?x - thing)"), r"x: thing\)' where .*x: parcel\)'"),
    ],
)
def test_a_misfit_is_named(post, tmp_path, domain, message):
    other = world(tmp_path, domain)
    with pytest.raises(UsageError, match=message):
        load_policy(post / "run", env=other)
    with pytest.raises(UsageError, match=message):
        run_without_report(Config(env=other, start_from=post / "run", out=tmp_path / "new"))


def test_a_new_run_starts_in_a_larger_world_but_the_old_one_resumes_only_in_its_own(post, tmp_path):
    settings = SHORT | {"steps": 10, "start_from": post / "run", "out": tmp_path / "new"}
    assert metrics(run_without_report(Config(env=world(tmp_path), **settings))).success_rate[0] == 1
    other = write_post(tmp_path, domain=POST.replace("(?x - parcel)", "(?x - thing)"))
    with pytest.raises(UsageError, match="not the domain"):
        resume(shutil.copytree(post / "run", tmp_path / "copy"), 400, env=other)


def test_the_files_move_with_the_run(post, tmp_path):
    try:
        assert evaluate(post.rename(tmp_path / post.name) / "run", 2)["success_rate"] == 1
    finally:
        (tmp_path / post.name).rename(post)


def test_play_tells_the_goal_the_calls_and_what_they_change(post, capsys, tmp_path):
    play = ["play", str(post / "run"), "--env-args", f"problems={post}/large/p5.pddl", "failure=0"]
    assert main(play) == 0
    lines = capsys.readouterr().out.strip().splitlines()
    assert lines[0] == "episode 1: 9 objects, 6 facts"
    assert lines[1].startswith("goal: at(box0, mill), ") and lines[1].endswith("at(box4, mill)")
    first = "1 drive(red, depot, farm) +at(red, farm) −at(red, depot) (goal 0/5)"
    assert lines[2].split() == first.split()
    assert lines[-2].endswith("(goal 5/5)")
    steps = int(re.fullmatch(r"episode 1, step (\d+), return 1: success", lines[-1])[1])
    assert main([*play, "--gif", str(tmp_path / "a.gif")]) == 0
    assert Image.open(tmp_path / "a.gif").n_frames == steps + 1


class Ladder(gymnasium.Env):
    """Three rungs, which are climbed by the action `up`."""

    def __init__(self, actions, up, observations):
        self.action_space, self.observation_space, self.up = actions, observations, up

    def reset(self, *, seed=None, options=None):
        self.rung = 0
        return self.observation_space.sample(), {"rung": 0}

    def step(self, action):
        self.rung += bool(action == self.up)
        is_up = self.rung == 3
        return self.observation_space.sample(), float(is_up), is_up, False, {"rung": self.rung}


def ladder(actions, up, still, observations, feature="rung", **settings):
    def once(action):
        return Skill(lambda observation, info: (yield action))

    return from_simulator(
        lambda: Ladder(actions, up, observations),
        features=lambda observation, info: {feature: info["rung"]},
        sizes={feature: 4},
        options={"rest": once(still), "climb": once(up)},
        **settings,
    )


def test_scripted_options_carry_over_to_other_spaces(tmp_path):
    own = ladder(Discrete(2), 1, 0, Discrete(1), max_steps=9)
    out = run_without_report(Config(env=own, out=tmp_path / "run", **SHORT))
    spaces = Box(-1, 1, (1,)), 1.0, 0.0, Box(0, 1, (5,))
    other = ladder(*spaces, max_steps=30)
    assert evaluate(out, 2, env=other)["episode_length"] == 3
    settings = SHORT | {"steps": 10, "start_from": out, "out": tmp_path / "new"}
    assert metrics(run_without_report(Config(env=other, **settings))).episode_length[0] == 3
    assert evaluate(out, 2, env=ladder(*spaces, discount=0.9))["episode_length"] == 3
    with pytest.raises(UsageError, match="'height with 4 values' where the run has 'rung"):
        load_policy(out, env=ladder(*spaces, feature="height"))
    assert episode(own.make_env(), load_policy(out), 0) == (1, 3)
