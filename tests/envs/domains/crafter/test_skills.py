from dataclasses import replace

import gymnasium
import numpy as np
import pytest

from tapm.envs import make_domain
from tapm.envs.simulators.world import World

pytest.importorskip("crafter")


class Blinkered(gymnasium.Wrapper):
    """Takes the whole map, and all else but the achievements, out of `info`."""

    def reset(self, **arguments):
        return self._less(*self.env.reset(**arguments))

    def step(self, action):
        return self._less(*self.env.step(action))

    def _less(self, *answer):
        self.hidden = answer[-1]
        return *answer[:-1], {"achievements": self.hidden["achievements"]}


@pytest.fixture(scope="module")
def domain():
    whole = make_domain("crafter", options=200)
    return replace(whole, make_env=lambda: Blinkered(whole.make_env()))


@pytest.fixture
def world(domain):
    world = World(domain)
    world.reset(1)
    return world


def do(world, name):
    """The intents that the option completes."""
    row = world.execute(world.simulator.option_names.index(name), np.random.default_rng(0))
    return [intent for intent, done in zip(world.simulator.intents, row.completed) if done]


def test_a_skill_fetches_none_of_its_inputs(world):
    for name in ("place_table", "make_wood_pickaxe", "place_plant", "collect_stone"):
        assert do(world, name) == []
    assert not any(world.env.hidden["inventory"][x] for x in ("wood", "stone", "sapling"))


def test_in_the_right_order_the_skills_reach_iron_and_sleep_walled_in(world):
    chain = ["collect_wood", "collect_wood", "place_table", "make_wood_pickaxe", "collect_stone"]
    chain += ["make_stone_pickaxe", "collect_iron", "wake_up"]
    for name in chain:
        assert do(world, name) == [name]
        assert world.info["achievements"][name] > 0
    assert world.info["achievements"]["place_stone"] == 1


def test_options_and_features_need_nothing_of_info_but_the_achievements(domain, world):
    rng, info = np.random.default_rng(0), world.info
    assert list(info) == ["achievements"] and "semantic" in world.env.hidden
    first = [next(x.begin(world.observation, info, rng), None) for x in domain.options]
    assert len(set(domain.option_names)) == 200
    assert all(action in domain.actions for action in first[:22])
    assert None in first[22:]  # a skill whose range holds no target
    done = []
    for name in domain.option_names[:22]:  # each to its end
        done += do(world, name)
        if world.over:
            world.reset(world.seed + 1)
    assert {"collect_wood", "collect_drink"} <= set(done)


def test_an_option_with_no_aim_is_judged_like_any_other(domain, world):
    before = domain.named(world.features)
    after = before | {"wood": 1}
    completes = domain.intents["collect_wood"].completed
    assert completes(before, "collect_wood_within_3", after) and completes(before, "wait_4", after)
    assert not completes(before, "collect_iron", after)


def test_recipes_are_the_games(domain):
    assert domain.recipes["make_iron_sword"] == "1 wood, 1 coal, 1 iron, a table, a furnace"
    assert domain.recipes["collect_diamond"] == "iron_pickaxe, diamond"


def test_a_route_goes_round_lava_and_never_turns_toward_it():
    from tapm.envs.domains.crafter.scene import NO_ROUTE, facing, first_move

    rows = ["#####", "#.L.#", "#...#", "#####"]
    cells = np.array([list(row) for row in rows]).T
    cost, solid = (cells == ".").astype(np.int8), cells == "#"
    goal = np.zeros((4, *cells.shape), bool)
    goal[:, 3, 1] = True
    assert first_move(cost, solid, goal, (0, 1, 1), 9) == 3  # down
    assert first_move(cost, solid, goal, (0, 1, 1), 3) == NO_ROUTE
    assert first_move(cost, solid, facing(cells == "L"), (0, 1, 1), 9) == NO_ROUTE
