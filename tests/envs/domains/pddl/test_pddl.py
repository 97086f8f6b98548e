"""Playing PDDL files, against plado's own simulator and against values worked by hand."""

import itertools
import re
from collections import Counter

import numpy as np
import pytest
from pddl_files import POST, round_of, write_post

from tapm.envs import UsageError, make_domain
from tapm.envs.domains.pddl import true_operators
from tapm.envs.simulators.objects import Call
from tapm.envs.simulators.world import World

LAMPS = """\
(define (domain lamps)
  (:requirements :adl :probabilistic-effects)
  (:types lamp room)
  (:predicates (lit ?x - lamp) (in ?x - lamp ?r - room) (broken ?x - lamp) (left))
  (:action flip :parameters (?r - room)
    :precondition (exists (?x - lamp) (and (in ?x ?r) (not (broken ?x))))
    :effect (forall (?x - lamp) (and (when (and (in ?x ?r) (lit ?x)) (not (lit ?x)))
                                     (when (and (in ?x ?r) (not (lit ?x))) (lit ?x)))))
  (:action pass :parameters (?x ?y - lamp)
    :precondition (or (lit ?x) (broken ?y))
    :effect (and (lit ?y) (not (lit ?x))))
  (:action kick :parameters (?x - lamp)
    :precondition (not (broken ?x))
    :effect (probabilistic 0.25 (broken ?x) 0.5 (lit ?x)))
  (:action leave :parameters ()
    :precondition (forall (?x - lamp) (imply (lit ?x) (broken ?x)))
    :effect (left)))
"""
HOUSE = """\
(define (problem house) (:domain lamps)
  (:objects a b c - lamp hall den - room)
  (:init (in a hall) (in b hall) (in c den) (lit a))
  (:goal (and (left) (broken a) (not (lit c)))))
"""


@pytest.fixture
def world(tmp_path):
    def world(domain=POST, problem=None, **arguments):
        (tmp_path / "d.pddl").write_bytes(domain.encode())
        (tmp_path / "p.pddl").write_bytes((problem or round_of(1)).encode())
        env = f"pddl:{tmp_path / 'd.pddl'}"
        made = World(make_domain(env, problems=tmp_path / "p.pddl", **arguments))
        made.reset(0)
        return made

    return world


def call(world, text):
    name, *arguments = text.split()
    option = Call(world.simulator.option_names.index(name), arguments)
    return world.execute(option, np.random.default_rng(0))


def solve(world):
    calls = "drive red depot farm, load box0 red farm, drive red farm depot, unload box0 red depot,"
    calls += "stamp box0, load box0 red depot, drive red depot mill, unload box0 red mill"
    return [(row.reward, row.terminal) for row in (call(world, x) for x in calls.split(","))]


SOLVED = [(0, False)] * 7 + [(1, True)]


def test_the_goal_pays_and_ends_the_episode(world):
    assert solve(post := world()) == SOLVED
    assert post.succeeded
    assert set(post.features.facts) == {
        ("at", "red", "mill"),
        ("at", "box0", "mill"),
        ("stamped", "box0"),
    }


def test_a_call_that_does_not_apply_is_a_step_that_changes_nothing(world):
    post = world()
    for text in "stamp box0", "drive red depot depot", "drive box0 farm mill":
        row = call(post, text)
        assert row.duration == 1 and row.next_features == row.features


def test_an_agent_gets_signatures_and_types(world):
    post = world()
    assert post.simulator.options[0].parameters == (
        ("v", "van"),
        ("from", "place"),
        ("to", "place"),
    )
    assert post.features.objects["red"] == ("van", "thing", "object")
    assert post.features.objects["depot"] == ("place", "object", "depot")


def test_a_constant_that_is_named_like_a_type_does_not_get_that_type(world):
    post = world(POST.replace("depot", "van"), round_of(1).replace("depot", "van"))
    assert post.features.of_type["van"] == ["red"]


