"""Stored policies, values and forecasts on worlds whose solutions are known exactly."""

from dataclasses import replace
from functools import partial

import numpy as np
import oracle
import pytest
from helpers import episode, run_without_report, summary
from oracle import Rules, Way

from tapm.agents import load_model, load_policy
from tapm.envs import Intent, Skill, from_simulator
from tapm.programs import Config

HOME, AWAY, DONE, LOST = (0,), (1,), (2,), (3,)
FINISH = {"finish": Intent(lambda before, option, after: after["f0"] == 2)}
COUNTS, Q_LEARNING = {"model": "tabular"}, {"planner": "q-learning"}


def go(reward, final, chance=1.0, steps=1):
    return [Way(chance, [0] * (steps - 1) + [reward], final)]


def end(reward, final=DONE, chance=1.0):
    return [Way(chance, [reward], final, ends=True)]


def orchard(**more):
    """The best fruit is behind a walk that completes no intent."""
    home, away = {"walk": go(0, AWAY), "pick": end(2)}, {"walk": go(0, HOME), "pick": end(9)}
    return Rules({HOME: home, AWAY: away}, FINISH, **more)


def raffle():
    """The draw completes the intent too seldom to be affordable, and pays 4 on average."""
    return Rules(
        {HOME: {"draw": end(80, chance=0.05) + end(0, LOST, 0.95), "keep": end(1)}}, FINISH
    )


def pair():
    """A toss sets one feature or the other. Only both together pay, and to buy both pays least."""

    def row(state, prize=0):
        return {"toss": end(0, state), "buy": end(0, state), "sell": end(prize, state)}

    start = row((0, 0)) | {"toss": go(0, (0, 1), 0.5) + go(0, (1, 0), 0.5), "buy": go(-7, (1, 1))}
    return Rules({(0, 0): start, (0, 1): row((0, 1)), (1, 0): row((1, 0)), (1, 1): row((1, 1), 9)})


WORLDS = {
    "to stay pays, but a breakdown needs a repair": Rules(
        {
            HOME: {"work": go(2, HOME, 0.97) + go(2, AWAY, 0.03), "mend": go(-5, HOME)},
            AWAY: {"work": go(0, AWAY), "mend": go(-5, HOME)},
        }
    ),
    "a long run of bad luck, beside a fatal option": Rules(
        {HOME: {"dig": end(1, chance=0.1) + go(0, HOME, 0.9), "blast": end(-50, LOST)}}, FINISH
    ),
    "the lesser of two costs": Rules({HOME: {"bus": go(-1, HOME), "cab": go(-7, HOME)}}),
    "to do nothing, where all that completes an intent costs": Rules(
        {HOME: {"rest": go(0, HOME), "finish": end(-3)}}, FINISH
    ),
    "a way through a pruned pair": orchard(),
    "a rare prize behind a pruned pair": raffle(),
    "a cost for each step, and a clock": Rules(
        {HOME: {"wait": go(-1, HOME), "leave": end(-9)}}, limit=4, clock=True
    ),
    "features that change together": pair(),
    "a crossing that is either quick or very slow": Rules(
        {
            HOME: {"sail": go(0, AWAY, 0.5) + go(0, AWAY, 0.5, steps=15), "stay": end(2.5)},
            AWAY: {"sail": end(10), "stay": end(10)},
        },
        discount=0.75,
    ),
}


@pytest.fixture
def learn(tmp_path):
    def learn(rules, steps=3000, **settings):
        env = rules.simulator() if isinstance(rules, Rules) else rules
        config = Config(env=env, steps=steps, eval_every=steps, eval_episodes=1, **settings)
        return run_without_report(replace(config, out=tmp_path / "run"))

    return learn


@pytest.mark.parametrize("name", WORLDS)
def test_the_model_finds_the_best_policy_and_keeps_to_it(learn, name):
    assert oracle.loss(WORLDS[name], learn(WORLDS[name]), episodes=50) < 1e-9


@pytest.mark.parametrize("seed", range(4))
def test_the_model_solves_a_drawn_world_and_states_what_is_true(learn, seed):
    rules = oracle.drawn(seed)
    out = learn(rules, 6000)
    assert oracle.loss(rules, out, episodes=30) < 0.05
    assert np.abs(oracle.errors(rules, out)).max() < 4


