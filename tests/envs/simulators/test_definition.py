"""What `from_simulator` takes, how options run, and the mistakes that a trial names."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from small_simulators import Corridor, corridor, press

from tapm.envs import Follow, Skill, UsageError
from tapm.envs.simulators.experience import Experience
from tapm.envs.simulators.trial import try_out
from tapm.envs.simulators.world import World
from tapm.envs.transitions import MalformedBlock


def forever(observation, info):
    while True:
        yield 0


def silent(observation, info):
    return
    yield


def paying(reward):
    return lambda: gymnasium.wrappers.TransformReward(Corridor(), lambda _: reward)


def execute(simulator, times=1):
    world, rng = World(simulator), np.random.default_rng(0)
    world.reset(0)
    return [world.execute(0, rng) for _ in range(times)]


def test_an_option_sums_and_discounts_its_rewards_up_to_its_cap():
    simulator = corridor(make=paying(2), options={"wait": Skill(forever, 3)}, discount=0.5)
    (row,) = execute(simulator)
    assert (row.duration, row.reward, row.discounted_reward) == (3, 6, 2 + 1 + 0.5)


def test_a_time_limit_is_no_ending_and_cuts_only_what_had_more_to_do():
    first, second = execute(corridor(options={"wait": Skill(forever, 20)}), 2)
    assert (first.truncated, second.truncated, second.cut, second.terminal) == (0, 1, 1, 0)
    assert not execute(corridor(options={"wait": Skill(forever, 15)}), 2)[1].cut
    brief = partial(gymnasium.wrappers.TimeLimit, Corridor(), 5)
    assert not execute(corridor(make=brief, options={"stall": Skill(forever)}))[0].cut


def test_a_skill_that_gives_no_action_completes_nothing():
    (row,) = execute(corridor(options={"x": Skill(silent)}, intents={"any": lambda features: True}))
    assert (row.duration, row.completed) == (0, [False])


def test_a_followed_policy_ends_by_its_chance():
    simulator = corridor(options={"any": Follow(lambda at: [1, 0], 0.25)}, max_steps=10**6)
    assert np.mean([row.duration for row in execute(simulator, 2000)]) == pytest.approx(4, abs=0.3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sizes": {"at": 3}}, "`features` gave 3 for 'at', which is out of range"),
        ({"features": lambda at, info: {"at": 0.5}}, "gave 0.5 for 'at'"),
        ({"features": lambda at, info: {"where": at}}, "the keys of `sizes`: at"),
        ({"features": lambda at, info: info["at"]}, "`features` raised KeyError"),
        ({"options": {"x": Skill(silent)}}, "'x' yields no action"),
        ({"options": {"x": Skill(silent), "go": press(1)}}, "'x' yields no action"),
        ({"options": {"x": Skill(lambda at, info: 1)}}, "'x' yields no action.*generator"),
        ({"options": {"x": press(None)}}, "'x' gave no action"),
        ({"options": {"x": press(2)}}, "'x' gave the illegal action 2.*from 0 to 1"),
        ({"options": {"x": press(0.5)}}, "illegal action 0.5"),
        ({"options": {"x": forever}}, r"Write Skill\(forever\)"),
        ({"options": {"x": Follow([[0.2, 0.2]] * 6, 1)}}, "do not sum to one"),
        ({"intents": {"y": lambda features: features["no"]}}, "intent 'y'.* raised KeyError"),
        ({"make": paying(np.nan)}, "The environment gave the reward nan"),
        ({"make": Corridor()}, "an environment of its own"),
        ({"sizes": {"at": 10**9}}, "the limit is 1,000,000"),
        ({"affordance_sets": {"few": ["goo"]}}, "Did you mean 'go'"),
    ],
)
def test_a_mistake_is_named_with_whose_it_is(changes, cause):
    with pytest.raises(UsageError, match=cause):
        try_out(corridor(**changes))


def test_a_skill_may_wait_for_a_state_that_the_trial_does_not_reach():
    def rare(at, info):
        if at == 99:
            yield 0

    (note,) = try_out(corridor(options={"rare": Skill(rare), "go": press(1)}))
    assert "'rare'" in note


def test_a_malformed_block_is_named():
    simulator = corridor()
    good = Experience.of(execute(simulator, 2))._asdict()
    assert Experience.checked(good, simulator.task).size == 2
    with pytest.raises(MalformedBlock, match="next_features runs from 6"):
        Experience.checked(good | {"next_features": np.int32([[6], [6]])}, simulator.task)