@pytest.mark.parametrize(("domain", "problem"), [(LAMPS, HOUSE), (POST, round_of(2))])
def test_each_call_does_what_another_simulator_says(world, tmp_path, domain, problem):
    from plado.parser import parse_and_normalize
    from plado.semantics.applicable_actions_generator import ApplicableActionsGenerator
    from plado.semantics.successor_generator import SuccessorGenerator
    from plado.semantics.task import Task

    ours, rng, changes = world(domain, problem), np.random.default_rng(0), 0
    task = Task(*parse_and_normalize(tmp_path / "d.pddl", tmp_path / "p.pddl"))
    applicable, successors = ApplicableActionsGenerator(task), SuccessorGenerator(task)

    def facts(state):
        return {
            (task.predicates[n].name, *(task.objects[x] for x in atom))
            for n, atoms in enumerate(state.atoms)
            for atom in atoms
        }

    calls = [
        (skill.name, *objects)
        for skill in ours.simulator.options
        for objects in itertools.product(*(ours.features.of_type[x] for _, x in skill.parameters))
    ]
    state = task.initial_state
    static = set(ours.features.facts) - facts(state)
    for n in range(600):
        if ours.over or n % 30 == 0:
            ours.reset(n)
            state = task.initial_state
        theirs = {
            (task.actions[x].name, *(task.objects[y] for y in objects)): (x, objects)
            for x, objects in applicable(state)
        }
        chosen = calls[rng.integers(len(calls))]
        outcomes = (
            [x for x, _ in successors(state, theirs[chosen])] if chosen in theirs else [state]
        )
        row = call(ours, " ".join(chosen))
        state = next(x for x in outcomes if facts(x) | static == set(row.next_features.facts))
        changes += row.features != row.next_features
    assert changes > 30


def test_outcomes_and_failures_come_by_their_chances(world):
    lamps, seen = world(LAMPS.replace("0.25", "1/4"), HOUSE, failure=0.2), Counter()
    for seed in range(2000):
        lamps.reset(seed)
        row = call(lamps, "kick b")
        seen.update(fact[0] for fact in row.next_features.facts.keys() - row.features.facts.keys())
    assert seen["broken"] / 2000 == pytest.approx(0.8 * 0.25, abs=0.03)
    assert seen["lit"] / 2000 == pytest.approx(0.8 * 0.5, abs=0.03)
    assert lamps.features.goal == {("left",): True, ("broken", "a"): True, ("lit", "c"): 0}


@pytest.mark.parametrize(
    "written",
    [
        str.upper,
        lambda x: "\ufeff" + x.replace("\n", " ; (a remark)\r\n"),
        lambda x: x.replace(" - ", " -").replace(" (", "(").replace(" ?", "?"),
        lambda x: x.replace(":strips", ":numeric-fluents").replace(
            "(domain post", "(domain 3-post"
        ),
        lambda x: x.replace("(at ?x - thing", "(at ?x - (either van parcel)"),
        lambda x: x.replace("(?v - van ?from", "(?v - (either van parcel) ?from"),
        lambda x: x.replace("(:init", "(:init (not (stamped box0))"),
        lambda x: x.replace("(:action stamp", "(:action assign :effect ()) (:action stamp"),
        lambda x: re.sub(r" - (van|parcel|place|thing)|\(:types[^)]*\)", "", x),
    ],
)
def test_files_are_read_as_people_write_them(world, written):
    assert solve(world(written(POST), written(round_of(1)))) == SOLVED


