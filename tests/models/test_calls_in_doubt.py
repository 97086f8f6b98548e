"""How calls of skills are looked up and chosen, where none of them is listed."""

import itertools

import numpy as np
import pytest

from tapm.envs.simulators.objects import Scene
from tapm.models.objects.analogy import Analogies
from tapm.models.objects.lifting import lift
from tapm.models.objects.schemas import stated
from tapm.models.objects.states import Bindings, States

OBJECTS = {"me": ("agent",)} | {f"{x}{n}": (x,) for x in ("box", "room") for n in range(5)}


def drawn(rng):
    names = list(OBJECTS)
    facts = {("in", x, f"room{rng.integers(5)}"): 1 for x in names[:6]}
    facts |= {("on", *map(str, rng.choice(names[1:], 2))): 1 for _ in range(8)}
    facts |= {("weight", x): int(rng.integers(1, 4)) for x in names if rng.random() < 0.5}
    return Scene((), OBJECTS, facts | {("lit",): 1})


@pytest.mark.parametrize("seed", range(5))
def test_atoms_are_looked_up_in_bulk_as_single_tries_describe_them(seed):
    rng = np.random.default_rng(seed)
    scenes = [drawn(rng) for _ in range(3)]
    facts = sorted({x for scene in scenes for x in scene.facts} - {("lit",)})
    values = np.array([[scene.facts.get(x, 0) for x in facts] for scene in scenes])
    states = States(scenes[0], facts, values, {("lit",): 1})
    calls = list(itertools.product(range(3), ["box0", "box3"], ["room1", "room2", "room4"]))
    lifted = [dict(lift(scenes[n], scenes[n], x, ["box", "room"]).before) for n, *x in calls]
    atoms = sorted({x for each in lifted for x in each}, key=repr)
    ids = np.array([[n, *map(states.names.index, x)] for n, *x in calls])
    assert len(atoms) > 50
    found = states.values(atoms, Bindings(ids[:, 0], ids[:, 1:])).tolist()
    assert found == [[each.get(x, 0) for x in atoms] for each in lifted]


def test_a_skill_is_expected_to_need_what_one_with_its_parameters_does():
    holding, clear = ("holding", 0), ("clear", 1)
    known = stated([("hand", "hand"), ("x", "block")], [(holding, True)], [], (), 0.9)
    alike = stated([("x", "block"), ("hand", "hand")], [], [], (), 0.9)
    unlike = stated([("a", "block"), ("b", "hand")], [], [], (), 0.9)
    atoms = [(holding[0], 1), (clear[0], 0)]
    needed, unneeded = Analogies.of(alike, [known]).priors(atoms)
    plain = Analogies.of(unlike, [known]).priors(atoms)
    assert unneeded < plain[0] == plain[1] < needed
