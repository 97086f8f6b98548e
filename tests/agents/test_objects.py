"""Worlds of objects, end to end: learn among a few, and play among many."""

import re
import subprocess
from itertools import pairwise

import numpy as np
import object_worlds
import pytest
from helpers import ROOT, TAPM, episode, metrics, run_without_report, summary

from tapm.agents import load_model, load_policy, plan
from tapm.agents.evaluation.fresh import evaluate
from tapm.envs import Skill, UsageError, from_simulator, make_domain
from tapm.envs.simulators.objects import Scene
from tapm.models.objects.grounding import Grounding
from tapm.models.objects.schemas import stated
from tapm.models.rules.language import Term
from tapm.programs import Config, resume, run
from tapm.programs.cli import main

POST = f"{ROOT}/examples/post.py:post"


def learn(out, env, steps, **settings):
    settings = {"runtime": "inline", "eval_every": steps, "eval_episodes": 1} | settings
    return run_without_report(Config(env=env, steps=steps, out=out / "run", **settings))


def played(directory, world, episodes):
    """The returns and the lengths."""
    env, policy = world.make_env(), load_policy(directory, seed=0, env=world)
    return np.array([episode(env, policy, seed) for seed in range(episodes)]).T


@pytest.fixture(scope="module")
def post(tmp_path_factory):
    return learn(tmp_path_factory.mktemp("post"), POST, 120)


def test_the_example_is_learned_small_and_solved_large(post):
    returns, _ = played(post, make_domain(POST, towns=20, parcels=8), 3)
    assert returns.tolist() == [1, 1, 1]


def test_its_rules_are_the_true_ones(post):
    rules = {x.option: x for x in load_model(post).rules}
    assert rules.keys() == {"drive(to)", "load(x)", "unload(x)"}
    works, *_ = rules["load(x)"].outcomes
    assert works.chance == pytest.approx(0.8, abs=0.2)
    assert {str(x).partition("(")[0] for x in works.effects} == {"not at", "aboard"}
    assert "aboard(x)" in map(str, rules["unload(x)"].conditions)


def test_the_model_answers_for_a_state_with_other_objects(post):
    objects = {"Ay": "town", "Bee": "town", "Sea": "town", "vase": "parcel", "urn": "parcel"}
    facts = {("here", "Ay"), ("road", "Ay", "Bee"), ("road", "Bee", "Ay")}
    state = {"objects": objects, "facts": facts | {("at", "vase", "Ay"), ("at", "urn", "Sea")}}
    model = load_model(post)
    assert model.affordable(state) == ["drive(Bee)", "load(vase)"]
    (final, _), *_ = model.predict(state, "load(vase)").outcomes
    assert final["facts"].keys() == facts | {("aboard", "vase"), ("at", "urn", "Sea")}
    assert model.predict(state, "load(urn)") is None
    with pytest.raises(UsageError, match="object 'jar'"):
        model.predict(state, "load(jar)")


def test_a_new_goal_is_reached_in_a_larger_world(post):
    larger, goal = make_domain(POST, towns=9, parcels=5), {("aboard", "parcel4"), ("here", "town8")}
    env, policy, calls = larger.make_env(), plan(post, goal, seed=0, env=larger), []
    observation, info = env.reset(seed=3)
    while not goal <= info["facts"] and len(calls) < 25:
        observation, *_, info = env.step(policy.act(observation, info))
        calls.append(policy.option)
    assert goal <= info["facts"] and "load(parcel4)" in calls


def test_a_saved_plan_keeps_its_world_and_is_judged_by_its_goal(post, tmp_path, capsys):
    goal, larger = {("aboard", "parcel4"), ("here", "town8")}, {"towns": 9, "parcels": 5}
    plan(post, goal, env_args=larger).save(tmp_path / "by name")
    result = evaluate(tmp_path / "by name", 3)
    assert result["success_rate"] == 1 and result["episode_length"] < 15
    assert main(["play", str(tmp_path / "by name")]) == 0
    assert "goal: aboard(parcel4), here(town8)" in capsys.readouterr().out
    with pytest.raises(UsageError, match="parcel4"):
        evaluate(tmp_path / "by name", 1, env_args={"parcels": 2})
    plan(post, goal, env=make_domain(POST, **larger)).save(tmp_path / "by object")
    assert evaluate(tmp_path / "by object", 1, env=make_domain(POST, **larger))["success_rate"] == 1


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        ({("aboard", "piano")}, "'piano'"),
        ({("wrapped", "parcel0")}, r"no rule can bring about 'wrapped\(parcel0\)'"),
        (lambda features: True, "a set of facts"),
    ],
)
def test_a_goal_that_cannot_be_is_refused_by_name(post, goal, cause):
    with pytest.raises(UsageError, match=cause):
        plan(post, goal)