@pytest.mark.parametrize("settings", [Q_LEARNING, COUNTS], ids=str)
def test_the_other_learners_solve_a_drawn_world(learn, settings):
    """A rare penalty decides this world's first choice, and 4,000 steps can miss it by chance."""
    rules = oracle.drawn(4)
    assert oracle.loss(rules, learn(rules, 8000, **settings), episodes=30) < 0.05


def test_a_pruned_pair_is_taken_back_and_true_chances_are_stated(learn):
    rules = orchard()
    rules.ways[AWAY]["pick"] = end(30, chance=0.3) + end(0, LOST, 0.7)
    out = learn(rules := Rules(rules.ways, FINISH))
    assert oracle.loss(rules, out, episodes=20) < 1e-9
    forecast = load_model(out).predict({"f0": 1}, "pick")
    chances = {final["f0"]: chance for final, chance in forecast.outcomes}
    assert [chances[2], chances[3]] == pytest.approx([0.3, 0.7], abs=2 / forecast.tries**0.5)
    assert forecast.reward == pytest.approx(9, abs=60 / forecast.tries**0.5)


@pytest.mark.slow
def test_the_model_runs_with_hundreds_of_features_and_options(learn):
    ways = {f"o{n}": go(0, (0,) * 200) + go(0, (4,) * 200, 0.0) for n in range(350)}
    out = learn(Rules({(0,) * 200: ways}, limit=5), 40)
    assert len(load_model(out).options) == 350 and summary(out)["env_steps"] == 40


@pytest.mark.parametrize(
    ("world", "settings", "note"),
    [
        (orchard, {}, None),
        (orchard, {"threshold": 0.9}, None),
        (orchard, {"recovery": False}, "leaves out 'walk', which was seen to pay up to 6.91 more"),
        (orchard, {"exploration": 0}, "with --exploration 0, 'walk' got no further tries"),
        (
            partial(orchard, affordance_sets={"lazy": ["pick"]}),
            {"affordances": "lazy"},
            "'walk', untried",
        ),
        (
            partial(orchard, affordance_sets={"lazy": ["pick"]}),
            {"plan_affordances": "lazy"},
            "up to 6.91",
        ),
    ],
)
def test_a_note_says_what_a_users_choice_of_set_costs(learn, world, settings, note):
    notes = summary(learn(world(), 500, **settings))["notes"]
    assert any(note in x for x in notes) if note else not notes


def test_an_option_that_runs_into_the_time_limit_has_failed_and_a_note_names_the_cap(learn):
    def forever(observation, info):
        while True:
            yield 0

    def pick(observation, info):
        yield 1

    options = {"wander": Skill(forever), "pick": Skill(pick)}
    given = {"features": lambda seen, info: {"f0": seen[0]}, "sizes": {"f0": 3}, "max_steps": 50}
    out = learn(
        from_simulator(lambda: oracle.Play(orchard()), options=options, intents=FINISH, **given)
    )
    assert load_model(out).affordable({"f0": 0}) == ["pick"]
    assert any("no cap" in x and "'wander'" in x for x in summary(out)["notes"])


def test_where_the_features_hide_something_the_policy_still_shuns_what_is_far_worse(learn):
    """Half of the gates are locked, which does not show. Forcing one is fatal."""

    def row(state, push):
        return {"push": push, "unlock": go(0, (0, 1)), "force": end(-20, (2, 0))}

    begin = dict.fromkeys(row(HOME, None), go(0, (0, 0), 0.5) + go(0, (0, 1), 0.5))
    ways = {(1, 0): begin, (0, 0): row(HOME, go(0, (0, 0))), (0, 1): row(HOME, end(1, (2, 0)))}
    whole = Rules(ways, limit=30).simulator()
    options = {x.name: Skill(lambda *seen, x=x: x.begin(*seen, None)) for x in whole.options}
    given = {"features": lambda seen, info: {"f0": seen[0]}, "sizes": {"f0": 3}}
    out = learn(from_simulator(whole.make_env, options=options, intents=FINISH, **given))
    policy = load_policy(out, seed=0)
    assert [episode(whole.make_env(), policy, seed)[0] for seed in range(30)] == [1] * 30
