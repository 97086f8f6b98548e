"""Our planner beside mdpax and pymdptoolbox: the same problems, tolerance and core.

The two get an environment of their own, in `.tools/solvers`.
"""

import subprocess
import tempfile
from pathlib import Path

from measuring import python_with, seconds, show, use_one_core

use_one_core()

import numpy as np  # noqa: E402
from scipy.sparse import csr_matrix  # noqa: E402

from tapm.envs import Domain, make_domain  # noqa: E402
from tapm.envs.tables.execution import Executor  # noqa: E402
from tapm.models import PartialModel, value_iteration  # noqa: E402
from tapm.models.truth.named_sets import named_set  # noqa: E402

TOLERANCE = 1e-4
OTHERS = {"mdpax": "0.2.2", "pymdptoolbox": "4.0b3"}

Tables = dict[str, np.ndarray]  # [S, K] each: reward, final state, and γ^T or 0 at an episode's end


def problem(domain: Domain, name: str) -> Tables:
    """Taxi is deterministic, so one execution of each pair is its exact model."""
    if name == "primitive actions":
        step = domain.dynamics
        reward, final, duration, ended = step.reward, step.next_state, 1, step.terminal
    else:
        affordances = named_set(name, domain, 0)
        block = Executor(domain, affordances.options).execute(*affordances.pairs, seed=0)
        reward, final = block.discounted_reward.astype(float), block.next_state
        duration, ended = block.duration.astype(float), block.terminal
    tables = {"reward": reward, "final": final, "weight": domain.discount**duration * ~ended}
    return {key: table.reshape(domain.num_states, -1) for key, table in tables.items()}


def partial_model(reward: np.ndarray, final: np.ndarray, weight: np.ndarray) -> PartialModel:
    state, option = np.indices(reward.shape, np.int32).reshape(2, -1)
    matrix = csr_matrix((weight.ravel(), final.ravel(), np.arange(reward.size + 1)))
    matrix.resize(reward.size, len(reward))
    return PartialModel(len(reward), state, option, reward.ravel(), matrix.dot, matrix=matrix)


def compare(domain: Domain, name: str, python: Path, file: Path) -> list[str]:
    tables = problem(domain, name)
    model = partial_model(**tables)
    ours = seconds(lambda: value_iteration(model, TOLERANCE))
    values = value_iteration(model, TOLERANCE).values
    np.savez(file, **tables, discount=domain.discount, tolerance=TOLERANCE)
    subprocess.check_call([python, Path(__file__).with_name("solvers_theirs.py"), file])
    with np.load(file) as theirs:
        times = [theirs[f"{other}_seconds"] for other in OTHERS]
        gap = max(np.abs(theirs[f"{other}_values"] - values).max() for other in OTHERS)
    others = [f"{time * 1e3:,.1f} ({time / ours:.1f}×)" for time in times]
    return [
        f"{domain.name}, {name}",
        f"{len(model.state):,}",
        f"{ours * 1e3:,.2f}",
        *others,
        f"{gap:.0e}",
    ]


if __name__ == "__main__":
    python = python_with("solvers", [f"{x}=={version}" for x, version in OTHERS.items()])
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            compare(domain, name, python, Path(scratch, "problem.npz"))
            for domain in map(make_domain, ("taxi", "taxi-20"))
            for name in ("primitive actions", "pickup-drop-goal", "everything")
        ]
    show(["Milliseconds to solve", "Pairs", "tapm", *OTHERS, "Largest gap in V"], rows)
