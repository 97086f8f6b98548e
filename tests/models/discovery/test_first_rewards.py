import numpy as np
import pytest

from tapm.envs.simulators.experience import Experience
from tapm.models.discovery.first_rewards import best_paid, first_time_share


def tries(episodes, terminal=False):
    """An episode is a list of completed tries: (state, option, reward) or with a duration too."""
    rows = []
    for episode in episodes:
        for n, (state, option, reward, *steps) in enumerate(episode, 1):
            last = n == len(episode)
            ending = last and terminal, last and not terminal, False
            duration = steps[0] if steps else 1
            rows.append(([state], option, duration, reward, reward, [state], *ending, [True]))
    return Experience.of(rows)


def share(rows, significance=0.5):
    return first_time_share(rows, np.zeros(rows.size), significance)


@pytest.mark.parametrize(
    ("episode", "expected"),
    [
        ([(0, 1, 1), (0, 1, 0), (0, 1, 0)], 1),
        ([(0, 1, 3), (0, 1, 1), (0, 1, 1)], 2 / 5),
        ([(0, 1, 1), (0, 1, 1)], 0),
        ([(0, 1, 1), (1, 1, 0)], 0),  # the state shows it
        ([(0, 1, 1), (0, 2, 0)], 0),  # nothing is repeated
        ([(0, 1, -1), (0, 1, -5)], 0),  # costs draw no plan into circles
    ],
)
def test_the_share_is_what_repeats_from_the_same_state_lack(episode, expected):
    assert share(tries([episode] * 10)) == pytest.approx(expected)


def test_a_reward_that_ends_the_episode_cannot_be_repeated():
    assert share(tries([[(0, 1, 0), (0, 1, 0), (0, 2, 1)]] * 10, terminal=True)) == 0


def test_nothing_is_a_repeat_of_what_another_block_holds():
    rows = tries([[(0, 1, 1), (0, 1, 0)]] * 10)
    assert first_time_share(rows, np.arange(rows.size), 0.5) == 0


def test_rewards_that_come_by_chance_raise_few_alarms():
    rng = np.random.default_rng(0)
    worlds = [[[(0, 1, x) for x in row] for row in rng.random((30, 3)) < 0.2] for _ in range(200)]
    assert sum(share(tries(x), 0.01) > 0 for x in worlds) <= 6


def test_the_best_paid_option_is_judged_by_the_step():
    rows = tries([[(0, 0, 3, 10), (0, 1, 1, 2), (0, 2, 9, 1)]])
    assert best_paid(rows, [0, 1, 3]) == 1
