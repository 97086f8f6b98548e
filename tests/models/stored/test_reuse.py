"""Asking a stored model, planning with it for new goals, and starting new runs from it."""

import shutil

import gymnasium
import numpy as np
import pytest
from helpers import ROOT, metrics, run_without_report, summary
from small_simulators import FILE, corridor

from tapm.agents import load_model, plan
from tapm.envs import Intent, UsageError, from_gymnasium, make_domain
from tapm.programs import Config, resume

WORKSHOP = f"{ROOT}/examples/workshop.py:workshop"
STORED = ROOT / "tests" / "fixtures" / "format-1"


def learn(out, env, steps, **settings):
    settings = {"runtime": "inline", "eval_every": steps} | settings
    return run_without_report(Config(env=env, steps=steps, out=out, **settings))


def steps_to(goal, env, policy, seed):
    (observation, info), steps, ends = env.reset(seed=seed), 0, ()
    policy.reset()
    while not goal(observation):
        if any(ends):
            return np.inf
        observation, _, *ends, info = env.step(policy.act(observation, info))
        steps += 1
    return steps


def lake(desc):
    env = gymnasium.make("FrozenLake-v1", desc=desc, is_slippery=False)
    moves = {"move": Intent(lambda before, option, after: True)}
    goal = "".join(desc).index("G")
    return from_gymnasium(env, options={}, primitives=True, intents=moves, success=goal)


def test_a_stored_taxi_model_says_what_gymnasium_does():
    model, taxi = load_model(STORED / "taxi"), gymnasium.make("Taxi-v4").unwrapped
    state = int(taxi.encode(0, 1, 4, 0))  # aboard, one cell from R, which is the destination
    assert "drop_0" in model.affordable(state) and "goto_12" not in model.affordable(state)
    forecast = model.predict(state, "drop_0")
    assert forecast.outcomes == [(taxi.encode(0, 0, 0, 0), 1)]
    assert (forecast.duration, forecast.reward) == (2, -1 + 20)
    with pytest.raises(UsageError, match="Did you mean 'drop_0'"):
        model.predict(state, "drop0")


@pytest.mark.parametrize("name", ["linear", "mlp"])
def test_stored_networks_plan_for_a_goal_that_ends_the_episode(name):
    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    assert steps_to(lambda s: s == 15, env, plan(STORED / name, lambda s: s == 15), 0) == 6


def test_a_table_gives_the_shortest_way_to_any_state_or_says_that_there_is_none(tmp_path):
    desc = ["SFFG", "FHFH", "FFFH", "HHHF"]
    out, env = learn(tmp_path / "run", lake(desc), 2000), lake(desc).make_env()
    for goal, shortest in ((9, 3), (10, 4), (3, 3), (13, 4)):
        assert steps_to(goal.__eq__, env, plan(out, goal.__eq__), 0) == shortest
    with pytest.raises(UsageError, match="knows no way"):
        plan(out, lambda state: state == 15)


def test_a_simulators_model_is_asked_by_names_and_reaches_a_new_goal(workshop):
    out, domain = workshop, make_domain(WORKSHOP)
    model, state = load_model(out), dict.fromkeys(domain.sizes, 0) | {"wood": 2}
    assert {"chop", "build_bench"} <= set(model.affordable(state))
    assert "quarry" not in model.affordable(state)
    built = state | {"wood": 0, "bench": 1}
    assert model.predict(state, "build_bench").outcomes == [(built, pytest.approx(1))]
    unseen = model.predict(odd := state | {"radio": 1, "toy": 1}, "chop")
    assert unseen.tries == 0 and unseen.outcomes[0][0] == odd | {"wood": 3}

    assert model.predict(state, "build_bench").tries > 10
    policy = plan(out, lambda features: features["bench"], seed=0)
    # Two logs and a bench: 1.5 steps to the wood, 2 / 0.9 to chop, and 2 to walk on and build.
    steps = [steps_to(lambda x: x["bench"], domain.make_env(), policy, x) for x in range(200)]
    assert np.mean(steps) == pytest.approx(1.5 + 2 / 0.9 + 2, abs=0.3)
    with pytest.raises(UsageError, match="knows no way"):
        plan(out, lambda features: features["radio"] and not features["bench"])


@pytest.mark.slow
def test_a_far_goal_is_reached_nearly_as_fast_as_can_be(tmp_path):
    """The best way takes 12.7 steps. One needless job costs seven, and no seed may make one."""

    def stones(features):
        return features["stone"] >= 2

    env, means = make_domain(WORKSHOP).make_env(), []
    for seed in range(5):
        out = learn(tmp_path / str(seed), WORKSHOP, 20_000, eval_episodes=1, seed=seed)
        policy = plan(out, stones, seed=0)
        means.append(np.mean([steps_to(stones, env, policy, x) for x in range(9)]))
    assert max(means) < 12.7 + 7, means


@pytest.mark.parametrize("model", ["rules", "tabular"])
def test_rules_and_counts_alone_both_forecast_and_plan(tmp_path, model):
    out = learn(tmp_path / "run", f"{FILE}:corridor", 1500, model=model, eval_episodes=1)
    (after, chance), *_ = load_model(out).predict({"at": 1}, "go").outcomes
    assert after == {"at": 2} and chance == pytest.approx(0.8, abs=0.12)
    policy = plan(out, lambda features: features["at"] == 3)
    assert steps_to(lambda at: at == 3, corridor().make_env(), policy, 0) <= 6


@pytest.mark.parametrize("starts", ["anywhere", "episodes"])
def test_a_run_starts_from_another_and_recovers_where_the_world_has_changed(tmp_path, starts):
    old = learn(tmp_path / "old", lake(["SFG", "FHF", "FFF"]), 3000, starts=starts)
    changed = lake(["SHG", "FHF", "FFF"])
    same = learn(tmp_path / "same", lake(["SFG", "FHF", "FFF"]), 1, start_from=old, starts=starts)
    assert metrics(same).episode_length[0] == 2
    new = learn(tmp_path / "new", changed, 300, start_from=old, starts=starts)
    shutil.rmtree(old)
    resume(new, steps=1500)
    assert metrics(new).success_rate.iloc[[0, -1]].tolist() == [0, 1]
    assert summary(new)["evaluation"]["episode_length"] == 6


def test_a_simulator_starts_with_what_was_learned_and_a_misfit_is_refused(tmp_path):
    old = learn(tmp_path / "old", f"{FILE}:corridor", 500)
    new = learn(tmp_path / "new", f"{FILE}:corridor", 10, start_from=old)
    assert metrics(new).episode_length[0] == metrics(old).episode_length.iloc[-1] < 8
    with pytest.raises(UsageError, match="differ in their options"):
        learn(tmp_path / "other", f"{FILE}:door", 10, start_from=old)
    assert not (tmp_path / "other").exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"planner": "q-learning"}, "kind of planner"),
        ({"classifier": "linear"}, "model or classifier"),
        ({"mlp_width": 8}, "--mlp-width"),
    ],
)
def test_a_run_cannot_start_from_one_that_is_stored_in_another_form(change, cause, tmp_path):
    with pytest.raises(UsageError, match=f"differ in their {cause}"):
        learn(tmp_path, "taxi", 10, start_from=STORED / "taxi", **change)


def test_q_learning_leaves_no_model(tmp_path):
    with pytest.raises(UsageError, match="has no model: q-learning learns only values"):
        load_model(learn(tmp_path, f"{FILE}:corridor", 10, planner="q-learning"))
