"""The `crafter` package as a Gymnasium environment, which shows its screen as symbols."""

import copy
from typing import Any

import gymnasium
import numpy as np
from crafter import constants
from gymnasium import spaces

from .simulator import Simulator

Observation = dict[str, Any]

_RULES: Any = constants  # its names are read from a YAML file
ACTIONS: tuple[str, ...] = tuple(_RULES.actions)
ACHIEVEMENTS: tuple[str, ...] = tuple(_RULES.achievements)
ITEMS: tuple[str, ...] = tuple(_RULES.items)
GROUND: tuple[str, ...] = ("outside", *_RULES.materials)
THINGS = ("nothing", "cow", "zombie", "skeleton", "arrow", "plant", "plant-ripe")
DIRECTIONS = ((-1, 0), (1, 0), (0, -1), (0, 1))  # in the order of the four moves

SIDE = 64
SCREEN = (9, 7)
TIME_LIMIT = 10_000
PICTURE = 288  # pixels a side

_BY_TEXTURE = {name: index for index, name in enumerate(THINGS)} | {
    f"arrow-{way}": THINGS.index("arrow") for way in ("left", "right", "up", "down")
}


class Game(gymnasium.Env):
    """Rules, rewards and `info` are Crafter's. Cells are indexed [x, y], as there."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, length: int = TIME_LIMIT, render_mode: str = "rgb_array") -> None:
        self.render_mode = render_mode
        self.action_space = spaces.Discrete(len(ACTIONS))
        self.observation_space = spaces.Dict(
            ground=spaces.Box(0, len(GROUND) - 1, SCREEN, np.uint8),
            things=spaces.Box(0, len(THINGS) - 1, SCREEN, np.uint8),
            inventory=spaces.Box(0, 9, (len(ITEMS),), np.int64),
            position=spaces.Box(0, SIDE - 1, (2,), np.int64),  # follows from how the screen scrolls
            facing=spaces.Discrete(len(DIRECTIONS)),
            asleep=spaces.Discrete(2),
            daylight=spaces.Box(0, 1, (), np.float64),
        )
        self._simulator: Any = Simulator(length)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        simulator = self._simulator
        simulator.start(int(self.np_random.integers(2**31 - 1)))
        player = simulator._player
        return self._screen(), {
            "inventory": player.inventory.copy(),
            "achievements": player.achievements.copy(),
            "discount": 1.0,
            "semantic": simulator._sem_view(),
            "player_pos": player.pos,
            "reward": 0.0,
        }

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        _, reward, done, info = self._simulator.step(action)
        dead = info["discount"] == 0
        return self._screen(), reward, dead, bool(done) and not dead, info

    def render(self) -> Any:
        """Crafter draws the night's noise from the world's generator, so it gets a copy here."""
        world = self._simulator._world
        generator, world.random = world.random, copy.deepcopy(world.random)
        try:
            return self._simulator.render((PICTURE, PICTURE))
        finally:
            world.random = generator

    def _screen(self) -> Observation:
        world, player = self._simulator._world, self._simulator._player
        (x, y), (width, height) = player.pos.tolist(), SCREEN
        left, top = x - width // 2, y - height // 2
        in_world = np.s_[max(left, 0) : left + width, max(top, 0) : top + height]
        on_screen = np.s_[max(-left, 0) : SIDE - left, max(-top, 0) : SIDE - top]
        ground, things = np.zeros(SCREEN, np.uint8), np.zeros(SCREEN, np.uint8)
        ground[on_screen] = world._mat_map[in_world]
        objects, shown = world._obj_map[in_world], things[on_screen]
        for cell in zip(*objects.nonzero(), strict=True):
            shown[cell] = _BY_TEXTURE.get(world._objects[objects[cell]].texture, 0)
        return {
            "ground": ground,
            "things": things,
            "inventory": np.array(list(player.inventory.values())),
            "position": np.array((x, y)),
            "facing": DIRECTIONS.index(tuple(player.facing)),
            "asleep": int(player.sleeping),
            "daylight": np.array(world.daylight),
        }
