"""Each stage of the `paper` preset, and the whole run, as a ratio to a baseline in the same run."""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from measuring import TAPM, gymnasium_rate, seconds, show, use_one_core, watch

use_one_core()

import jax  # noqa: E402
import numpy as np  # noqa: E402
import optax  # noqa: E402

from tapm.models.networks.linear import LinearModel  # noqa: E402
from tapm.models.planning.iteration import value_iteration  # noqa: E402
from tapm.programs import builder, make_config  # noqa: E402
from tapm.programs.settings.validation import domain_of, resolve  # noqa: E402

SETTINGS = {"preset": "paper", "steps": "1000M", "eval_every": "1000M", "block_size": 10_000}
CONFIG = resolve(make_config(SETTINGS))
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


def bare_adam_rate(weights: Any, updates: int = 300) -> float:
    """Optax's Adam in one compiled loop, with a gradient that costs nothing."""
    adam = optax.adam(CONFIG.learning_rate)

    @jax.jit
    def train(params: Any, gradient: Any) -> Any:
        def update(_: int, carry: Any) -> Any:
            step, state = adam.update(gradient, carry[1])
            return optax.apply_updates(carry[0], step), state

        return jax.lax.fori_loop(0, updates, update, (params, adam.init(params)))

    gradient = jax.tree.map(np.ones_like, weights)
    return updates / seconds(lambda: jax.block_until_ready(train(weights, gradient)), 15)


def learning(affordances: str, label: str) -> Row:
    learner = builder.make_learner(resolve(make_config(SETTINGS, {"affordances": affordances})))
    block = builder.make_actor(CONFIG, 0).collect()
    list(learner.start())
    rate = block.size / CONFIG.batch_size / seconds(lambda: list(learner.learn(block, True)), 40)
    saved = learner.save().items()
    adam = bare_adam_rate({name: array for name, array in saved if "/weights/" in name})
    baseline = f"bare Adam on the same weights, {adam:,.0f} updates/s"
    return label, f"{rate:,.0f} updates/s", baseline, f"{rate / adam:.0%}"


def planning(sweeps: int = 30) -> Row:
    domain = domain_of(CONFIG)
    model = LinearModel(domain.task, builder._training(CONFIG))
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

    plain = measure("stock", "empty", stock=True)
    baseline = f"stock lp.launch with nothing cached, {plain:.1f} s"
    times = {name: measure(name, "cache") for name in ("first run", "later runs")}
    return [
        (f"Time to the first update, {name}", f"{time:.1f} s", baseline, f"{time / plain:.0%}")
        for name, time in times.items()
    ]


def whole_run(scratch: Path, gymnasium: float) -> tuple[Row, list[tuple[str, str, str]]]:
    out = scratch / "paper"
    usage = watch([*TAPM, "--preset=paper", "--runtime=launchpad", "--out", out])
    names = {node["pid"]: node["name"] for node in json.loads((out / "nodes.json").read_text())}
    names[next(iter(usage.cpu))] = "launcher: checks, progress and report"
    cpu: Counter[str] = Counter()
    for pid, time in usage.cpu.items():
        cpu[names.get(pid, "supervisor: imports and option solving")] += time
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
