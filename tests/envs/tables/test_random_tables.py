"""Seeded random tables, with odd rewards, several endings and extreme discounts."""

import itertools

import numpy as np
import plain_solver as plain
import pytest

from tapm.envs import Affordances, Follow, Subgoal
from tapm.envs.tables.custom import domain_of_table
from tapm.envs.tables.dynamics import Dynamics
from tapm.envs.tables.execution import Executor
from tapm.models import Training, exact_model, measure_policy, value_iteration
from tapm.models.counts.tabular import TabularModel
from tapm.models.truth.accuracy import Reference

STATES, ENDS, ACTIONS, CAP = 8, (6, 7), 3, 5
STARTS = np.array([0.5, 0.3, 0.2, 0, 0, 0, 0, 0])
DISCOUNTS = (0.1, 0.9, 0.999999)


def random_world(seed, discount, scale=1.0):
    """The table, its options as (π, β), their models by the plain solver, and the domain."""
    rng = np.random.default_rng(seed)

    def outcomes():
        arrivals = rng.choice(STATES, 2, p=[0.15] * 6 + [0.05] * 2)
        rewards = scale * rng.choice([0, 0, -1, 0.3, 7, -40], 2)
        return list(zip(rng.dirichlet([1, 1]), arrivals, rewards, np.isin(arrivals, ENDS)))

    P = [[outcomes() for _ in range(ACTIONS)] for _ in range(STATES)]
    options = [(np.eye(ACTIONS)[[a] * STATES], np.ones(STATES)) for a in range(ACTIONS)]
    options += [(rng.dirichlet([1] * ACTIONS, STATES), rng.uniform(0, x, STATES)) for x in (0.1, 1)]
    models = [plain.option_model(P, *option, discount, CAP) for option in options]
    domain = domain_of_table(
        Dynamics.from_table(P, STATES, ACTIONS),
        STARTS,
        options={f"o{index}": Follow(*option) for index, option in enumerate(options)},
        intents={"out": ENDS},
        success=ENDS if any(o[3] for row in P for x in row for o in x) else None,
        discount=discount,
        max_steps=CAP,
    )
    return P, options, {key: np.array([m[key] for m in models]) for key in models[0]}, domain


@pytest.mark.parametrize(("discount", "scale"), list(itertools.product(DISCOUNTS, (1e-7, 1, 1e4))))
def test_planning_at_the_default_tolerance_finds_the_optimum(discount, scale):
    for seed in range(6):
        _, _, true, domain = random_world(seed, discount, scale)
        tables = true["discounted_reward"], true["future"]
        plan, best = value_iteration(exact_model(domain).partial()), plain.best_values(*tables)
        found = plain.policy_values(*tables, plan.policy)
        np.testing.assert_allclose(found, best, rtol=1e-4, atol=1e-9 * scale)
        assert plan.converged


