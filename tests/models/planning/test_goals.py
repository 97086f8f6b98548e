"""Goals as predicates, as mappings and by the names of values."""

import numpy as np
import pytest
from feature_worlds import warehouse
from helpers import run_without_report

from tapm.agents import plan
from tapm.envs import UsageError
from tapm.models.planning import goals
from tapm.models.rules.language import all_hold
from tapm.programs import Config

DOMAIN = warehouse(items=2, rooms=3, named=True)
STATES = np.array(list(np.ndindex(*DOMAIN.sizes.values())))
START = {"room": "room0", "item0": "room1", "item1": "held", "wanted": 0, "wanted_in": "room2"}
GOALS = {
    "a bound": lambda f: f["item0"] >= 2,
    "a name": lambda f: f["room"] == "room1" and f["item1"] != "held",
    "or": lambda f: f["room"] == 0 or f.get("item0") in (1, 3),
    "two features agree": lambda f: f["room"] == f["item0"],
    "one feature picks another": lambda f: f[f"item{f['wanted']}"] == f["wanted_in"],
    "all values": lambda f: sum(f.values()) == 4,
    "a copy": lambda f: dict(f)["room"] == 2,
    "a whole state": lambda f: f == START,
    "always": lambda f: True,
    "never": lambda f: f["room"] > 5,
}


def meeting(cases):
    return sum((all_hold(conditions, STATES) for conditions in cases), np.zeros(len(STATES)))


@pytest.mark.parametrize("name", GOALS)
def test_a_goals_conditions_hold_once_in_just_the_states_that_meet_it(name):
    true = [bool(GOALS[name](DOMAIN.named(state))) for state in STATES.tolist()]
    assert meeting(goals.conditions_for(GOALS[name], DOMAIN, STATES[:0])).tolist() == true


def test_a_goal_that_takes_too_many_questions_stands_for_the_known_states(monkeypatch):
    monkeypatch.setattr(goals, "MOST_QUESTIONS", 20)
    met = meeting(goals.conditions_for(GOALS["all values"], DOMAIN, STATES[::2]))
    assert met.tolist() == [n % 2 == 0 and sum(x) == 4 for n, x in enumerate(STATES)]


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    settings = {"steps": 1500, "eval_every": 1500, "eval_episodes": 1}
    return run_without_report(Config(env=DOMAIN, **settings, out=tmp_path_factory.mktemp("w")))


@pytest.mark.parametrize(
    "goal",
    [
        {"room": "room2", "item0": "held"},
        {"room": 2, "item0": 3},
        lambda f: f["room"] == "room2" and f["item0"] == "held",
    ],
    ids=["names", "numbers", "predicate"],
)
def test_a_plan_reaches_a_goal_however_it_is_given(learned, goal):
    policy, env = plan(learned, goal, seed=0), DOMAIN.make_env()
    for seed in range(10):
        observation, info = env.reset(seed=seed)
        policy.reset()
        for _ in range(8):
            if observation[:2].tolist() != [2, 3]:
                observation, *_, info = env.step(policy.act(observation, info))
        assert observation[:2].tolist() == [2, 3]


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        (lambda f: f["room"] == "dock", "Unknown value of the feature 'room': 'dock'"),
        ({"room": "dock"}, "Unknown value of the feature 'room': 'dock'"),
        ({"rom": 1}, "Did you mean 'room'"),
        ({"room": 3}, "The goal has"),
        ({"wanted": "cup"}, "The goal has"),
        (["room"], "goal must be"),
    ],
)
def test_a_goal_with_an_unknown_name_or_value_is_refused(learned, goal, cause):
    with pytest.raises(UsageError, match=cause):
        plan(learned, goal)
