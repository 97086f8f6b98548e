"""What is read from a Gymnasium environment: its endings, its starts, and what wrappers do."""

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv
from plain_solver import TableEnv

from tapm.envs import Subgoal, UsageError, from_gymnasium, make_domain
from tapm.envs.tables import agreement
from tapm.models import exact_model, measure_policy, value_iteration
from tapm.models.truth.accuracy import Reference
from tapm.models.truth.named_sets import named_set
from tapm.store.domain import check_unchanged

RARE_GOAL = ["S" + "F" * 9, *["FHFHFHFHFF"] * 8, "F" * 9 + "G"]
OVER = [[(1.0, 2, 0.0, True)]] * 2


@pytest.fixture(autouse=True)
def fewer_steps(monkeypatch):
    monkeypatch.setattr(agreement, "RANDOM_STEPS", 1000)


def no_code(P, isd, **arguments):
    gymnasium.registry.pop("Mine-v0", None)
    gymnasium.register("Mine-v0", lambda: TableEnv(P, isd, actions=2))
    return make_domain("gym:Mine-v0", **arguments)


def best(domain, affordances=None):
    return measure_policy(domain, value_iteration(exact_model(domain).partial(affordances)).policy)


def far_lake(env):
    return from_gymnasium(env, options={"go": Subgoal(99)}, intents={"there": 99}, success=99)


def test_only_endings_that_an_episode_can_meet_decide_what_success_is():
    domain = make_domain("gym:FrozenLake-v1", reward_schedule=(-1, -100, -1))
    assert np.flatnonzero(domain.success).tolist() == [15]
    assert best(domain).success_rate == pytest.approx(0.740, abs=1e-3)
    check_unchanged(domain, "the lake", "8e994c0bcb56766a")  # as runs stored it while holes counted


def test_a_loss_is_no_success_where_a_win_ends_in_the_same_state():
    gamble = [(0.3, 2, 1.0, True), (0.7, 2, -1.0, True)]
    assert best(no_code([[gamble, gamble], OVER, OVER], [1, 0, 0])).success_rate == 0.3


def test_the_intent_of_a_gym_id_cannot_cost_the_optimum():
    near, toll, far = [(1.0, 2, 1.0, True)], [(1.0, 1, -6.0, False)], [(1.0, 3, 5.0, True)]
    domain = no_code([[near, toll], [far, far], OVER, OVER], [1, 0, 0, 0])
    affordable = named_set("zeta:0", domain, 0)
    assert best(domain, affordable).mean_return == 1 and Reference(domain).set_loss(affordable) == 0


def test_a_task_that_never_ends_has_no_success_rate():
    stay, pay = [(1.0, 0, 0.0, False)], [(1.0, 0, 2.0, False)]
    assert best(no_code([[stay, pay]], [1]))[:3] == (None, 200, 100)
    with pytest.raises(UsageError, match="no episode ever ends from state 0"):
        no_code([[stay, pay]], [1], discount=1)


def test_states_may_lack_actions_and_the_discount_may_be_1():
    P = {0: {1: [(1.0, 1, -1.0, False)]}, 1: {0: [(1.0, 2, -3.0, True)], 1: []}, 2: {}}
    domain = no_code(P, [1, 0, 0], discount=1)
    assert named_set("primitives", domain, 0).mask[:2].tolist() == [[False, True], [True, False]]
    assert value_iteration(exact_model(domain).partial()).values[0] == pytest.approx(-4)


@pytest.mark.parametrize(
    ("isd", "estimated"), [([0.5, 0.5, 0], False), (None, True), ([0.9, 0.1, 0], True)]
)
def test_starts_are_exact_only_where_they_are_stated_and_true(isd, estimated):
    env = TableEnv([[[(1.0, 2, 100.0, True)]] * 2, OVER, OVER], [0.5, 0.5, 0])
    env.isd = isd
    domain = from_gymnasium(env, options={}, intents={"out": 2}, primitives=True)
    assert domain.starts_estimated == estimated
    assert best(domain).mean_return == pytest.approx(50, abs=5 * estimated)


class Bonus(gymnasium.Wrapper):
    def step(self, action):
        state, reward, *rest = self.env.step(action)
        return state, reward + (state == 98), *rest


class Generous(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, 100 * reward, *rest


@pytest.mark.parametrize(
    ("wrap", "cause"),
    [
        (lambda env: gymnasium.wrappers.TransformReward(env, lambda r: 100 * r), "TransformReward"),
        (Bonus, "the wrapper Bonus turns .state 98, reward 0"),
        (lambda env: Generous(desc=RARE_GOAL, is_slippery=False), "gave state 99, reward 100"),
    ],
)
def test_a_change_that_random_steps_miss_is_refused(wrap, cause):
    with pytest.raises(UsageError, match=cause):
        far_lake(wrap(FrozenLakeEnv(desc=RARE_GOAL, is_slippery=False)))


def test_a_wrapper_that_states_its_own_table_or_changes_nothing_is_welcome():
    lake = FrozenLakeEnv(desc=RARE_GOAL, is_slippery=False)
    env = gymnasium.wrappers.TransformReward(lake, lambda reward: 100 * reward)
    env.P = [
        [[(p, s, 100 * r, end) for p, s, r, end in row] for row in actions.values()]
        for actions in lake.P.values()
    ]
    env = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.wrappers.ClipReward(env, 0, 100))
    assert best(far_lake(env)).mean_return == 100


def test_spaces_from_the_old_gym_package_are_named_as_the_cause():
    env = FrozenLakeEnv()
    env.observation_space = type("Discrete", (), {"__module__": "gym.spaces.discrete", "n": 16})()
    with pytest.raises(UsageError, match=r"gym\.spaces\.discrete\.Discrete.*old `gym` package"):
        far_lake(env)