@pytest.mark.parametrize(
    ("world", "steps", "most_steps"),
    [("library", 200, 45), ("river", 200, 17), ("garden", 200, 56), ("vault", 300, 16)],
)
def test_each_ability_carries_over_to_eight_of_a_kind(tmp_path, world, steps, most_steps):
    """The last figure is what a script takes that knows the rules, with room for bad luck."""
    make = getattr(object_worlds, world)
    returns, lengths = played(learn(tmp_path, make(), steps), make(8), 8)
    assert returns.min() == 1 and lengths.mean() <= most_steps


def test_a_rule_defines_each_of_its_variables(tmp_path):
    for rule in load_model(learn(tmp_path, object_worlds.library(), 150)).rules:
        true = " ".join([*(x.feature for x in rule.conditions if x.value), *rule.variables])
        assert set(re.findall(r"desk\d*", str(rule))) == set(re.findall(r"desk\d*", true))


def test_a_condition_on_a_constant_is_learned(tmp_path):
    """Bread is baked only in the kitchen, which is no argument, and the cook starts elsewhere."""
    (domain := tmp_path / "domain.pddl").write_text("""
        (define (domain bakery) (:requirements :typing) (:types cook room loaf)
          (:constants kitchen - room) (:predicates (in ?c - cook ?r - room) (baked ?l - loaf))
          (:action go :parameters (?c - cook ?a ?b - room) :precondition (in ?c ?a)
            :effect (and (not (in ?c ?a)) (in ?c ?b)))
          (:action bake :parameters (?c - cook ?l - loaf) :precondition (in ?c kitchen)
            :effect (baked ?l)))""")
    (problem := tmp_path / "problem.pddl").write_text("""
        (define (problem four) (:domain bakery)
          (:objects ann bob - cook a b c d e f - room rye oat soda corn - loaf)
          (:init (in ann a) (in bob b))
          (:goal (and (baked rye) (baked oat) (baked soda) (baked corn))))""")
    out = learn(tmp_path, f"pddl:{domain}", 80, env_args={"problems": str(problem)})
    bake = next(x for x in load_model(out).rules if x.option == "bake(c, l)")
    assert "in(c, the kitchen)" in [x.feature for x in bake.conditions]
    assert metrics(out).episode_length.iloc[-1] == 5


def test_skills_may_last_and_stand_beside_features(tmp_path):
    def world(size):
        known = {"features": lambda seen, info: {"lit": 0}, "sizes": {"lit": 2}}
        return object_worlds.library(size, waits=2, **known)

    out = learn(tmp_path, world(3), 600)
    assert played(out, world(5), 3)[0].min() == 1
    assert load_model(out).rules[0].outcomes[0].duration == pytest.approx(3)


def test_with_no_goal_a_run_explores_and_its_model_serves_plan(tmp_path):
    class Aimless(object_worlds.Garden):
        def lay_out(self, rng):
            self.some("bed", self.size)

    world = object_worlds.staged(Aimless, 2, 40, has_goal=False)
    out = learn(tmp_path, world, 200)
    assert not summary(out)["notes"]
    env, policy = world.make_env(), plan(out, {("blooms", "bed1")}, env=world)
    observation, info = env.reset(seed=0)
    for _ in range(7):  # three cans are drawn and poured, and the bed is tended
        observation, *_, info = env.step(policy.act(observation, info))
    assert info["facts"]["blooms", "bed1"] == 1


