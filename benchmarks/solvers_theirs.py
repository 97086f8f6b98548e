"""Solves a problem of `solvers.py` with mdpax and pymdptoolbox, and overwrites it with the results.

Both know only MDPs with one γ. So an option reaches its final state with probability γ^(T−1), and
else an extra state that is worth nothing. Only solving is timed: not set-up, checks or compilation.
"""

import os
import sys
import time
from collections.abc import Callable
from typing import Any

os.environ |= {"JAX_PLATFORMS": "cpu", "JAX_ENABLE_X64": "1", "XLA_FLAGS": ""}
os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"

import jax.numpy as jnp
import mdptoolbox.mdp
import mdptoolbox.util
import numpy as np
from mdpax.core.problem import Problem
from mdpax.solvers.value_iteration import ValueIteration
from scipy.sparse import csr_matrix

given = dict(np.load(sys.argv[1]))
gamma, (states, options) = float(given["discount"]), given["reward"].shape
epsilon = float(given["tolerance"]) * gamma / (1 - gamma)  # both stop below ε (1 − γ) / γ
reward, final, chance = (
    np.pad(table, ((0, 1), (0, 0))) for table in (given["reward"], given["final"], given["weight"])
)
chance = chance / gamma


class Options(Problem):
    """Event 0 is reaching the final state, and event 1 the extra state."""

    name = "options"

    def _construct_state_space(self) -> Any:
        return jnp.arange(states + 1)

    def _construct_action_space(self) -> Any:
        return jnp.arange(options)

    def _construct_random_event_space(self) -> Any:
        return jnp.arange(2)

    def state_to_index(self, state: Any) -> Any:
        return state[0]

    def random_event_probability(self, state: Any, action: Any, event: Any) -> Any:
        reaches = jnp.asarray(chance)[state[0], action[0]]
        return jnp.where(event[0] == 0, reaches, 1 - reaches)

    def transition(self, state: Any, action: Any, event: Any) -> Any:
        pair = state[0], action[0]
        arrival = jnp.where(event == 0, jnp.asarray(final)[pair], states)
        return arrival, jnp.asarray(reward)[pair]


def with_mdpax() -> Callable[[], Any]:
    solver = ValueIteration(
        Options(), gamma=gamma, epsilon=epsilon, convergence_test="max_diff", verbose=0
    )
    zeros = solver.values

    def solve() -> Any:
        solver.values, solver.iteration = zeros, 0
        return np.asarray(solver.solve(max_iterations=100_000).values)

    return solve


def with_pymdptoolbox() -> Callable[[], Any]:
    # Its checks and its bound on iterations take time in proportion to states² × options.
    mdptoolbox.util.check = mdptoolbox.mdp.ValueIteration._boundIter = lambda *_: None
    rows = np.tile(np.arange(states + 1), 2)
    transitions = [
        csr_matrix((np.r_[p, 1 - p], (rows, np.r_[arrival, np.full(states + 1, states)])))
        for p, arrival in zip(chance.T, final.T, strict=True)
    ]
    for matrix in transitions:
        matrix.eliminate_zeros()
    solver = mdptoolbox.mdp.ValueIteration(transitions, reward, gamma, epsilon, max_iter=100_000)

    def solve() -> Any:
        solver.V, solver.iter = np.zeros(states + 1), 0
        solver.run()
        return np.array(solver.V)

    return solve


results = {}
for name, solve in (("mdpax", with_mdpax()), ("pymdptoolbox", with_pymdptoolbox())):
    results[f"{name}_values"], times = solve()[:states], []
    for _ in range(3):
        start = time.perf_counter()
        solve()
        times.append(time.perf_counter() - start)
    results[f"{name}_seconds"] = np.median(times)
np.savez(sys.argv[1], **results)
