"""Runs with no code on drawn worlds, against the worlds' exact solutions."""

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
BOUND = 0.05  # of what acting at random loses


def judged(world: int, settings: dict) -> float:
    """The loss of the run's final policy."""
    import control_oracle

    env = {"env": "gym:control_oracle:Drawn-v0", "env_args": {"world": world}}
    with tempfile.TemporaryDirectory() as scratch:
        run = session.create(resolve(Config(**env, **settings, seed=world)), f"{scratch}/run")
        assert (ended := session.execute(run, report=False))["status"] == "completed", ended
        loss, drawn = control_oracle.loss(world, run.path), control_oracle.Drawn(world)
    print(world, drawn.kind, drawn.ending, f"{loss:.3f}", file=sys.stderr, flush=True)
    return loss


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=100, help="seed; tune on those from 1000")
    parser.add_argument("--worlds", type=int, default=50)
    parser.add_argument("--steps", type=int, default=15_000)
    parser.add_argument("--runtime")
    given = parser.parse_args()
    sys.path.insert(0, str(SUPPORT))
    tune()
    settings = {"steps": given.steps, "runtime": given.runtime, "eval_every": given.steps // 5}
    losses = np.array([judged(given.first + n, settings) for n in range(given.worlds)])
    figures = np.sum(losses < BOUND), f"{np.median(losses):.2%}", f"{losses.max():.1%}"
    show(["Worlds", "Loss under 5%", "Median loss", "Worst"], [[given.worlds, *figures]])
