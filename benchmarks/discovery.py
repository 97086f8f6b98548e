"""Steps until sparse tasks are solved with nothing given, with default settings.

`targets.py` has the method. Needs the extra `minigrid`. To see what a part is worth, add
`--no-discover`, `--planner q-learning` or `--affordances everything`, or take a task `…-by-hand`.
"""

from functools import cache
from pathlib import Path

import gymnasium
import numpy as np
from targets import TargetEpisode, TargetTask, main, succeeded

from tapm.envs import Simulator, from_simulator

MINIGRID = {
    "DoorKey-8x8": 60_000,
    "Unlock": 100_000,
    "UnlockPickup": 100_000,
    "KeyCorridorS3R3": 500_000,
    "BlockedUnlockPickup": 500_000,
    "ObstructedMaze-1Dlh": 500_000,
    "DoorKey-16x16": 500_000,
    "MultiRoom-N4-S5": 2_000_000,
    "ObstructedMaze-2Dlh": 2_000_000,
}
BY_HAND = "DoorKey-8x8", "UnlockPickup", "KeyCorridorS3R3"
TAXI_SIZES = 5, 5, 5, 4  # row, column, passenger, destination


def taxi() -> Simulator:
    """Taxi as four numbers, with no table."""

    def make() -> gymnasium.Env:
        return gymnasium.wrappers.TransformObservation(
            gymnasium.make("Taxi-v4"),
            lambda state: np.array(np.unravel_index(state, TAXI_SIZES)),
            gymnasium.spaces.MultiDiscrete(TAXI_SIZES),
        )

    return from_simulator(make, name="taxi-numbers")


@cache
def _best_returns() -> list[float]:
    """From each state, by value iteration on Gymnasium's table."""
    table = gymnasium.make("Taxi-v4").unwrapped.P
    values = [0.0] * len(table)
    for _ in range(50):
        values = [
            max(reward + values[to] * (not ends) for [(_, to, reward, ends)] in row.values())
            for row in table.values()
        ]
    return values


def is_optimal(episode: TargetEpisode) -> bool:
    return episode.total == _best_returns()[np.ravel_multi_index(episode.first, TAXI_SIZES)]


def is_rewarded(episode: TargetEpisode) -> bool:
    return episode.total > 0


TASKS = {
    name: TargetTask(f"gym:minigrid:MiniGrid-{name}-v0", 0.9, steps, is_rewarded)
    for name, steps in MINIGRID.items()
}
TASKS["Taxi"] = TargetTask(f"{Path(__file__)}:taxi", 1.0, 100_000, is_optimal)
TASKS |= {
    f"{name}-by-hand": TargetTask(f"minigrid:MiniGrid-{name}-v0", 0.9, MINIGRID[name], succeeded)
    for name in BY_HAND
}

if __name__ == "__main__":
    main(TASKS, __doc__)
