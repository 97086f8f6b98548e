"""Taxi, its options and the batched executor, against real Gymnasium steps."""

import gymnasium
import numpy as np
import pytest

from tapm.envs import UsageError, make_domain
from tapm.envs.tables.execution import Executor

MAP = """\
+---------+
|R: | : :G|
| : | : : |
| : : : : |
| | : | : |
|Y| : |B: |
+---------+
"""


def run_option(env, name, policy, state):
    """An option's (duration, return, discounted return, final state, ended), by its definition."""
    kind, target = name.split("_")
    env.s, rewards = state, []
    while True:
        row, column, place, _ = env.decode(env.s)
        action = int(policy[env.s])
        final, reward, ended, _, _ = env.step(action)
        rewards.append(reward)
        here = 5 * row + column == int(target)
        over = {
            "goto": final // 20 == int(target),
            "pickup": here and action == 4 and place != 4,
            "drop": here and action == 5 and place == 4,
        }[kind]
        if over or ended or len(rewards) == 100:
            return (
                len(rewards),
                sum(rewards),
                0.99 ** np.arange(len(rewards)) @ rewards,
                final,
                ended,
            )


def outcomes(block):
    return np.column_stack(block[2:7])


@pytest.fixture(scope="module")
def taxi():
    domain = make_domain("taxi")
    return domain, Executor(domain, np.arange(75)), [option.policy() for option in domain.options]


def test_every_option_does_what_gymnasium_does(taxi):
    domain, executor, policies = taxi
    env = gymnasium.make("Taxi-v4").unwrapped
    env.reset(seed=0)
    state, option = np.repeat(domain.actor_starts, 15), np.arange(6000) * 7 % 75
    block, names = executor.execute(state, option, seed=0), domain.option_names
    expected = [run_option(env, names[o], policies[o], int(s)) for s, o in zip(state, option)]
    np.testing.assert_allclose(outcomes(block), expected, atol=1e-4)
    everywhere = np.repeat(domain.actor_starts, 75), np.tile(np.arange(75), 400)
    assert executor.execute(*everywhere, seed=0).duration.max() == 18


def test_a_suffix_is_the_same_option_started_on_the_way(taxi):
    domain, executor, _ = taxi
    state, option = domain.actor_starts[::8], np.arange(50) + 20
    block = executor.execute_with_suffixes(state, option, seed=0)
    direct = executor.execute(block.state, block.option, seed=0)
    np.testing.assert_allclose(outcomes(block), outcomes(direct), atol=1e-4)
    assert block.steps.sum() == block.size > 50


def test_rain_gives_the_outcomes_that_gymnasium_gives():
    domain, option, state, count = make_domain("taxi-rainy", rainy_probability=0.6), 50, 253, 400
    env = gymnasium.make("Taxi-v4", is_rainy=True, rainy_probability=0.6).unwrapped
    env.reset(seed=0)
    policy = domain.options[option].policy()
    real = np.array([run_option(env, "drop_0", policy, state) for _ in range(count)])
    block = Executor(domain, np.array([option])).execute(
        *np.full((20 * count, 2), [state, option]).T, 1
    )
    error = np.abs(outcomes(block).mean(axis=0) - real.mean(axis=0))
    assert np.all(error <= 4 * real.std(axis=0) / count**0.5) and real[:, 0].std() > 1


def test_the_authors_protocol_has_options_that_run_into_the_cap():
    domain = make_domain("taxi-paper")
    state, option = np.divmod(np.arange(37_500), 75)
    block = Executor(domain, np.arange(75)).execute(state, option, seed=0)
    capped = block.duration == 100
    assert 2000 < capped.sum() < 3000 and len(domain.actor_starts) == 500
    assert np.all(state[capped] // 4 % 5 == state[capped] % 4)  # the passenger has arrived


def test_the_hand_made_sets_have_the_papers_sizes(taxi):
    domain = taxi[0]
    sizes = {name: pairs.size for name, pairs in domain.affordance_sets.items()}
    assert sizes == {"pickup-drop": 25_000, "pickup-drop-goal": 4_000}
    assert (domain.num_options, len(domain.intents)) == (75, 8)


@pytest.mark.parametrize(
    "text",
    [MAP, "\ufeff" + MAP.replace("\n", "\r\n"), "\n\n" + MAP.replace("\n", "  \n\n\t").lower()],
)
def test_a_map_file_gives_gymnasiums_dynamics(taxi, tmp_path, text):
    (tmp_path / "ma carte é.txt").write_bytes(text.encode())
    for domain in (make_domain(str(tmp_path / "ma carte é.txt")), make_domain("taxi-5")):
        for table in ("next_state", "reward", "terminal"):
            assert np.array_equal(getattr(domain.dynamics, table), getattr(taxi[0].dynamics, table))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no map"),
        (MAP.replace("G", " "), "landmark G once"),
        (MAP.replace("| : : : : |", "| : : : |"), "line 4"),
        (MAP.replace("B", "X"), "'X'"),
        (MAP.replace("| : : : : |", "| : | : : |").replace("| : |", "| | |"), "cut the map"),
        ("|R:G:Y:B|\n" + "| : : : |\n" * 100, "at most 100 rows"),
    ],
)
def test_a_bad_map_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "map.txt").write_text(text)
    with pytest.raises(UsageError, match=cause):
        make_domain(str(tmp_path / "map.txt"))


def test_caps_and_discount_follow_the_map_and_unused_options_stay_unsolved():
    domain = make_domain("taxi-20")
    assert (domain.num_states, domain.num_options) == (8000, 1200)
    assert (domain.max_steps, domain.discount) == (400, 0.9975)
    Executor(domain, domain.affordance_sets["pickup-drop-goal"].options)
    assert len(domain._chains) == 8