def test_one_file_may_hold_the_domain_and_its_problems(world):
    both = POST + round_of(1)
    assert solve(world(both, both)) == SOLVED


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(:action stamp", "(:durative-action stamp", "d.pddl, line 21: durative actions"),
        ("(:action stamp", "(:derived (a) (b)) (:action stamp", "line 21: derived predicates"),
        (":effect (stamped ?x)", ":effect (oneof (stamped ?x) ())", r"line 24: .* \(oneof\)"),
        ("(at ?x depot)", "(> (fuel) 0)", "line 21: numeric fluents .* stamp uses 'fuel'"),
        (
            "(increase (total-cost)",
            "(decrease (fuel)",
            "line 9: numeric fluents .* drive uses 'fuel'",
        ),
        ("(at ?x depot)", "(at ?y depot)", "line 23: Unknown variable '[?]y'"),
        ("(at ?x depot)", "(at ?x)", "line 23: at takes 2 arguments, not 1"),
        ("(not (stamped", "(not (stampd", "line 23: Unknown predicate 'stampd'. Did you mean"),
        ("(?x - parcel)", "(?x - parcle)", "line 22: Unknown type 'parcle'. Did you mean"),
        (":effect (stamped", ":effects (stamped", "line 24: unexpected ':effects'"),
        (":effect (stamped ?x)", ":effect stamped", "line 24: unexpected 'stamped'"),
        ("(not (in ?x ?v))))", "(not (in ?x ?v)))", "line 17: a '[(]' is not closed"),
        ("(not (in ?x ?v))))", "(not (in ?x ?v)))))", "line 24: this '[)]' closes nothing"),
        ("(:action stamp", "(:action load", "line 21: the action 'load' is defined twice"),
        (":effect (stamped ?x)", ":effect (probabilistic .7 (and) .7 (and))", "sum to 1.4"),
        ("(:goal (and", "(:goal (or", "p.pddl: goals with or"),
        ("(at red depot)", "(at blue depot)", "p.pddl, line 3: Unknown object 'blue'"),
        ("(at red depot)", "(at 10 (at red depot))", "p.pddl, line 3: timed facts"),
    ],
)
def test_a_mistake_or_what_is_not_supported_is_named(world, old, new, message):
    with pytest.raises(UsageError, match=message):
        world(POST.replace(old, new), round_of(1).replace(old, new))


def test_bad_arguments_are_refused(tmp_path):
    env = f"pddl:{write_post(tmp_path)}"
    (tmp_path / "empty").mkdir()
    for arguments, message in [
        ({}, "needs problems"),
        ({"problems": tmp_path / "nowhere"}, "Cannot read"),
        ({"problems": tmp_path / "empty"}, "holds no problem"),
        ({"problems": tmp_path / "domain.pddl"}, "defines no problem"),
        ({"problems": tmp_path, "failure": 10}, "failure is a chance"),
        ({"problems": tmp_path, "max_steps": 0}, "max_steps"),
        ({"problem": tmp_path}, "Did you mean 'problems'"),
    ]:
        with pytest.raises(UsageError, match=message):
            make_domain(env, **arguments)
    with pytest.raises(UsageError, match="Write pddl:domain"):
        make_domain("domain.pddl")


def test_episodes_take_the_problems_in_turn(tmp_path):
    simulator = make_domain(f"pddl:{write_post(tmp_path, (10, 2, 1))}", problems=tmp_path)
    env = simulator.make_env()
    assert [env.reset(seed=n)[1]["problem"] for n in range(4)] == ["p1", "p2", "p10", "p1"]
    assert simulator.max_steps == 10 * (14 + 10)


def test_the_true_operators(tmp_path):
    drive, *_, stamp = true_operators(write_post(tmp_path))
    assert drive.parameters == {"?v": "van", "?from": "place", "?to": "place"}
    assert drive[2:4] == ((("at", "?v", "?from"),), (("=", "?from", "?to"),))
    assert drive[4:] == ((("at", "?v", "?to"),), (("at", "?v", "?from"),))
    assert stamp.positive == (("at", "?x", "depot"),)
    with pytest.raises(UsageError, match="'flip' is more than STRIPS"):
        true_operators(write_post(tmp_path, domain=LAMPS))
