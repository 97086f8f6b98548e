"""Noticing that a skill no longer does what it did, and not taking bad luck for that."""

import re

import gymnasium
import numpy as np
import object_worlds
import pytest
from gymnasium.spaces import Discrete, MultiDiscrete
from helpers import episode, run_without_report, summary

from tapm.agents import load_model, load_policy
from tapm.envs import Intent, Skill, from_simulator
from tapm.models.rules.change import PERIOD, Change, change_point
from tapm.programs import Config, resume

TRIES, APART = 300, 5  # of a stream; the steps from one to the next
BREAKS_AT, ENDS_AT = 400, 800  # steps of a run


def looked_at(rule, worked):
    """What `change_point` finds in a stream of tries, each under a rule."""
    count = len(rule)
    return change_point(APART * np.arange(count), rule, worked.astype(int), np.ones(count))


def test_an_unchanged_noisy_stream_raises_no_alarm():
    """Each stream is looked at again and again as it grows, as a learner does."""
    alarms = 0
    for seed in range(50):
        rng = np.random.default_rng(seed)
        rule = rng.integers(3, size=TRIES)
        worked = rng.random(TRIES) < np.array([0.9, 0.5, 0.2])[rule]
        alarms += any(looked_at(rule[:n], worked[:n]) for n in range(20, TRIES + 1, 10))
    assert alarms <= 1


@pytest.mark.parametrize("seed", range(5))
def test_a_break_is_dated_and_put_down_to_its_rule(seed):
    rng, order = np.random.default_rng(seed), np.arange(TRIES)
    rule = order % 2
    worked = (rng.random(TRIES) < 0.9) & ~((rule == 1) & (order >= 200))
    step, shows = looked_at(rule, worked)
    assert step == pytest.approx(200 * APART, abs=3 * PERIOD)
    assert shows.tolist() == (rule == 1).tolist()


def test_moving_on_to_states_where_it_fails_is_no_change():
    is_late = np.arange(TRIES) >= 200
    assert looked_at(is_late.astype(int), ~is_late) is None
    assert looked_at(np.zeros(TRIES, int), ~is_late)  # under one rule, the same tries are one


@pytest.mark.parametrize(
    ("figures", "words"),
    [
        ((0.9, 0.0, -1, -1), "worked in 90% of its tries, and since then in 0%"),
        ((1.0, 1.0, 5, 0.5), "paid 5 a try, and since then 0.5"),
        ((1.0, 1.0, 5, 5), "had other effects"),
    ],
)
def test_a_finding_says_what_is_different(figures, words):
    assert f"step 1,200, 'ride' {words}" in Change(0, 1200, *figures).in_words("ride")


class Tower(gymnasium.Env):
    """Each step costs 1. The stairs take six steps to the top, and a lift that runs takes two."""

    JOBS = "stairs", "call_east", "call_west", "ride"
    observation_space, action_space = MultiDiscrete([7, 2]), Discrete(len(JOBS))

    def __init__(self, running):
        self.running = running

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.floor = self.lift = 0
        return [0, 0], {}

    def step(self, action):
        job = self.JOBS[action]
        self.lift |= job in self.running and not self.floor
        self.floor = 6 if job == "ride" and self.lift else self.floor + (job == "stairs")
        return [self.floor, self.lift], -1.0, self.floor == 6, False, {}


def tower(running):
    """`running` holds the calls that a lift answers. The test changes it."""

    def once(action):
        def script(observation, info):
            yield action

        return Skill(script)

    return from_simulator(
        lambda: Tower(running),
        features=lambda observation, info: {"floor": observation[0], "lift": observation[1]},
        sizes={"floor": 7, "lift": 2},
        options={name: once(n) for n, name in enumerate(Tower.JOBS)},
        intents={"changes": Intent(lambda before, option, after: after != before)},
        max_steps=20,
    )


def learn(out, world):
    settings = {"runtime": "inline", "eval_every": BREAKS_AT, "eval_episodes": 1, "block_size": 10}
    return run_without_report(Config(env=world, steps=BREAKS_AT, out=out / "run", **settings))


def changes_in(run):
    """Each finding of a change, as its step, the skill, and its percent of success then and now."""
    pattern = r"until about step ([\d,]+), '(\w+)' worked in (\d+)% .* since then in (\d+)%"
    found = [re.search(pattern, x) for x in summary(run)["notes"] if "world has changed" in x]
    return [(int(x[1].replace(",", "")), x[2], int(x[3]), int(x[4])) for x in found]


def played(run, world):
    return episode(world.make_env(), load_policy(run, seed=0, env=world), 0)


def test_a_skill_that_breaks_is_named_and_the_other_way_is_found(tmp_path):
    world, start = tower(running := {"call_east"}), {"floor": 0, "lift": 0}
    run = learn(tmp_path, world)
    assert played(run, world) == (-2, 2) and not changes_in(run)
    running ^= {"call_east", "call_west"}
    resume(run, ENDS_AT, env=world)
    step, _, before, after = next(x for x in changes_in(run) if x[1] == "call_east")
    assert step == pytest.approx(BREAKS_AT, abs=2 * PERIOD) and before > 75 and after < 5
    assert not {x[1] for x in changes_in(run)} & {"stairs", "ride"}
    forecast = load_model(run, env=world).predict(start, "call_east")
    assert not forecast or sum(p for final, p in forecast.outcomes if final["lift"]) < 0.05
    assert played(run, world) == (-2, 2)


def test_so_it_is_in_a_world_of_objects(tmp_path):
    tools = {"pick"}

    class Locks(object_worlds.Stage):
        SKILLS = {"pick": {"x": "box"}, "force": {"x": "box"}}  # noqa: RUF012

        def lay_out(self, rng):
            self.goal = {("opened", x) for x in self.some("box", self.size)}

        def pick(self, x):
            self.facts["opened", x] |= "pick" in tools

        def force(self, x):
            self.facts["opened", x] |= "force" in tools

    world = object_worlds.staged(Locks, 2, 10)
    run = learn(tmp_path, world)
    assert played(run, world) == (1, 2) and not changes_in(run)
    tools ^= {"pick", "force"}
    resume(run, ENDS_AT, env=world)
    step, _, before, after = next(x for x in changes_in(run) if x[1] == "pick")
    assert step == pytest.approx(BREAKS_AT, abs=2 * PERIOD) and before > 75 and after < 5
    state = {"objects": {"chest": "box"}, "facts": set()}
    assert load_model(run, env=world).affordable(state) == ["force(chest)"]
    assert played(run, world) == (1, 2)
