"""Value iteration and policy measurement, against dense solvers and real episodes."""

import gymnasium
import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.sparse import csr_matrix

from tapm.agents.policies.table import TablePolicy
from tapm.envs import Affordances, make_domain
from tapm.models import PartialModel, exact_model, measure_policy, value_iteration
from tapm.models.stored.choices import policy_arrays


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("options", "jumps"), [(5, False), (5, True), (200, False), (200, True)])
def test_planning_over_affordable_pairs_matches_a_linear_program(seed, options, jumps):
    rng, states = np.random.default_rng(seed), 12
    mask = rng.random((states, options)) < 0.4
    mask[np.arange(states), rng.integers(options, size=states)] = True
    state, option = np.nonzero(mask)
    reward, duration = rng.normal(size=len(state)), rng.integers(1, 9, (len(state), 1))
    future = 0.95**duration * rng.dirichlet(np.full(states, 0.3), len(state))
    matrix = csr_matrix(future) if jumps else None
    model = PartialModel(states, state, option, reward, future.dot, matrix=matrix)
    plan = value_iteration(model, 1e-10)

    constraints = future - np.eye(states)[state]
    values = linprog(np.ones(states), constraints, -reward, bounds=(None, None)).x
    q = np.full(mask.shape, -np.inf)
    q[mask] = reward + future @ values
    np.testing.assert_allclose(plan.values, values, atol=1e-6)
    assert plan.policy.tolist() == q.argmax(axis=1).tolist()
    assert plan.converged and plan.backups == plan.iterations * mask.sum()


def test_a_sparse_model_jumps_over_a_slow_loop():
    # States 0 and 1 can only pay 1 to swap; state 2 may join them, or pay more and reach state 3.
    matrix = csr_matrix((np.full(4, 0.999), ([0, 1, 2, 3], [1, 0, 0, 3])), (4, 4))
    pairs = np.array([0, 1, 2, 2]), np.array([0, 0, 0, 1]), np.array([-1.0, -1, -1, -600])
    plan = value_iteration(PartialModel(4, *pairs, matrix.dot, -100.0, matrix))
    assert plan.values == pytest.approx([-1000, -1000, -699.9, -100]) and plan.policy[2] == 1
    assert plan.converged and plan.iterations < 60


def test_hitting_the_cap_is_reported_and_a_state_without_pairs_has_no_option():
    zero = np.zeros(1, int)
    plan = value_iteration(PartialModel(2, zero, zero, np.ones(1), lambda v: v[:1] / 2), 1e-9, 3)
    assert (plan.values[0], plan.iterations, plan.converged) == (1.75, 3, False)
    assert plan.policy.tolist() == [0, -1]


@pytest.mark.parametrize(("env", "best"), [("taxi", 7.93), ("taxi-paper", 8.4633)])
def test_the_true_model_of_the_smallest_set_gives_the_best_return(env, best):
    domain = make_domain(env)
    small = domain.affordance_sets["pickup-drop-goal"]
    plan = value_iteration(exact_model(domain, small.options).partial(small))
    result = measure_policy(domain, plan.policy)
    assert result.mean_return == pytest.approx(best, abs=1e-4)
    assert result.episode_length == pytest.approx(21 - best, abs=1e-4)
    assert (result.success_rate, result.illegal_actions) == (1, 0)


def test_measuring_a_poor_policy_agrees_with_episodes_in_the_rain():
    domain = make_domain("taxi-rainy")
    choice = np.random.default_rng(0).choice([3, 12, 30, 50, 54, 61, 70, 73], 500)
    policy = TablePolicy(policy_arrays(domain, choice, Affordances.everywhere(500, range(75))), 0)
    env, episodes = gymnasium.make("Taxi-v4", is_rainy=True, max_episode_steps=100), []
    for seed in range(150):
        (state, _), rewards, ended, cut = env.reset(seed=seed), [], False, False
        policy.reset()
        while not (ended or cut):
            state, reward, ended, cut, _ = env.step(policy.act(state))
            rewards.append(reward)
        episodes.append((ended, sum(rewards), len(rewards), rewards.count(-10)))
    error = np.abs(np.mean(episodes, axis=0) - measure_policy(domain, choice))
    assert np.all(error < 4 * np.std(episodes, axis=0) / 150**0.5)