def test_a_skill_may_decline_its_arguments_without_a_step(tmp_path):
    def read(observation, info, x):
        if not info["facts"]["known", x]:
            yield f"read {x}"

    def sit(observation, info, at):
        if not info["facts"]["seated", at]:
            yield f"sit {at}"

    def light(observation, info, x):
        if info["facts"]["seated", x] and info["facts"]["dark", x]:
            yield f"light {x}"

    skills = object_worlds.Library.SKILLS
    options = {x.__name__: Skill(x, parameters=skills[x.__name__]) for x in (read, sit, light)}
    world = object_worlds.library(options=options)
    assert played(learn(tmp_path, world, 200), world, 5)[0].min() == 1


def test_a_resume_changes_nothing(tmp_path):
    settings = {"env": POST, "eval_every": 20, "eval_episodes": 2, "runtime": "inline"}
    whole = run_without_report(Config(steps=60, out=tmp_path / "whole", **settings))
    parts = resume(run_without_report(Config(steps=20, out=tmp_path / "parts", **settings)), 60)
    assert metrics(whole).equals(metrics(parts))
    assert str(load_model(whole).rules) == str(load_model(parts).rules)


def test_a_seed_fixes_a_run_whatever_order_its_sets_have(tmp_path):
    def rules(hash_seed):
        flags = ["--env", POST, "--steps=60", "--eval-every=60", "--runtime=inline", "--no-report"]
        words = ["env", f"PYTHONHASHSEED={hash_seed}", *TAPM, "run", *flags]
        subprocess.run([*words, "--out", out := tmp_path / hash_seed], check=True)
        return str(load_model(out).rules)

    assert rules("1") == rules("2")


def test_several_actors_learn_through_reverb(tmp_path):
    settings = {"steps": 150, "eval_every": 150, "eval_episodes": 3, "actors": 2}
    out = run(Config(env=POST, runtime="launchpad", out=tmp_path / "run", **settings))
    assert summary(out)["evaluation"]["success_rate"] == 1


def test_only_the_calls_that_apply_are_ever_made():
    """A skill with six parameters has 15,625,000,000 calls among 50 posts on one chain of wires."""
    posts = [f"post{n}" for n in range(50)]
    wires = [(("wire", n, n + 1), True) for n in range(5)]
    parameters = [(name, "post") for name in "abcdef"]
    relay = stated(
        parameters, [(("live", 0), True), *wires], [(("live", 5), True)], [Term("x", 1)], 1
    )
    facts = dict.fromkeys([("live", "post0"), *(("wire", *x) for x in pairwise(posts))], 1)
    scene = Scene((0,), dict.fromkeys(posts, ("post",)), facts)
    calls = Grounding(scene, [relay], [relay.book.rules], most=100).calls
    assert [x.arguments for x in calls] == [tuple(posts[n : n + 6]) for n in range(0, 45, 5)]


def a_world(**given):
    def poke(observation, info, x):
        yield "wait"

    usual = {
        "objects": lambda observation, info: {"cup": "item"},
        "facts": lambda observation, info: {("clean", "cup")},
        "options": {"poke": Skill(poke, parameters={"x": "item"})},
    }
    return from_simulator(lambda: object_worlds.Garden(1), max_steps=5, **usual | given)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"facts": lambda *_: {("clean", "mug")}}, "there is no object 'mug'"),
        ({"facts": lambda *_: {("level", "cup", 2)}}, "To state a number, give a dictionary"),
        ({"facts": lambda *_: {("level", "cup"): 0.5}}, "whole number from 0"),
        ({"facts": lambda *_: {("at", *["cup"] * 5)}}, "5 objects, and the limit is 4"),
        ({"goal": lambda *_: {("clean", "mug")}}, "`goal` gave clean.mug., but there is no"),
        ({"objects": lambda *_: ["cup"]}, "must give a dictionary"),
        ({"objects": lambda *_: dict.fromkeys(map(str, range(2001)), "x")}, "the limit is 2,000"),
        ({"facts": None}, "Give facts too"),
        ({"options": {"x": Skill(lambda seen, info: None, parameters={"y": "item"})}}, "must take"),
        (
            {"options": {"x": Skill(print, parameters=dict.fromkeys("abcdefghi", "item"))}},
            "limit is 8",
        ),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(tmp_path, given, cause):
    with pytest.raises(UsageError, match=cause):
        learn(tmp_path, a_world(**given), 10)
    assert not list(tmp_path.iterdir())
