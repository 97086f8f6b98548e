"""Definitions 1 and 2, against trajectories enumerated one by one and values worked by hand."""

import numpy as np
import pytest
from small_domains import domain_from, marginal, random_options, random_table, trajectories

from tapm.analysis import theory
from tapm.analysis.theory.study import backup_losses
from tapm.envs import UsageError, make_domain
from tapm.models.truth.named_sets import named_set

KINDS = [
    (theory.final_state_intents, lambda path: path[-1]),
    (theory.timed_intents, lambda path: (path[-1], len(path) // 2)),
    (theory.trajectory_intents, lambda path: path),
]
# From state 0: pay 1 and then, on a coin, arrive in 2 or pass through 1 and pay 2 more.
FORK = [
    [[(0.5, 1, 1.0, False), (0.5, 2, 1.0, False)]],
    [[(1.0, 3, 2.0, False)]],
    [[(1.0, 2, 0.0, False)]],
    [[(1.0, 3, 1.0, False)]],
]


def fork():
    return domain_from(FORK, {"go": ([[1]] * 4, [0, 0, 1, 1])}, discount=0.5)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("make", "key"), KINDS)
def test_zeta_is_the_total_variation_and_an_option_as_intent_induces_its_model(make, key, seed):
    rng = np.random.default_rng(seed)
    table, options, others = random_table(rng, 4, 2), *(random_options(rng, 4, 2) for _ in "ab")
    domain = domain_from(table, options)

    def doing(behaviour):
        return lambda state, name: marginal(trajectories(table, behaviour[name], state, 3), key)

    intents = make(domain, doing(others))
    for (state, index), zeta in np.ndenumerate(intents.zeta):
        p, q = (doing(behaviour)(state, f"o{index}") for behaviour in (options, others))
        assert zeta == pytest.approx(sum(abs(p.get(x, 0) - q.get(x, 0)) for x in p | q) / 2)

    # Only a trajectory says everything about another option.
    source = others if make is theory.trajectory_intents else options
    induced = make(domain, doing(source)).smdp
    expected = theory.domain_intents(domain_from(table, source)).truth.model
    assert abs(induced.discounted_transition - expected.discounted_transition).max() < 1e-12
    np.testing.assert_allclose(induced.discounted_reward, expected.discounted_reward)
    np.testing.assert_allclose(induced.discount, expected.discount)


@pytest.mark.parametrize(
    ("make", "outcome", "zeta", "transition", "reward"),
    [
        (theory.final_state_intents, 3, 0.5, [0, 0, 0, 0.375], 1.5),
        (theory.final_state_intents, {2: 0.75, 3: 0.25}, 0.25, [0, 0, 0.3125, 0.0625], 1.5),
        (theory.timed_intents, (3, 2), 0.5, [0, 0, 0, 0.25], 1.5),
        (theory.timed_intents, (3, 1), 1, [0, 0, 0, 0.5], 1.5),
        (theory.trajectory_intents, [0, 0, 1, 0, 3], 0.5, [0, 0, 0, 0.25], 2),
        (theory.trajectory_intents, (0, 0, 1), 1, [0, 0.5, 0, 0], 1),
        (theory.trajectory_intents, (0, 0, 3), 1, [0, 0, 0, 0.5], 1),
    ],
)
def test_induced_smdp_by_hand(make, outcome, zeta, transition, reward):
    intents = make(fork(), lambda state, _: None if state else outcome)
    assert intents.zeta[:, 0].tolist() == [zeta, 1, 1, 1]
    assert intents.smdp.discounted_transition.toarray()[0] == pytest.approx(transition)
    assert intents.smdp.discounted_reward[:, 0] == pytest.approx([reward, 2, 0, 1])
    assert intents.largest_return[:, 0] == pytest.approx([2, 2, 0, 1])


def test_scaling_mixes_an_intent_with_the_truth():
    scaled = theory.final_state_intents(fork(), lambda s, _: None if s else 2).scaled(0.5)
    mixed = theory.final_state_intents(fork(), lambda s, _: None if s else {2: 0.75, 3: 0.25})
    assert scaled.zeta[0] == mixed.zeta[0] == scaled.probability_error[0]
    assert abs(scaled.smdp.discounted_transition - mixed.smdp.discounted_transition).max() < 1e-12


def test_an_intent_to_reach_the_goal_ends_the_episode():
    domain = make_domain("four-rooms", options="primitives")
    intents = theory.final_state_intents(domain, lambda s, _: domain.success.argmax())
    assert intents.smdp.discounted_transition.count_nonzero() == 0


def test_the_domains_intents_afford_the_set_that_a_run_calls_zeta():
    domain = make_domain("four-rooms")
    for zeta in (0.2, 0.5, 1):
        ours = theory.domain_intents(domain).affordances(zeta)
        np.testing.assert_array_equal(ours.pairs, named_set(f"zeta:{zeta}", domain, 0).pairs)


def test_the_papers_backup_by_hand():
    """V*(0) = 1.5 + ½·¼·V(3) = 1.75. With γ^L, the discount on V(3) = 2 is ½·0.5^1.5."""
    summed, discounted = backup_losses(theory.domain_intents(fork()).truth, 0.5)
    assert discounted["value_error"] == pytest.approx(1.5 + 0.5**1.5 - 1.75)
    assert summed["value_error"] == pytest.approx(2 + 0.5**1.5 - 1.75)


@pytest.mark.parametrize(
    ("make", "outcome", "message"),
    [
        (theory.final_state_intents, {1: 0.5}, "sum to one"),
        (theory.final_state_intents, {1: 1.5, 2: -0.5}, "sum to one"),
        (theory.final_state_intents, {}, "have an outcome"),
        (theory.final_state_intents, 4, "from 0 to 3"),
        (theory.final_state_intents, (1, 1), "from 0 to 3"),
        (theory.final_state_intents, 1.5, "whole numbers"),
        (theory.timed_intents, (1, 0), "duration from 1 to 3"),
        (theory.trajectory_intents, (2, 0), "of 1 to 3 steps"),
        (theory.trajectory_intents, (1, 0, 3), "start in that state"),
        (theory.trajectory_intents, (2, 1, 2), "actions 0 to 0"),
    ],
)
def test_a_malformed_intent_is_refused_with_its_pair(make, outcome, message):
    with pytest.raises(UsageError, match=f"'go' in state 2 must .*{message}"):
        make(fork(), lambda state, _: outcome if state == 2 else None)
