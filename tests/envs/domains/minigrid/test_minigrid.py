"""The view against MiniGrid's own, and the memory against the hidden grid."""

import itertools
import sys

import gymnasium
import numpy as np
import pytest
from helpers import metrics
from minigrid.core.actions import Actions
from minigrid.core.world_object import Ball, Box, Door, Goal, Key

from tapm.envs import UsageError, make_domain
from tapm.envs.domains.minigrid.domain import speed_up
from tapm.envs.domains.minigrid.memory import EpisodeMap, Kind
from tapm.envs.domains.minigrid.senses import OTHER
from tapm.programs import Config, run

TASKS = ["DoorKey-5x5", "KeyCorridorS3R3", "ObstructedMaze-1Dlhb", "LavaGapS5", "Fetch-5x5-N2"]


def wander(envs, steps):
    """Takes the same random actions in each. The action is None after a reset."""
    rng, over = np.random.default_rng(0), True
    for step in range(steps):
        if over or step % 100 == 0:
            yield None, [env.reset(seed=step)[0] for env in envs]
        action = rng.integers(7) if rng.random() < 0.8 else Actions.forward
        action %= envs[0].action_space.n
        answers = [env.step(action) for env in envs]
        over = any(answers[0][2:4])
        yield action, [answer[0] for answer in answers]


@pytest.mark.parametrize(
    ("task", "size"), [*((x, 7) for x in TASKS), ("Dynamic-Obstacles-6x6", 7), ("Unlock", 5)]
)
def test_the_fast_view_is_minigrids_own(task, size):
    envs = [gymnasium.make(f"MiniGrid-{task}-v0", agent_view_size=size) for _ in range(2)]
    speed_up(envs[1].unwrapped)
    assert "gen_obs" in vars(envs[1].unwrapped)
    for _, (own, fast) in wander(envs, 300):
        np.testing.assert_equal(fast, own)


@pytest.mark.parametrize("task", TASKS)
def test_a_memory_of_views_alone_agrees_with_the_hidden_grid(task):
    env = gymnasium.make(f"MiniGrid-{task}-v0").unwrapped
    for action, (observation,) in wander([env], 300):
        if action is None:
            memory, origin = EpisodeMap(observation), complex(*env.agent_pos)
        else:
            memory.update(action, observation)
        assert origin + memory.place == complex(*env.agent_pos)
        for place, cell in memory.things.items():
            at = origin + place
            assert list(env.grid.get(int(at.real), int(at.imag)).encode()) == cell


@pytest.mark.parametrize("task", ["5x5", "Random-6x6", "8x8"])
def test_the_remembered_place_holds_among_moving_balls(task):
    env = gymnasium.make(f"MiniGrid-Dynamic-Obstacles-{task}-v0").unwrapped
    for action, (observation,) in wander([env], 600):
        if action is None:
            memory, origin = EpisodeMap(observation), complex(*env.agent_pos)
        else:
            memory.update(action, observation)
        assert origin + memory.place == complex(*env.agent_pos)


def test_any_thing_of_the_named_colour_is_a_target():
    env = gymnasium.make("MiniGrid-Empty-8x8-v0").unwrapped
    env.reset(seed=0)
    for x, thing in enumerate([Box("green"), Ball("red"), Key("green"), Door("green")], 2):
        env.grid.set(x, 1, thing)
    memory = EpisodeMap(env.gen_obs() | {"mission": "pick up the green object"})
    assert {at for at, kind in memory.kinds.items() if kind == Kind.TARGET} == {1, 3}


def test_only_a_mission_that_is_not_understood_gets_a_note():
    assert not any(make_domain(f"minigrid:MiniGrid-{x}-v0").notes for x in [*TASKS, "Unlock"])
    (note,) = make_domain("minigrid:MiniGrid-RedBlueDoors-6x6-v0").notes
    assert "'open the red door then the blue door' is not understood" in note


def test_each_mission_of_babyai_has_its_own_time_limit():
    env, limits = make_domain("minigrid:BabyAI-MiniBossLevel-v0").make_env(), set()
    for seed in range(4):
        env.reset(seed=seed)
        steps = next(n for n in itertools.count(1) if env.step(Actions.done)[3])
        assert steps == env.unwrapped.max_steps
        limits.add(steps)
    assert len(limits) > 1


def test_each_intent_is_completed_by_the_step_that_it_names():
    domain = make_domain("minigrid:MiniGrid-Empty-8x8-v0")
    env = domain.make_env()
    lay_out = env.unwrapped._gen_grid

    def corridor(width, height):
        """Eastward from the agent: a ball, a lock, a box, a door, a goal. To its right, a key."""
        lay_out(width, height)
        grid = env.unwrapped.grid
        grid.horz_wall(3, 2, 4)
        things = Ball("red"), Door("blue", is_locked=True), Box("red"), Door("red"), Goal()
        for x, thing in enumerate(things, 2):
            grid.set(x, 1, thing)
        grid.set(1, 2, Key("blue"))

    env.unwrapped._gen_grid, env.unwrapped.see_through_walls = corridor, False
    script = (
        "pickup:clear_door drop pickup:clear_door forward toggle right drop:put_away right forward "
        "left pickup:take_key left forward toggle:find,unlock toggle toggle forward "
        "toggle:open_box forward toggle:find,open_door forward forward:finish"
    )
    now = domain.read(*env.reset(seed=0))
    for action, _, expected in (word.partition(":") for word in script.split()):
        observation, *_, info = env.step(Actions[action])
        before, now = now, domain.read(observation, info)
        done = np.compress(domain.achieved(before, domain.learned, now), domain.option_names)
        assert ",".join(done) == expected
    assert domain.succeeded(now) and domain.named(now)["carrying"] == OTHER  # a spent key


def test_all_tasks_share_one_definition():
    domains = [make_domain(f"minigrid:MiniGrid-{task}-v0") for task in TASKS]
    assert (
        len(
            {
                (x.observations.space.shape, x.actions, x.task.sizes, *x.option_names)
                for x in domains
            }
        )
        == 1
    )
    assert len(domains[0].learned) == domains[0].num_options
    assert [x.max_steps for x in domains[:2]] == [250, 270]


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("minigrid:DoorKey-8x8", "Did you mean 'MiniGrid-DoorKey-8x8-v0'"),
        ("minigrid:CartPole-v1", "no task of MiniGrid"),
        ("MiniGrid-Unlock-v0", "Write minigrid:MiniGrid-Unlock-v0"),
        ("gym:MiniGrid-Unlok-v0", "gym:minigrid:MiniGrid-Unlok-v0"),
    ],
)
def test_a_wrong_name_gets_the_right_one(env, message):
    with pytest.raises(UsageError, match=message):
        make_domain(env)


def test_a_missing_extra_gets_its_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "minigrid", None)
    with pytest.raises(UsageError, match=r"pip install '.\[minigrid\]'"):
        make_domain("minigrid:MiniGrid-Unlock-v0")


@pytest.mark.slow
def test_a_key_and_a_door_are_learned_from_nothing(tmp_path):
    settings = {"steps": 8000, "eval_every": 8000, "eval_episodes": 20, "runtime": "inline"}
    out = run(Config(env="minigrid:MiniGrid-DoorKey-5x5-v0", out=tmp_path / "run", **settings))
    first, last = metrics(out).itertuples()
    assert first.mean_return < 0.3 and last.mean_return > 0.8
