"""The bounds of Section 4 on random small MDPs, and the cases that show what each needs."""

from math import log

import numpy as np
import pytest
from small_domains import domain_from, marginal, random_options, random_table, trajectories

from tapm.analysis import theory
from tapm.analysis.theory.losses import NEGATIVE_REWARDS, PRUNED_OPTIMUM

# One state. Action 1 pays 1 and action 0 pays nothing.
COIN = [[[(1.0, 0, 0.0, False)], [(1.0, 0, 1.0, False)]]]
SIGNED = [[[(1.0, 0, -1.0, False)], [(1.0, 0, 1.0, False)]]]  # action 0 costs 1


def random_intents(seed):
    """For each kind, intents that other random options would satisfy; then those of the options."""
    rng = np.random.default_rng(seed)
    states = int(rng.integers(2, 6))
    table = random_table(rng, states, 2)
    options, others = random_options(rng, states, 2), random_options(rng, states, 2)
    domain = domain_from(table, options, discount=rng.choice([0.1, 0.3, 0.6, 0.9]))
    for make, key in (
        (theory.final_state_intents, lambda path: path[-1]),
        (theory.timed_intents, lambda path: (path[-1], len(path) // 2)),
        (theory.trajectory_intents, lambda path: path),
    ):
        yield tuple(
            make(domain, lambda s, o, x=x, key=key: marginal(trajectories(table, x[o], s, 3), key))
            for x in (others, options)
        )


@pytest.mark.parametrize("worlds", [10, pytest.param(40, marks=pytest.mark.slow)])
def test_losses_are_within_every_bound_whose_assumptions_hold_and_zero_at_zeta_zero(worlds):
    checks = []
    for seed in range(worlds):
        for wrong, right in random_intents(seed):
            exact = theory.Losses(right)
            assert exact.constants.zeta_p == 0
            assert all(
                check.measured_loss < 1e-12 for check in exact.lemma_1() + exact.value_loss()
            )
            checks += exact.planning_loss(3, seed=seed) + exact.planning_loss(10**4, seed=seed)
            for intents in (wrong, wrong.scaled(0.1), wrong.scaled(0.001)):
                for affordances in (None, intents.affordances(np.quantile(intents.zeta, 0.8))):
                    losses = theory.Losses(intents, affordances)
                    checks += losses.lemma_1() + losses.value_loss()
                    checks += losses.planning_loss(10**4, seed=seed)
    valid = [check for check in checks if not check.failed_assumptions]
    assert [str(check) for check in valid if not check.holds] == []
    for tested in (lambda check: not check.vacuous, lambda check: check.measured_loss > 0):
        assert len({check.theorem for check in valid if tested(check)}) == 6


def test_formulas_by_hand():
    c = theory.Constants(
        zeta_p=0.05,  # an L1 distance of 0.1
        max_return=3,
        max_reward=2,
        gamma=0.8,
        gamma_o=0.6,
        gamma_i=0.5,
        states=10,
        pairs=20,
        log_policies=9 - log(400),  # so that the root is √(9 / 2n) = 0.3 at n = 50 and δ = 0.1
    )
    assert theory.theorem_1(c) == pytest.approx(0.6 + 20 * 4)
    assert theory.theorem_2(c, 50, 0.1) == pytest.approx(3 + 20 * (8 + 0.3))
    assert theory.table_1(c) == pytest.approx(8)
    assert theory.table_2(c, 50, 0.1) == pytest.approx(100 * (0.16 + 0.3))


def test_estimates_have_the_mean_and_variance_of_real_samples():
    table = [[[(0.3, 0, 0.0, False), (0.5, 1, 0.0, False), (0.2, 1, 0.0, True)]]] * 2
    truth, rng = theory.domain_intents(domain_from(table)).truth, np.random.default_rng(0)
    models = [truth.estimate(np.array([1]), 10, rng) for _ in range(500)]
    counts = np.array([m.discounted_transition.toarray() for m in models]) * 10 / 0.9
    assert counts.mean(axis=0) == pytest.approx(np.array([[0, 0], [3, 5]]), abs=0.25)
    assert counts.var(axis=0)[1] == pytest.approx([2.1, 2.5], rel=0.2)


def misleading(table):
    """Intents flatter the poor option by ζ = 0.26 and slight the good one by as much."""
    options = {"poor": ([[0.75, 0.25]], [1]), "good": ([[0.25, 0.75]], [1])}
    paying = {"poor": 0.51, "good": 0.49}
    intents = theory.trajectory_intents(
        domain_from(table, options, discount=0.1),
        lambda _, name: {(0, 1, 0): paying[name], (0, 0, 0): 1 - paying[name]},
    )
    assert intents.zeta.ravel() == pytest.approx([0.26, 0.26])
    return theory.Losses(intents)


def test_theorem_1_holds_with_the_l1_norm_and_would_not_with_half_of_it():
    (check,) = misleading(COIN).value_loss()
    assert check.measured_loss == pytest.approx(0.5 / 0.9)
    assert check.bound == pytest.approx(0.52 / 0.9 + 2 * 0.75 * 0.52 / 9 / 0.81)  # 0.685
    assert check.holds and not check.failed_assumptions
    assert check.measured_loss > check.bound / 2


def test_theorem_1_needs_rewards_of_one_sign():
    (check,) = misleading(SIGNED).value_loss()
    assert check.measured_loss == pytest.approx(1 / 0.9)
    assert check.bound == pytest.approx(0.52 / 0.9 + 2 * 0.5 * 0.52 / 9 / 0.81)
    assert (check.verdict, check.failed_assumptions) == ("exceeded", (NEGATIVE_REWARDS,))


def test_lemma_1_is_tight_with_rewards_of_both_signs():
    domain = domain_from(SIGNED, {"toss": ([[0.5, 0.5]], [1])})
    _, reward = theory.Losses(theory.trajectory_intents(domain, lambda s, o: (0, 1, 0))).lemma_1()
    assert (reward.measured_loss, reward.bound) == (1, 1)
    assert (reward.verdict, reward.failed_assumptions) == ("holds", ())


def test_a_set_without_the_best_option_bears_on_theorem_2_alone():
    """The option that pays misses its intent by 0.0001, and the threshold is 0."""
    options = {"idle": ([[1, 0]], [1]), "paying": ([[0, 1]], [1])}
    meant = {"idle": (0, 0, 0), "paying": {(0, 1, 0): 0.9999, (0, 0, 0): 0.0001}}
    intents = theory.trajectory_intents(domain_from(COIN, options), lambda _, name: meant[name])
    losses = theory.Losses(intents, intents.affordances(0))
    assert losses.pruning_loss == pytest.approx(10)
    (first,), (second,) = losses.value_loss(), losses.planning_loss(10**9)
    assert first.holds and first.bound == pytest.approx(10) and not first.failed_assumptions
    assert (second.verdict, second.failed_assumptions) == ("exceeded", (PRUNED_OPTIMUM,))
    over_all_pairs = theory.Losses(intents).constants  # as the paper takes its maxima
    assert theory.theorem_2(over_all_pairs, 10**9, 0.05) == pytest.approx(0.74, abs=0.005)
