"""Tables in pymdptoolbox's convention, against a dense solver and values worked by hand."""

import numpy as np
import plain_solver as plain
import pytest
from scipy.sparse import coo_matrix, csr_array

from tapm.envs import Follow, Subgoal, UsageError, from_arrays
from tapm.models import exact_model, measure_policy, value_iteration

FOREST = (
    np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3]),
    np.array([[0.0, 0], [0, 1], [4, 2]]),
)


def solve(domain):
    return value_iteration(exact_model(domain).partial(), 1e-9)


def gambler(goal=10, win=0.4):
    """A stake is at most what is held, and at most what is missing."""
    P, R = np.zeros((2, goal // 2, goal + 1, goal + 1))
    for held in range(1, goal):
        for stake in range(1, min(held, goal - held) + 1):
            P[stake - 1, held, [held + stake, held - stake]] = win, 1 - win
    R[:, :goal, goal] = 1
    return P, R


@pytest.mark.parametrize("sparse", [None, csr_array, coo_matrix])
@pytest.mark.parametrize("shape", [(4,), (4, 4), (4, 4, 4)])
def test_every_form_gives_the_values_of_a_dense_solver(shape, sparse):
    rng = np.random.default_rng(len(shape))
    P = rng.dirichlet([1] * 4, (4, 4)) * (rng.random((4, 4, 4)) < 0.6) + 0.1 * np.eye(4)
    P, R = P / P.sum(axis=2, keepdims=True), rng.normal(size=shape)
    by_action = (P * R).sum(axis=2) if R.ndim == 3 else np.broadcast_to(R.T, (4, 4))
    given = [P.tolist(), R.tolist()]
    if sparse:
        given = [list(map(sparse, P)), [R, sparse(R.reshape(-1, 4)), R][R.ndim - 1]]
        given[1] = list(map(sparse, R)) if R.ndim == 3 else given[1]
    values = solve(from_arrays(*given, 0.9)).values
    np.testing.assert_allclose(values, plain.best_values(by_action, 0.9 * P), atol=1e-7)


def test_the_forest_never_ends():
    domain = from_arrays(*FOREST, discount=0.9, starts=[1.0, 0, 0], max_steps=3)
    plan = solve(domain)
    assert plan.values == pytest.approx([26.244, 29.484, 33.484]) and not plan.policy.any()
    assert measure_policy(domain, plan.policy)[:3] == (None, pytest.approx(4 * 0.9**2), 3)


def test_the_gambler_lacks_stakes_and_needs_no_discount():
    P, R = gambler()
    domain = from_arrays(
        P, R, 1, starts=5, success=10, options={"up": Subgoal(10)}, primitives=True
    )
    plan = solve(domain)
    assert plan.values[[2, 5]] == pytest.approx([0.4**3 * 1.6 / (1 - 0.24**2), 0.4])  # bold play
    assert measure_policy(domain, plan.policy).success_rate == pytest.approx(0.4)
    assert all(action == 5 or P[action, s].any() for s, action in enumerate(plan.policy[1:10], 1))
    assert P[domain.options[5].policy()[1:10], range(1, 10)].any(axis=1).all()
    with pytest.raises(UsageError, match="takes action 1 in state 1, which lacks"):
        from_arrays(P, R, options={"two": Follow(1, 1.0)})


def test_a_reward_of_minus_infinity_takes_an_action_away():
    R = FOREST[1].copy()
    R[2, 0] = -np.inf
    assert solve(from_arrays(FOREST[0], R, 0.9)).policy[2] == 1


@pytest.mark.parametrize(
    ("waiting", "cause"), [(-1, None), (0, "state 0 for ever at no cost"), (1, "again and again")]
)
def test_a_discount_of_1_needs_waiting_to_cost_something(waiting, cause):
    table = [np.eye(2), [[0, 1], [0, 1]]], [[waiting, -5], [0, 0]]
    if cause is None:
        assert solve(from_arrays(*table, discount=1)).values[0] == pytest.approx(-5)
    else:
        with pytest.raises(UsageError, match=cause):
            from_arrays(*table, discount=1)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"transitions": FOREST[0].swapaxes(0, 1)}, r"If they are \[S, A, S\]"),
        ({"transitions": FOREST[0] / 2}, "Action 0 in state 0 has probabilities that sum to 0.5"),
        ({"transitions": -FOREST[0]}, "has the probability -0.1"),
        ({"transitions": "P.npy"}, "a matrix of numbers for each action"),
        ({"transitions": FOREST[0][0]}, r"must be \[A, S, S\]"),
        ({"rewards": FOREST[1].T}, r"must be \[3\], \[3, 2\] or \[2, 3, 3\], not \[2, 3\]"),
        ({"rewards": [0, np.nan, 1]}, "in state 1 has the reward nan"),
        ({"discount": 1}, "no episode ever ends from state 0"),
        ({"success": 2}, "No episode ever ends, so leave it out"),
        ({"starts": [0.5, 0.2, 0.1]}, "probabilities that sum to one"),
    ],
)
def test_bad_arrays_are_named(changes, cause):
    with pytest.raises(UsageError, match=cause):
        from_arrays(**{"transitions": FOREST[0], "rewards": FOREST[1]} | changes)
