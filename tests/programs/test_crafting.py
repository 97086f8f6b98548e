"""Rules, counts and Q-learning through the whole pipeline, on small crafting worlds."""

import numpy as np
import pytest
from helpers import ROOT, metrics

from tapm.agents import load_model, load_policy, plan
from tapm.envs import UsageError, make_domain
from tapm.programs import Config, resume, run
from tapm.programs.settings.defaults import resolve

WORLD = f"{ROOT}/tests/support/crafting_worlds.py:world"
SMALL = {"chain": 4, "useless": 6, "max_steps": 40}
QUICK = {"runtime": "inline", "eval_every": 1500, "eval_episodes": 20, "block_size": 100}


def config(out, **settings):
    return Config(**{"env": WORLD, "env_args": SMALL, "out": out} | QUICK | settings)


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    out = tmp_path_factory.mktemp("searched") / "run"
    return run(config(out, steps=3000))


def test_planning_in_the_model_beats_the_random_start(searched):
    first, _, last = metrics(searched).itertuples()
    assert last.success_rate == 1 and last.episode_length_high < first.episode_length_low


def test_the_set_and_the_forecasts_agree_with_the_recipes_in_the_states_of_random_play(searched):
    model, env = load_model(searched), make_domain(WORLD, **SMALL).make_env()
    rng, (observation, _), claimed, able = np.random.default_rng(0), env.reset(seed=0), [], []
    sizes, jobs = env.unwrapped.sizes, env.unwrapped.jobs
    for _ in range(200):
        state = dict(zip(model.features, has := observation.tolist()))
        affordable = model.affordable(state)
        for name, (item, needs, uses, chance, steps) in zip(model.options, jobs):
            can = chance and has[item] < sizes[item] - 1 and all(has[x] >= needs[x] for x in needs)
            claimed.append(name in affordable)
            able.append(bool(can))
            if can:
                forecast = model.predict(state, name)
                after = [n - uses.get(x, 0) + (x == item) for x, n in enumerate(has)]
                stated = sum(p for x, p in forecast.outcomes if list(x.values()) == after)
                assert stated == pytest.approx(chance, abs=0.2)
                assert forecast.duration == pytest.approx(steps, abs=0.2)
        observation, _, *ends, _ = env.step(int(rng.integers(len(jobs))) + 1)
        observation = env.reset()[0] if any(ends) else observation
    claimed, able = np.array(claimed), np.array(able)
    assert claimed[able].mean() > 0.9 and able[claimed].mean() > 0.9


def test_the_stored_policy_plays_in_the_environment(searched):
    env, policy = make_domain(WORLD, **SMALL).make_env(), load_policy(searched)
    (observation, info), won, late = env.reset(seed=0), False, False
    while not (won or late):
        observation, _, won, late, info = env.step(policy.act(observation, info))
    assert won


def test_the_stored_model_plans_for_another_goal(searched):
    env, policy = make_domain(WORLD, **SMALL).make_env(), plan(searched, lambda x: x["item_1"] == 1)
    observation, info = env.reset(seed=0)
    for _ in range(15):
        observation, *_, info = env.step(policy.act(observation, info))
        if observation[1]:
            break
    assert observation[1] == 1


def test_a_resumed_run_is_the_run_that_was_never_stopped(searched, tmp_path):
    halves = resume(run(config(tmp_path / "r", steps=1500)), 3000)
    assert metrics(halves).equals(metrics(searched))


@pytest.mark.parametrize("affordances", ["learned", "everything"])
def test_q_learning_learns_with_no_model(affordances, tmp_path):
    settings = {"affordances": affordances, "planner": "q-learning", "steps": 3000}
    out = run(config(tmp_path / "q", **settings))
    first, _, last = metrics(out).itertuples()
    assert last.success_rate == 1 and last.episode_length_high < first.episode_length_low
    assert np.isnan(last.transition_error) and metrics(out, "learner").transition_loss.isna().all()


@pytest.mark.parametrize("junk", [0, 40])
def test_rules_are_the_default_however_many_the_features_are(junk):
    found = resolve(Config(env=WORLD, env_args={"useless": 40, "junk": junk}))
    assert (found.learning.model, found.planning.planner) == ("rules", "value-iteration")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"env": "taxi", "model": "rules"}, "is a table"),
        ({"env": "taxi", "planner": "q-learning", "model": "mlp"}, "has no model"),
        ({"model": "linear"}, "needs the numbered states"),
        ({"search_budget": 0}, "search.budget"),
    ],
)
def test_parts_that_do_not_fit_are_refused(settings, message):
    with pytest.raises(UsageError, match=message):
        resolve(Config(**{"env": WORLD} | settings))


@pytest.mark.slow
def test_crafter_logs_and_reports_achievements_beside_the_true_recipes(tmp_path):
    pytest.importorskip("crafter")
    from tapm.analysis.report.learned import learned_sections
    from tapm.analysis.report.results import achievement_section
    from tapm.analysis.runs import load_run

    settings = {"env": "crafter", "env_args": {"length": 40}, "planner": "q-learning"}
    out = load_run(run(config(tmp_path / "c", steps=160, eval_episodes=2, **settings)))
    assert out.config["model"] == "rules"
    for log in (out.evaluator, out.learner):
        rates = log.filter(like="achieved_").iloc[-1]
        assert len(rates) == 22 and rates.any()
        assert log.score.iloc[-1] == pytest.approx(np.prod(1 + 100 * rates) ** (1 / 22) - 1, 1e-4)
    table = achievement_section({"a": [out.evaluator]}, {"a": [out.learner]}).table
    assert table["a"][0] == round(out.evaluator.score.iloc[-1], 1) and len(table) == 23
    options = learned_sections({"a": out})[0].table.set_index("Option")
    assert options["Truly needs"]["place_table"] == "2 wood"
