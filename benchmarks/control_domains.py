"""The domains of `control.py` that are given more than an environment."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import gymnasium
import numpy as np

from tapm.envs import Intent, Learned, Simulator, Skill, from_simulator

SIDE = 8  # cells of the maze, walls included
CORNER = np.array([6, 6])
HEADINGS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
ARRIVES = Intent(lambda before, option, after: bool(after["arrived"]))


def _maze() -> Any:
    return gymnasium.make("gymnasium_robotics:PointMaze_Medium-v3", continuing_task=False)


class _GoalInTheCorner(gymnasium.Wrapper):
    def reset(self, *, seed: int | None = None, options: dict | None = None) -> Any:
        return super().reset(seed=seed, options={"goal_cell": CORNER})


def _cell(point: np.ndarray, prefix: str = "") -> dict[str, int]:
    return {f"{prefix}row": int(SIDE / 2 - point[1]), f"{prefix}column": int(SIDE / 2 + point[0])}


def _place(observation: dict, info: dict) -> dict[str, int]:
    return _cell(observation["achieved_goal"]) | {"arrived": info["success"]}


def maze_with_controllers() -> Simulator:
    """A PD controller for each free cell. It steers in a straight line, so most get stuck."""
    with _maze() as env:
        maze = env.unwrapped.maze
    cells = {f"to_{y}_{x}": (y, x) for y, x in product(range(SIDE), repeat=2)}
    cells = {name: (y, x) for name, (y, x) in cells.items() if maze.maze_map[y][x] == 0}

    def controller(centre: np.ndarray) -> Skill:
        def steer(observation: dict, info: dict) -> Iterator:
            while np.linalg.norm(error := centre - observation["achieved_goal"]) >= 0.3:
                velocity = observation["observation"][2:]
                observation, _ = yield np.clip(10 * error - 2 * velocity, -1, 1)

        return Skill(steer, max_steps=60)

    def enters(before: dict, option: str, after: dict) -> bool:
        return before != after and cells[option] == (after["row"], after["column"])

    return from_simulator(
        lambda: _GoalInTheCorner(_maze()),
        features=_place,
        sizes={"row": SIDE, "column": SIDE, "arrived": 2},
        options={name: controller(maze.cell_rowcol_to_xy(x)) for name, x in cells.items()},
        intents={"enter": Intent(enters), "arrive": ARRIVES},
        success=lambda final: bool(final["arrived"]),
    )


def maze_with_moves() -> Simulator:
    """Any start and any goal. The intents are to move one cell in each heading, and to arrive."""

    def moves(down: int, right: int) -> Intent:
        return Intent(
            lambda before, option, after: (
                after["row"] == before["row"] + down and after["column"] == before["column"] + right
            )
        )

    intents = {name: moves(*heading) for name, heading in HEADINGS.items()} | {"arrive": ARRIVES}
    return from_simulator(
        _maze,
        features=lambda seen, info: _place(seen, info) | _cell(seen["desired_goal"], "goal_"),
        sizes=dict.fromkeys(["row", "column", "goal_row", "goal_column"], SIDE) | {"arrived": 2},
        options={name: Learned(name, max_steps=60) for name in intents},
        intents=intents,
        success=lambda final: bool(final["arrived"]),
    )


class _Progress(gymnasium.Wrapper):
    """Tells the features in `info`. They follow from the agent's own view, and its reward."""

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> Any:
        observation, _ = super().reset(seed=seed)
        self._unlocked = False
        return observation, {"key": False, "unlocked": False, "arrived": False}

    def step(self, action: Any) -> Any:
        observation, reward, *ends, _ = super().step(action)
        (carried, *_), (ahead, _, state) = observation["image"][3, 6], observation["image"][3, 5]
        self._unlocked |= ahead == 4 and state == 0  # MiniGrid's codes: an open door, and a key
        info = {"key": carried == 5, "unlocked": self._unlocked, "arrived": reward > 0}
        return observation, reward, *ends, info


def door_key_from_pixels() -> Simulator:
    """The options see only the 56 × 56 picture of the agent's view, and three features."""
    from minigrid.wrappers import ImgObsWrapper, RGBImgPartialObsWrapper

    def make() -> Any:
        task = gymnasium.make("minigrid:MiniGrid-DoorKey-6x6-v0")
        return ImgObsWrapper(RGBImgPartialObsWrapper(_Progress(task)))

    names = "key", "unlocked", "arrived"
    return from_simulator(
        make,
        features=lambda picture, info: info,
        sizes=dict.fromkeys(names, 2),
        intents={x: Intent(lambda before, _, after, x=x: after[x] > before[x]) for x in names},
        success=lambda final: bool(final["arrived"]),
        max_steps=360,
    )
