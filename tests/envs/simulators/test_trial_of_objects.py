"""The trial before a run, in a world of objects."""

import gymnasium
import pytest
from gymnasium.spaces import Discrete
from pddl_files import POST, write_post

from tapm.envs import Skill, UsageError, from_simulator, make_domain
from tapm.envs.simulators.trial import interferes, try_out


class Counter(gymnasium.Env):
    observation_space, action_space = Discrete(1), Discrete(1)

    def __init__(self, state):
        self.state = state

    def reset(self, *, seed=None, options=None):
        self.state.update(seed=seed, steps=0)
        return 0, dict(self.state)

    def step(self, action):
        self.state["steps"] += 1
        return 0, 0.0, False, False, dict(self.state)


def wipe(observation, info, x):
    yield 0


def table(kind, objects=lambda info: {}, script=wipe, state=dict):
    return from_simulator(
        lambda: Counter(state()),
        objects=lambda observation, info: {"cup": "item", "top": "shelf", **objects(info)},
        facts=lambda observation, info: {("wiped", "cup"): info["steps"]},
        options={
            "wipe": Skill(script, parameters={"x": "item"}),
            "dust": Skill(script, parameters={"it": kind}),
        },
        max_steps=50,
    )


def test_a_misspelt_type_is_refused_with_the_nearest():
    with pytest.raises(UsageError, match=r"'it' of the skill 'dust' .* 'shelve'.* is 'shelf'"):
        try_out(table("shelve"))


def test_a_missing_type_that_is_like_no_other_gets_a_note():
    assert "has the type 'jug', which no object has had" in try_out(table("jug"))[0]


def test_a_type_may_occur_only_in_some_episodes():
    notes = try_out(table("jug", lambda info: {"j": "jug"} if info["seed"] == 40 else {}))
    assert "jug" not in str(notes)


def test_where_objects_appear_or_types_are_declared_a_missing_one_gets_a_note(tmp_path):
    note = try_out(table("shelve", lambda info: {"c": "crumb"} if info["steps"] else {}))[0]
    assert "has the type 'shelve'" in note
    domain = POST.replace("thing place)", "thing place letter)")
    domain = write_post(tmp_path, domain=domain.replace("(?x - parcel)", "(?x - letter)"))
    assert "has the type 'letter'" in try_out(make_domain(f"pddl:{domain}", problems=tmp_path))[0]


def test_skills_whose_random_calls_never_act_are_not_refused():
    def choosy(observation, info, x):
        yield from ()

    assert "yielded no action: 'wipe' and 'dust'" in try_out(table("shelf", script=choosy))[0]


def test_instances_that_share_their_facts_are_noticed():
    shared = {}
    assert interferes(table("shelf", state=lambda: shared)) and not interferes(table("shelf"))
