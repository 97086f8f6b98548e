"""The `crafter` package as a Gymnasium environment, and a map of what the player has seen.

Crafter's own classes are subclassed here to make them repeatable and quicker. Most of a stock step
goes into the picture, and much of the rest into a NumPy call for each creature. The subclasses
leave out the picture, and handle all creatures at once. The same seed and actions give the same
game.
"""

import copy
from typing import Any

import crafter
import gymnasium
import numpy as np
from crafter import constants, engine
from gymnasium import spaces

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

UNSEEN = len(GROUND)
MARGIN = max(SCREEN) // 2  # the screen reaches this far beyond the world's edge
SHAPE = (SIDE + 2 * MARGIN, SIDE + 2 * MARGIN)

_ACTIVE = 18  # Crafter moves only what is nearer than this once the player has taken its step


class Game(gymnasium.Env):
    """Crafter as a Gymnasium environment that shows its screen as symbols.

    The rules, the rewards and `info` are Crafter's. Cells are indexed [x, y], as there.
    """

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
        self._simulator: Any = FastCrafter(length)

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
        """Draws the game without changing its course.

        Crafter draws the night's noise from the world's random generator, so it gets a copy here.
        """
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


class Memory(gymnasium.ObservationWrapper):
    """Widens `ground` and `things` from the screen to a map of all that has been seen.

    `position` then lies on that map. A cell holds what it last showed: a cow stays where it was
    until that cell is seen again. Skills and features know nothing else of the world.
    """

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        assert isinstance(env.observation_space, spaces.Dict)
        widened = {
            "ground": spaces.Box(0, UNSEEN, SHAPE, np.uint8),
            "things": spaces.Box(0, len(THINGS) - 1, SHAPE, np.uint8),
            "position": spaces.Box(MARGIN, MARGIN + SIDE - 1, (2,), np.int64),
        }
        self.observation_space = spaces.Dict(env.observation_space.spaces | widened)
        self._forget()

    def reset(self, **arguments: Any) -> tuple[Observation, dict[str, Any]]:
        self._forget()
        return super().reset(**arguments)

    def observation(self, observation: Observation) -> Observation:
        position = observation["position"] + MARGIN
        window = screen_at(*position.tolist())
        self._ground[window], self._things[window] = observation["ground"], observation["things"]
        maps = {"ground": self._ground.copy(), "things": self._things.copy()}
        return observation | maps | {"position": position}

    def _forget(self) -> None:
        self._ground, self._things = np.full(SHAPE, UNSEEN, np.uint8), np.zeros(SHAPE, np.uint8)


def screen_at(x: int, y: int) -> tuple[slice, slice]:
    """The cells of the map that are on screen while the player stands here."""
    across, down = SCREEN[0] // 2, SCREEN[1] // 2
    return slice(x - across, x + across + 1), slice(y - down, y + down + 1)


class FastCrafter(crafter.Env):
    """Crafter's environment, with no picture at each step, and with repeatable episodes."""

    _player: Any
    _world: Any

    def __init__(self, length: int) -> None:
        super().__init__(length=length, seed=0)
        stock, kinds = self._world, self._sem_view._obj_ids
        self._world = _World(stock.area, list(stock._mat_ids)[1:], stock._chunk_size)
        self._local_view._world = self._world
        self._sem_view = _SemanticView(self._world, list(kinds))

    def start(self, seed: int) -> None:
        """Begins the first episode of `crafter.Env(seed=seed)`."""
        self._seed, self._episode = seed, 0
        self.reset()

    def _obs(self) -> Any:
        return None

    def _balance_chunk(self, chunk: Any, objs: Any) -> None:
        """Sorts the creatures, as Crafter picks one to remove from a set, whose order varies."""
        super()._balance_chunk(chunk, sorted(objs, key=lambda creature: creature.pos.tolist()))


class _World(engine.World):
    _objects: Any

    @property
    def objects(self) -> list[Any]:
        """The objects that are near enough to be moved or drawn, in Crafter's order."""
        cells = np.flatnonzero(self._obj_map != 0)
        (x, y), (u, v) = np.divmod(cells, self.area[1]), self._objects[1].pos
        near = cells[abs(x - u) + abs(y - v) <= _ACTIVE]
        return [self._objects[index] for index in sorted(self._obj_map.take(near).tolist())]

    def __getitem__(self, pos: Any) -> Any:
        return super().__getitem__(pos.tolist() if isinstance(pos, np.ndarray) else pos)

    def chunk_key(self, pos: Any) -> Any:
        return super().chunk_key(pos.tolist())


class _SemanticView(engine.SemanticView):
    def __call__(self) -> np.ndarray:
        world = self._world
        canvas, cells = world._mat_map.copy(), np.flatnonzero(world._obj_map != 0)
        indices = world._obj_map.take(cells).tolist()
        canvas.put(cells, [self._obj_ids[type(world._objects[index])] for index in indices])
        return canvas
