"""Time and memory against the side N of the map, with and without affordances.

Each case has a process of its own, tries each pair about once, and then plans.
Usage: scale.py [FIGURE.png]
"""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import psutil
from measuring import show, use_one_core

SIDES = {"everything": (5, 7, 10, 14, 20), "pickup-drop-goal": (5, 7, 10, 14, 20, 35, 50)}
STAGES = ("Solving options", "Collecting", "Modelling", "Planning")
BLOCKS = 4


def measure(side: int, name: str) -> list[float]:
    """The set's size, seconds for each of `STAGES`, and megabytes above a process at rest."""
    import jax
    import numpy as np

    from tapm.envs import make_domain
    from tapm.envs.tables.execution import Executor
    from tapm.models import Training, value_iteration
    from tapm.models.counts.tabular import TabularModel
    from tapm.models.truth.named_sets import named_set

    jax.jit(lambda x: x + 1)(0)  # loads the compiler
    resting, spent = psutil.Process().memory_info().rss, dict.fromkeys(STAGES, 0.0)

    def timed(stage: str, work: Callable[..., Any], *arguments: Any) -> Any:
        start, result = time.perf_counter(), work(*arguments)
        spent[stage] += time.perf_counter() - start
        return result

    domain = make_domain(f"taxi-{side}")
    affordances, model = named_set(name, domain, 0), TabularModel(domain.task, Training(0, 0, 0))
    executor = timed("Solving options", Executor, domain, affordances.options)
    order = np.random.default_rng(0).permutation(affordances.size).reshape(BLOCKS, -1)
    state, option = (column[order] for column in affordances.pairs)
    executor.execute(state[0], option[0], 0)  # compiles
    for pairs in zip(state, option, strict=True):
        block = timed("Collecting", executor.execute, *pairs, 0)
        timed("Modelling", model.update, block, np.ones(block.size, bool))
    timed("Planning", lambda: value_iteration(model.predict(affordances).model))
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return [affordances.size, *spent.values(), (peak - resting) / 1e6]


def draw(results: dict[str, list[list[float]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(13, 3), layout="constrained")
    for column, axes in enumerate(figure.subplots(1, len(STAGES) + 1), start=1):
        for name, rows in results.items():
            axes.loglog(SIDES[name], [row[column] for row in rows], "o-", label=name)
        title = [*(f"{stage} (s)" for stage in STAGES), "Peak memory (MB)"][column - 1]
        axes.set(title=title, xlabel="N")
        axes.set_xticks([5, 10, 20, 50], ["5", "10", "20", "50"])
        axes.set_xticks([], minor=True)
        axes.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)
    print(f"Figure: {path}")


def in_new_process(side: int, name: str) -> list[float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, side, name).result()


if __name__ == "__main__":
    use_one_core()
    results = {name: [in_new_process(side, name) for side in SIDES[name]] for name in SIDES}
    table = [
        [name, side, f"{size:,}", *(f"{x:.3f}" for x in times), f"{memory:,.0f}"]
        for name, rows in results.items()
        for side, (size, *times, memory) in zip(SIDES[name], rows, strict=True)
    ]
    show(["Set", "N", "Pairs", *STAGES, "MB"], table)
    draw(results, Path(sys.argv[1] if sys.argv[1:] else "runs/scale.png"))
