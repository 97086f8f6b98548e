"""Exact option models against real Gymnasium steps, and planning against a linear program."""

from collections import Counter

import gymnasium
import numpy as np
import pytest
from scipy.optimize import linprog
from small_domains import domain_from, random_table

from tapm.analysis.theory import true_endings
from tapm.envs import Follow, from_gymnasium, make_domain
from tapm.models import exact_model, value_iteration

RUNS = 1500


def roll_out(env, domain, option, policy, state, rng):
    """One execution in the real environment: (final state, duration, ended, rewards)."""
    env.s, rewards = state, []
    while True:
        chances = policy[state]
        action = int(chances if policy.ndim == 1 else (rng.random() > chances.cumsum()).sum())
        arrival, reward, ended, _, _ = env.step(action)
        rewards.append(reward)
        stops = rng.random() < option.termination(*np.array([state, action, arrival]))
        if ended or stops or len(rewards) == domain.max_steps:
            return arrival, len(rewards), ended, rewards
        state = arrival


def assert_matches_gymnasium(env, domain, name, state):
    index, rng, gamma = domain.option_names.index(name), np.random.default_rng(0), domain.discount
    option, model = domain.options[index], exact_model(domain, np.array([index]))
    env.reset(seed=0)
    policy = option.policy()
    runs = [roll_out(env.unwrapped, domain, option, policy, state, rng) for _ in range(RUNS)]
    values = rng.random(domain.num_states)
    sampled = np.array(
        [
            (
                t,
                sum(r),
                gamma ** np.arange(t) @ r,
                gamma**t,
                values[s],
                gamma**t * values[s] * (not e),
            )
            for s, t, e, r in runs
        ]
    )
    tables = (model.duration, model.reward, model.discounted_reward, model.discount)
    matrices = (model.transition, model.discounted_transition)
    exact = [table[state, 0] for table in tables] + [(m @ values)[state] for m in matrices]
    error = 4.5 * sampled.std(axis=0) / np.sqrt(RUNS) + 1e-6
    np.testing.assert_array_less(abs(sampled.mean(axis=0) - exact), error)

    endings, seen = true_endings(domain, state, name), Counter(run[:2] for run in runs)
    assert sum(endings.values()) == pytest.approx(1)
    assert seen.keys() <= endings.keys()
    for ending, p in endings.items():
        assert abs(seen[ending] / RUNS - p) < 4.5 * np.sqrt(p / RUNS) + 2 / RUNS


@pytest.fixture(scope="module")
def rainy():
    return make_domain("taxi-rainy", rainy_probability=0.7)


@pytest.mark.parametrize(
    ("name", "state"), [("goto_24", 1), ("pickup_4", 247), ("drop_0", 256), ("drop_12", 329)]
)
def test_rainy_taxi_matches_gymnasium(rainy, name, state):
    env = gymnasium.make("Taxi-v4", is_rainy=True, rainy_probability=0.7)
    assert_matches_gymnasium(env, rainy, name, state)


@pytest.mark.parametrize("max_steps", [4, 100])
def test_stochastic_policy_and_termination_match_gymnasium(max_steps):
    rng, env = np.random.default_rng(1), gymnasium.make("FrozenLake-v1")
    options = {"wander": Follow(rng.dirichlet([1] * 4, 16), rng.uniform(0, 0.4, 16))}
    domain = from_gymnasium(
        env, options=options, intents={"goal": 15}, success=15, discount=0.9, max_steps=max_steps
    )
    for state in (0, 14):
        assert_matches_gymnasium(env, domain, "wander", state)


def test_geometric_option_by_hand():
    """Reward 1 a step and β = 1/4: E[T] = 4, E[γ^T] = γβ / (1 − γ(1 − β)) = 1/5 at γ = 1/2."""
    table = [[[(1.0, 0, 1.0, False)]]]
    model = exact_model(domain_from(table, {"wait": ([[1]], [0.25])}, 0.5, max_steps=1000))
    found = model.duration, model.reward, model.discount, model.discounted_reward
    assert [x.item() for x in found] == pytest.approx([4, 4, 0.2, 1.6])
    assert model.discounted_transition[0, 0] == pytest.approx(0.2)


def linear_program(table, gamma):
    """The least V with V(s) ≥ r + γ·E[V(s′)] for every action."""
    rows, limits = [], []
    for state in range(len(table)):
        for action in range(len(table[state])):
            row = -np.eye(1, len(table), state)[0]
            for p, arrival, _, ended in table[state][action]:
                row[arrival] += gamma * p * (not ended)
            rows.append(row)
            limits.append(-sum(p * reward for p, _, reward, _ in table[state][action]))
    return linprog(np.ones(len(table)), A_ub=rows, b_ub=limits, bounds=(None, None)).x


@pytest.mark.parametrize("source", ["rainy", "lake", *range(5)])
def test_planning_with_primitives_matches_a_linear_program(source):
    if source == "rainy":
        table = gymnasium.make("Taxi-v4", is_rainy=True).unwrapped.P
    elif source == "lake":
        table = gymnasium.make("FrozenLake8x8-v1").unwrapped.P
    else:
        table = random_table(np.random.default_rng(source), 12, 3, low=-1)
    model, best = exact_model(domain_from(table, discount=0.95)), linear_program(table, 0.95)
    plan = value_iteration(model.partial(), tolerance=1e-10)
    for policy in (plan.policy, model.best_policy()):
        np.testing.assert_allclose(model.policy_values(policy), best, atol=1e-6)
    np.testing.assert_allclose(plan.values, best, atol=1e-6)
