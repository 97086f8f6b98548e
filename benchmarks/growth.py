"""Time and memory of a run with discovery, when one thing at a time is ten times as large."""

import tempfile
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces
from measuring import TAPM, show, watch

from tapm.agents import load_model
from tapm.envs import Simulator, from_simulator

USUAL = {"steps": 10_000, "numbers": 100, "dimensions": 2, "stalls": 3}
PLACES = 40


class Market(gymnasium.Env):
    """A walker goes round a ring, and picks up a thing at each stall where it stops.

    It steers by the first dimension of its action. It sees the things, and `numbers` floats that
    wave with its place.
    """

    def __init__(self, numbers: int, dimensions: int, stalls: int) -> None:
        self.waves = np.random.default_rng(0).normal(0, 0.2, numbers)
        self.stalls = np.linspace(1, PLACES - 1, stalls).astype(int)
        self.action_space = spaces.Box(-1, 1, (dimensions,))
        things = spaces.Box(0, 1, (stalls,), np.uint8)
        self.observation_space = spaces.Dict(view=spaces.Box(-1, 1, (numbers,)), things=things)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        self.at, self.things = self.np_random.uniform(0, PLACES), np.zeros_like(self.stalls)
        return self.observe(), {}

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        self.at = (self.at + 2 * float(action[0])) % PLACES
        new = (self.stalls == int(self.at)) & (self.things == 0)
        self.things |= new
        return self.observe(), float(new[0]), False, False, {}

    def observe(self) -> dict:
        view = np.sin(self.at * 2 * np.pi / PLACES + 10 * self.waves, dtype=np.float32)
        return {"view": view, "things": self.things.astype(np.uint8)}


def market(numbers: int, dimensions: int, stalls: int) -> Simulator:
    return from_simulator(lambda: Market(numbers, dimensions, stalls), max_steps=100)


def measure(out: Path, steps: int, **world: int) -> tuple[float, float, int]:
    """Seconds, bytes, and the intents found."""
    flags = [f"--env={Path(__file__).absolute()}:market", f"--steps={steps}", "--no-report"]
    flags += [f"--eval-every={USUAL['steps']}", "--eval-episodes=2", "--out", out]
    flags += [f"--{kind}-slots={world['stalls'] + 1}" for kind in ("intent", "feature")]
    usage = watch([*TAPM, *flags, "--env-args", *(f"{k}={x}" for k, x in world.items())])
    return usage.seconds, usage.peak_rss, len(load_model(out).intents)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sizes = {"usual": USUAL} | {f"{k} × 10": USUAL | {k: 10 * x} for k, x in USUAL.items()}
        found = {k: measure(Path(scratch, str(n)), **x) for n, (k, x) in enumerate(sizes.items())}
    seconds, peak, _ = found["usual"]
    rows = [
        (name, f"{x:.0f} ({x / seconds:.1f}×)", f"{y / 1e9:.2f} ({y / peak:.1f}×)", intents)
        for name, (x, y, intents) in found.items()
    ]
    show(["Size", "Seconds", "Peak GB", "Intents found"], rows)
