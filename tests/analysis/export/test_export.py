"""Other people's parsers read the exports, and their planner's plans work in the true world."""

import json
from contextlib import closing

import logged_worlds
import numpy as np
import pytest
from helpers import contents, episode, run_without_report
from outside_planner import Parsed, strips_plan

from tapm.agents import load_policy, plan
from tapm.analysis.export.names import Names
from tapm.analysis.export.operators import of_objects
from tapm.analysis.export.pddl import PlanningFiles
from tapm.envs import UsageError
from tapm.envs.simulators.objects import Call, Scene
from tapm.envs.simulators.world import World
from tapm.models.objects.schemas import stated
from tapm.programs import Config
from tapm.programs.cli import main


def learned(folder, name, steps):
    env = f"{logged_worlds.__file__}:{name}"
    budget = {"steps": steps, "eval_every": steps, "eval_episodes": 2}
    return run_without_report(Config(env=env, runtime="inline", out=folder / name, **budget))


@pytest.fixture(scope="module")
def hut(tmp_path_factory):
    return learned(tmp_path_factory.mktemp("features"), "hut", 500)


@pytest.fixture(scope="module")
def pantry(tmp_path_factory):
    return learned(tmp_path_factory.mktemp("objects"), "pantry", 80)


def exported(run, folder, *more):
    assert main(["export", str(run), "--out", str(folder), "--problems", "2", *more]) == 0
    return [(folder / "domain.pddl", folder / f"problem-{seed}.pddl") for seed in range(2)]


def followed(steps, folder, domain, seed):
    """The last state of a true episode, in which each call is repeated until it works."""
    names, rng = json.loads((folder / "names.json").read_text()), np.random.default_rng(0)
    with closing(World(domain)) as world:
        world.reset(seed)
        for word, *objects in steps:
            action, before = names["actions"][word], world.features
            arguments = [names["objects"].get(x, x) for x in objects[: action["arguments"]]]
            while world.features == before and not world.over:
                world.execute(Call(domain.option_names.index(action["option"]), arguments), rng)
        return world.features


def test_plans_over_features_work(hut, tmp_path):
    domain = logged_worlds.hut()
    for seed, files in enumerate(exported(hut, tmp_path)):
        assert domain.succeeded(followed(strips_plan(*files), tmp_path, domain, seed))


def test_a_problem_may_have_another_goal(hut, tmp_path):
    domain, files = logged_worlds.hut(), exported(hut, tmp_path, "--goal", "wood=3", "room=Café 2")
    last = domain.named(followed(strips_plan(*files[0]), tmp_path, domain, 0))
    assert (last["wood"], last["room"]) == (3, "Café 2")


@pytest.mark.parametrize("form", ["pddl", "ppddl"])
def test_plans_over_more_objects_work(pantry, tmp_path, form):
    problems = exported(pantry, tmp_path, "--format", form, "--env-args", "jars=4")
    for seed, files in enumerate(problems):
        assert followed(Parsed(*files).plan(), tmp_path, logged_worlds.pantry(4), seed).is_solved
    assert "(increase (count) 1)" in problems[0][0].read_text()


def test_ppddl_and_json_have_the_chances(hut, tmp_path, capsys):
    assert main(["export", str(hut), "--format", "json"]) == 0
    printed = capsys.readouterr()
    assert "No rule is known for 'whistle'" in printed.err
    rule = next(x for x in json.loads(printed.out)["rules"] if x["option"] == "chop")
    conditions = [(x["feature"], x["test"], x["value"]) for x in rule["conditions"]]
    assert ("room", "=", "Yard") in conditions
    assert rule["outcomes"][0]["effects"] == [{"feature": "wood", "kind": "add", "value": 1}]
    assert (chance := rule["outcomes"][0]["chance"]) == pytest.approx(0.75, abs=0.15)
    problems = [Parsed(*x) for x in exported(hut, tmp_path, "--format", "ppddl")]
    chances = [
        float(p)
        for x in problems
        for action in x.applicable(x.task.initial_state)
        for _, p in x.outcomes(x.task.initial_state, action)
    ]
    assert pytest.approx(chance, abs=1e-5) in chances


def test_an_absent_object_and_types_that_form_no_tree(tmp_path):
    """Only a box that nothing is on can be lifted, and the one on top is no box."""
    on_it = ("on", ("on", None, 0), 0)
    schemas = [
        stated([("x", "box")], [(on_it, False)], [(("up", 0), True)], [], 0.9),
        stated([("x", "box")], [(on_it, True)], [(on_it, False)], [], 0.9),
    ]
    objects = {"a": ("box", "red"), "b": ("box",), "c": ("ball", "red")}
    start = Scene((), objects, {("on", "c", "a"): 1}, {("up", "a"): True, ("up", "b"): True})
    operators, predicates = [*of_objects(schemas, ["lift", "clear"])], {("on", 2): 0, ("up", 1): 0}
    files = PlanningFiles("boxes", operators, [], predicates, [start], with_chances=False)
    (tmp_path / "domain").write_text(files.domain(files.notes))
    (tmp_path / "problem").write_text(files.problem("one", start, ()))
    steps = Parsed(tmp_path / "domain", tmp_path / "problem").plan()
    assert [x for x in steps if "a" in x] == [["clear", "a", "c"], ["lift", "a"]]
    assert "each type is a predicate" in files.notes[-1]


def test_names_stay_apart_and_allowed_ones_stay():
    names = Names(["Top", "top", "top-2", "3rd", "and", "é\n(x)", "鍵"])
    assert (names["top"], names["top-2"]) == ("top", "top-2")
    assert names.changed == {
        "top-3": "Top",
        "x3rd": "3rd",
        "and-2": "and",
        "e-x-": "é\n(x)",
        "x": "鍵",
    }


def test_what_cannot_be_done_is_refused(hut, tmp_path, capsys):
    (tmp_path / "names.json").write_text("mine")
    for words, cause in [
        (["--out", tmp_path], "would be overwritten"),
        (["--problems", 1], "--out"),
        (["--out", tmp_path / "new", "--problems", 1, "--goal", "wool=1"], "Did you mean 'wood'"),
    ]:
        assert main(["export", str(hut), *map(str, words)]) == 2
        assert cause in capsys.readouterr().err
    assert contents(tmp_path) == {tmp_path / "names.json": b"mine"}


def test_a_saved_plan_acts_as_it_did(hut, tmp_path):
    made = plan(hut, {"wood": 3}, seed=0)
    loaded, domain = load_policy(made.save(tmp_path / "wood"), seed=0), logged_worlds.hut()
    env = domain.make_env()
    assert episode(env, loaded, 0) == episode(env, made, 0)
    observation, info = env.reset(seed=1)
    loaded.reset()
    while info["wood"] < 3:
        observation, _, *ends, info = env.step(loaded.act(observation, info))
        assert not any(ends)
    with pytest.raises(UsageError, match="holds a run"):
        made.save(hut)