@pytest.mark.parametrize(("seed", "discount"), list(enumerate(2 * DISCOUNTS)))
def test_a_policy_that_draws_in_some_states_and_a_set_are_measured_exactly(seed, discount):
    P, options, true, domain = random_world(seed, discount)
    rng, reference = np.random.default_rng(seed), Reference(domain)
    policy, tied = rng.integers(5, size=STATES), rng.random((STATES, 5)) < 0.6
    tied[1::2] = False
    pairs = tied | np.eye(5, dtype=bool)[policy] & ~tied.any(axis=1, keepdims=True)
    chances, tied = pairs / pairs.sum(axis=1, keepdims=True), Affordances.from_mask(tied)
    expected = plain.episode_totals(P, options, chances, STARTS, ENDS, CAP)
    np.testing.assert_allclose(measure_policy(domain, policy, tied)[:3], expected, atol=1e-8)

    rewards, futures = true["discounted_reward"], true["future"]
    system = np.eye(STATES) - np.einsum("so,ost->st", chances, futures)
    mixed = np.linalg.solve(system, (chances.T * rewards).sum(axis=0))
    within = plain.best_values(np.where(pairs.T, rewards, -np.inf), futures)
    losses = (plain.best_values(rewards, futures) - [mixed, within])[:, :3].max(axis=1)
    found = reference.value_loss(policy, tied), reference.set_loss(Affordances.from_mask(pairs))
    np.testing.assert_allclose(found, losses, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(("seed", "discount"), [(0, 0.5), (1, 0.999999)])
def test_suffixes_alone_give_the_true_model_of_options_that_hit_the_cap(seed, discount):
    _, _, true, domain = random_world(seed, discount)
    state, option = np.divmod(np.arange(120_000) % 12, 2)
    block = Executor(domain, np.arange(5)).execute_with_suffixes(state, option + 3, seed)
    assert np.mean(block.duration == CAP) > 0.2
    model = TabularModel(domain.task, Training(0, 0, 0))
    model.update(block, block.suffix)
    learned, values = model.predict(Affordances.everywhere(STATES, [3, 4])), np.arange(STATES)
    pair = learned.model.option, learned.model.state
    tries = np.bincount(block.state[block.suffix] * 5 + block.option[block.suffix])
    error = 5 / np.sqrt(tries[tries > 0])  # five standard errors, for a spread of 1
    for found, expected, spread in (
        (learned.duration, true["duration"], 2),
        (learned.reward, true["reward"], 50),
        (learned.model.reward, true["discounted_reward"], 50 * discount),
        (learned.model.future(values), true["future"] @ values, 2 * discount),
    ):
        np.testing.assert_array_less(np.abs(found - expected[pair]), spread * error)


def test_suffixes_past_the_cap_by_hand():
    """A corridor whose step from s pays s + 1, with an end at 5 and a cap of 3."""
    P = [[[(1.0, min(s + 1, 5), s + 1.0, s >= 4)]] for s in range(6)]
    definition = {"options": {"on": Follow(0, 0.0)}, "intents": {"out": 5}, "max_steps": 3}
    domain = domain_of_table(Dynamics.from_table(P, 6, 1), np.eye(6)[0], discount=0.5, **definition)
    block = Executor(domain, np.arange(1)).execute_with_suffixes(np.zeros(1), np.zeros(1), 0)
    assert np.column_stack(block).tolist() == [
        [3, 0, 2, 4 + 5, 4 + 5 / 2, 5, True, False],
        [0, 0, 3, 1 + 2 + 3, 1 + 2 / 2 + 3 / 4, 3, False, False],
        [1, 0, 3, 2 + 3 + 4, 2 + 3 / 2 + 4 / 4, 4, False, True],
        [2, 0, 3, 3 + 4 + 5, 3 + 4 / 2 + 5 / 4, 5, True, True],
    ]


@pytest.mark.parametrize("discount", [0.001, 0.1, 0.99, 0.999999, 1 - 1e-12])
def test_a_subgoal_takes_the_shortest_way_at_any_discount(discount):
    far = 150
    moves = [[max(s - 1, 0), s, min(s + 1, far)] for s in range(far + 1)]
    P = [[[(1.0, s, 0.0, s == far)] for s in row] for row in moves]
    definition = {"options": {"go": Subgoal(far)}, "intents": {"there": far}, "max_steps": 999}
    dynamics, starts = Dynamics.from_table(P, far + 1, 3), np.eye(far + 1)[0]
    domain = domain_of_table(dynamics, starts, discount=discount, success=far, **definition)
    assert measure_policy(domain, np.zeros(far + 1, int))[:3] == (1, 0, far)


@pytest.mark.parametrize(("discount", "pay"), [(0.1, 1), (0.99, 1e-6), (0.999999, 1)])
def test_planning_finds_a_distant_reward_however_little_it_is_worth(discount, pay):
    P = [
        [[(1.0, s, 0.0, False)], [(1.0, min(s + 1, 20), pay * (s == 19), s >= 19)]]
        for s in range(21)
    ]
    definition = {"options": {}, "intents": {"there": 20}, "primitives": True, "success": 20}
    domain = domain_of_table(
        Dynamics.from_table(P, 21, 2), np.eye(21)[0], discount=discount, **definition
    )
    plan = value_iteration(exact_model(domain).partial())
    assert measure_policy(domain, plan.policy).episode_length == 20
