"""What rules are for: acting well in states, and for goals, that no episode has met."""

import feature_worlds
import numpy as np
import pytest
from helpers import ROOT, episode, run_without_report

from tapm.agents import load_model, load_policy, plan
from tapm.agents.evaluation.fresh import evaluate
from tapm.envs import make_domain
from tapm.models.rules.language import Condition
from tapm.programs import Config, builder
from tapm.programs.settings.resolved import stored_settings
from tapm.store.checkpoints import latest
from tapm.store.rundir import RunDir

WORKSHOP = f"{ROOT}/examples/workshop.py:workshop"


def learn(out, env, steps, **settings):
    settings |= {"runtime": "inline", "eval_every": steps, "eval_episodes": 1}
    return run_without_report(Config(env=env, steps=steps, out=out, **settings))


def success(directory, world, episodes=40):
    env, policy = world.make_env(), load_policy(directory, seed=0)
    return np.mean([episode(env, policy, seed)[0] >= 1 for seed in range(episodes)])


def test_the_warehouse_is_solved_for_each_new_goal(tmp_path):
    world = feature_worlds.warehouse(named=True)
    out = learn(tmp_path / "run", world, 10_000)
    assert success(out, world) >= 0.95
    pick = next(x for x in load_model(out).rules if x.option == "pick 0")
    assert "room = item0" in map(str, pick.conditions)


def test_where_no_rule_holds_the_counts_decide(tmp_path):
    world = feature_worlds.tangle(states=80)
    runs = (learn(tmp_path / x, world, 3000, model=x) for x in ("rules", "tabular"))
    with_rules, by_counts = (success(x, world) for x in runs)
    assert with_rules >= by_counts >= 0.9


def test_a_saved_plan_is_judged_by_its_goal(workshop, tmp_path):
    plan(workshop, {"bench": 1}).save(tmp_path / "bench")
    result = evaluate(tmp_path / "bench", 5)
    assert result["success_rate"] == 1 and result["episode_length"] < 20


def test_no_experiment_asks_for_a_state_in_which_the_episode_is_over(workshop):
    learner, _ = builder.start_learner(run := RunDir(workshop), stored_settings(run), latest(run))
    plan, radio = learner.core.guidance().plan, list(make_domain(WORKSHOP).sizes).index("radio")
    assert plan.table or plan.experiments
    assert Condition(radio, "≥", 1) not in [x for each in plan.experiments for x in each.conditions]


@pytest.mark.parametrize(
    "goal",
    [
        {"metal": 3, "flowers": 2, "toy": 1, "lathe": 0},
        {"wood": 5, "stone": 5, "ore": 4},
        {"radio": 1, "flowers": 4, "wood": 3},
    ],
    ids=str,
)
def test_the_tutorials_model_reaches_a_goal_that_no_episode_met(workshop, goal):
    with np.load(workshop / "policy.npz") as stored:
        columns = [stored["feature_names"].tolist().index(name) for name in goal]
        met = stored["outcomes/next_features"][:, columns] == list(goal.values())
    assert not met.all(axis=1).any()
    env, policy = make_domain(WORKSHOP).make_env(), plan(workshop, goal, seed=0)
    (observation, info), ends = env.reset(seed=0), ()
    while not any(ends) and not goal.items() <= observation.items():
        observation, _, *ends, info = env.step(policy.act(observation, info))
    assert goal.items() <= observation.items()
