"""The rewards and endings that the reward's option learns from, against values worked by hand."""

from types import SimpleNamespace

import numpy as np
import pytest

from tapm.models.options.rewards import Endings, Rewards


def after_seeing(reward, terminal=None):
    reward, rewards = np.array(reward, float), Rewards(0.9)
    terminal = np.zeros(len(reward), bool) if terminal is None else np.array(terminal)
    rewards.see(SimpleNamespace(reward=reward, terminal=terminal, acted=reward == reward))
    return rewards, reward, terminal


def learned(*given):
    rewards, *steps = after_seeing(*given)
    return rewards.of_steps(*steps)[0]


def test_an_outlier_is_drawn_in_until_it_recurs():
    assert learned([0, 1] * 50 + [-1e6])[-3:].tolist() == [0, 1, -10]
    assert learned([0, 1] * 50 + [-1e6] * 5)[-1] == -1e6


def test_a_first_sparse_reward_and_a_first_final_one_count_in_full():
    assert learned([-1] * 100 + [1e6])[-1] == 1e6
    assert learned([0, -0.1] * 50 + [100], [False] * 100 + [True])[-1] == 100


def test_centring_lowers_the_values_of_going_on_and_of_ending_alike():
    rewards, reward, terminal = after_seeing([1000, 1001, 1003], [False, False, True])
    rewards.centre_on(np.full(4, 1000.0), np.zeros(4, bool))
    paid, discount = rewards.of_steps(reward, terminal)
    ending, for_ever = paid[1] + discount[1] * paid[2], paid[1] / (1 - discount[1])
    assert (paid[0], discount[2]) == pytest.approx((0, 0), abs=1e-3)
    assert (ending, for_ever) == pytest.approx(
        (1001 + 0.9 * 1003 - 10_000, 10_010 - 10_000), abs=0.01
    )


@pytest.mark.parametrize(("traps", "are_foretold"), [(0, False), (0.2, True), (1, True)])
@pytest.mark.parametrize("seed", range(5))
def test_endings_are_put_down_to_chance_only_where_none_stand_out(traps, are_foretold, seed):
    endings, rng, terminal = Endings(), np.random.default_rng(seed), np.arange(20) == 19
    for _ in range(200):
        risk = rng.random(1) + (rng.random() < traps)
        endings.see(terminal, lambda risk=risk: (risk, rng.random(240)))
    assert endings.chances(terminal) == pytest.approx(terminal if are_foretold else [0.05] * 20)


@pytest.mark.parametrize(("spread", "steps"), [(0, 1), (5.9, 1), (7.5, 2), (100, 3)])
def test_returns_are_short_where_values_differ_little_beside_rewards(spread, steps):
    rewards = Rewards(0.9)
    rewards.value_spread = spread
    assert rewards.return_steps(np.array([-1, 1]), most=3) == steps
    assert rewards.return_steps(np.zeros(2), most=3) == 3
