"""Stored policies, values and forecasts on drawn worlds, against their exact solutions."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import show

from tapm.programs import Config, session
from tapm.programs.machine import tune
from tapm.programs.settings.defaults import resolve

SUPPORT = Path(__file__).absolute().parent.parent / "tests" / "support"
LEARNERS = {
    "rules": {},
    "tabular": {"model": "tabular"},  # counts alone
    "q-learning": {"planner": "q-learning"},
}
BOUND = 0.05  # of what acting at random loses


def judged(seed: int, settings: dict) -> tuple[float, ...]:
    """The policy's loss; where there is a model, the errors of its value and its forecasts; and
    whether the run has said that its world has changed, and has any other finding."""
    import oracle

    world = {"env": f"{SUPPORT}/oracle.py:world", "env_args": {"seed": seed}, "seed": seed}
    config = Config(**world, **settings, eval_every=settings["steps"])
    with tempfile.TemporaryDirectory() as scratch:
        run, rules = session.create(resolve(config), f"{scratch}/run"), oracle.drawn(seed)
        ended = session.execute(run, report=False)
        assert ended["status"] == "completed", ended
        errors = (np.nan, np.nan) if "planner" in settings else oracle.errors(rules, run.path)
        alarms = [x.startswith("the world has changed") for x in ended["notes"]]
        print(*ended["notes"], sep="\n", file=sys.stderr)
        return oracle.loss(rules, run.path), *errors, any(alarms), not all(alarms)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learners", nargs="*", default=list(LEARNERS), help=", ".join(LEARNERS))
    parser.add_argument("--first", type=int, default=100, help="seed; tune on those from 1000")
    parser.add_argument("--worlds", type=int, default=100)
    parser.add_argument("--steps", type=int, default=30_000)
    parser.add_argument("--affordances", default="learned")
    parser.add_argument("--runtime", default="inline")
    given, rows = parser.parse_args(), []
    sys.path.insert(0, str(SUPPORT))
    tune()
    for name in given.learners:
        common = {x: getattr(given, x) for x in ("steps", "affordances", "runtime")}
        results = []
        for seed in range(given.first, given.first + given.worlds):
            results.append(judged(seed, common | LEARNERS[name]))
            print(name, seed, *(f"{x:.3f}" for x in results[-1]), file=sys.stderr, flush=True)
        loss, value, forecast, alarms, findings = np.abs(results).T
        within = [np.sum(x < 4) if np.isfinite(x).any() else "" for x in (value, forecast)]
        counts = int(alarms.sum()), int(findings[loss < BOUND].sum())
        rows.append(
            [
                name,
                np.sum(loss < BOUND),
                f"{loss.mean():.2%}",
                f"{loss.max():.1%}",
                *within,
                *counts,
            ]
        )
    titles = ["Loss under 5%", "Mean loss", "Worst", "Value within 4 SE", "Forecasts within 4 SE"]
    titles += ["False alarms", "Solved, with a finding"]
    show([f"Of {given.worlds} worlds", *titles], rows)
