"""Each stage of the `paper` preset, and the whole run, as a ratio to a baseline in the same run."""

import json
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from measuring import TAPM, gymnasium_rate, seconds, show, use_one_core, watch

use_one_core()

import numpy as np  # noqa: E402

from tapm.models.networks.built_in import LinearModel  # noqa: E402
from tapm.models.planning.iteration import value_iteration  # noqa: E402
from tapm.programs import builder, make_config  # noqa: E402
from tapm.programs.settings.defaults import resolve  # noqa: E402
from tapm.programs.settings.domains import domain_of  # noqa: E402

SETTINGS = {"preset": "paper", "steps": "1000M", "eval_every": "1000M", "block_size": 10_000}
CONFIG = resolve(make_config(SETTINGS))
PLAIN = {
    part: f"{Path(__file__).with_name('plain.py')}:Plain{part.title()}"
    for part in ("model", "classifier")
}
STOCK_LAUNCH = """
import json, sys
from tapm.programs import make_config, make_program
program = make_program(make_config(json.loads(sys.argv[1])))
import launchpad as lp
lp.launch(program, lp.LaunchType.LOCAL_MULTI_PROCESSING, terminal="current_terminal")
"""

Row = tuple[str, str, str, str]


def collection(gymnasium: float) -> Row:
    actor = builder.make_actor(CONFIG, 0)
    steps = np.mean([actor.collect().steps.sum() for _ in range(20)])
    rate = steps / seconds(actor.collect, 200)
    baseline = f"Gymnasium's step loop, {gymnasium:,.0f} steps/s"
    return "Collection", f"{rate / 1e6:.0f}M steps/s", baseline, f"{rate / gymnasium:,.0f}×"


def learning(affordances: str, label: str) -> Row:
    """The two learners take turns on one block, so that a change in the machine hits both."""
    block, learners = builder.make_actor(CONFIG, 0).collect(), []
    for parts in ({}, PLAIN):
        settings = make_config(SETTINGS, {"affordances": affordances}, parts)
        learners.append(builder.make_learner(resolve(settings)))
        list(learners[-1].start())

    def rate(learner: Any) -> float:
        spent = seconds(lambda: list(learner.learn(block, True)), 8, time.process_time)
        return block.size / CONFIG.training.batch_size / spent

    ours, plain = np.median([[rate(learner) for learner in learners] for _ in range(5)], axis=0)
    baseline = f"the same with optax.adam, {plain:,.0f} updates/s"
    return label, f"{ours:,.0f} updates/s", baseline, f"{ours / plain:.1f}×"


def planning(sweeps: int = 30) -> Row:
    domain = domain_of(CONFIG.source)
    model = LinearModel(domain.task, CONFIG.training)
    partial = model.predict(domain.affordance_sets["pickup-drop-goal"]).model
    ours = seconds(lambda: value_iteration(partial, 0, sweeps), 20) / sweeps
    shape = domain.num_states, domain.num_options
    table = np.random.default_rng(0).random((shape[0] * shape[1], shape[0]))
    reward, values = np.ones(shape), np.ones(shape[0])
    dense = seconds(lambda: (reward + reward * (table @ values).reshape(shape)).max(axis=1), 20)
    baseline = f"dense NumPy over all pairs, {dense * 1e3:.1f} ms"
    return "A sweep with pickup-drop-goal", f"{ours * 1e3:.2f} ms", baseline, f"{dense / ours:.0f}×"


def first_update(scratch: Path) -> list[Row]:
    """From the command to the log's first row after step 0."""

    def measure(name: str, cache: str, stock: bool = False) -> float:
        out, log = scratch / name, scratch / name / "learner.csv"
        settings = SETTINGS | {"steps": 20_000, "eval_every": 10_000, "out": str(out)}
        flags = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]
        stock_launch = [sys.executable, "-c", STOCK_LAUNCH, json.dumps(settings)]
        return watch(
            stock_launch if stock else [*TAPM, *flags],
            lambda: log.exists() and log.read_text().count("\n") > 2,
            JAX_COMPILATION_CACHE_DIR=str(scratch / cache),
        ).seconds

    measure("warm-up", "unused")  # so that the first to be timed does not read the disk for all
    rows = []
    for name in ("nothing cached", "compiled code cached"):
        plain, ours = measure(f"stock, {name}", "stock", stock=True), measure(name, "ours")
        baseline = f"stock lp.launch, {name}, {plain:.1f} s"
        label = f"Time to the first update, {name}"
        rows.append((label, f"{ours:.1f} s", baseline, f"{ours / plain:.0%}"))
    return rows


def whole_run(scratch: Path, gymnasium: float) -> tuple[Row, list[tuple[str, str, str]]]:
    out = scratch / "paper"
    usage = watch([*TAPM, "--preset=paper", "--runtime=launchpad", "--out", out])
    names = {node["pid"]: node["name"] for node in json.loads((out / "nodes.json").read_text())}
    names[next(iter(usage.cpu))] = "launcher: checks, progress and report"
    cpu: Counter[str] = Counter()
    for pid, spent in usage.cpu.items():
        cpu[names.get(pid, "supervisor: imports and option solving")] += spent
    shares = [(name, f"{x:.1f}", f"{x / cpu.total():.0%}") for name, x in cpu.most_common()]
    ours = f"{usage.seconds:.1f} s, {usage.peak_rss / 1e9:.2f} GB"
    ratio = 50e6 / usage.seconds / gymnasium
    return ("The 50M-step run on Launchpad", ours, "Gymnasium's step loop", f"{ratio:.0f}×"), shares


def main() -> None:
    gymnasium = gymnasium_rate()
    rows = [
        collection(gymnasium),
        learning("everything", "Learner, fixed set"),
        learning("learned", "Learner, learned set"),
        planning(),
    ]
    with tempfile.TemporaryDirectory() as scratch:
        rows += first_update(Path(scratch))
        whole, shares = whole_run(Path(scratch), gymnasium)
    show(["Stage", "tapm", "Baseline", "Ratio"], [*rows, whole])
    show(["Process of the 50M-step run", "CPU seconds", "Share"], shares)


if __name__ == "__main__":
    main()
