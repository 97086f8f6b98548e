"""One scripted skill for each achievement.

A skill finds its place and makes its attempt. None looks at a recipe or fetches an input, so one
that starts too early walks there and fails. All share one reflex: they hit a zombie beside them.
"""

from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import numpy as np

from .game import ACTIONS, DIRECTIONS, Observation
from .scene import ANY_DISTANCE, DO, FIRST_MOVE, FLOOR, Scene, ahead, around, facing, standing

Script = Generator[int | None, Scene, None]
"""Yields actions and is sent the scenes that follow. To yield None is to give up."""

ROCK = ("stone", "coal", "iron", "diamond", "path", "lava")
MEADOW = ("grass", "tree")
WALL = ("stone", "coal", "iron", "diamond", "tree", "water", "table", "furnace", "outside")

_SLEEP, _PLACE_STONE = ACTIONS.index("sleep"), ACTIONS.index("place_stone")
_NEARBY = 20  # steps worth walking for a shelter


def play(
    script: Callable[[Scene], Script], observation: Observation, info: dict[str, Any]
) -> Generator[int, tuple[Observation, dict[str, Any]], None]:
    """Runs a script as a skill. While the player fights back, the script waits."""
    running, scene = None, Scene(observation, info)
    while True:
        zombies = [way for way in range(len(DIRECTIONS)) if scene.toward(way) == "zombie"]
        if zombies and not scene.observation["asleep"]:
            action = scene.strike(scene.direction if scene.direction in zombies else zombies[0])
        else:
            try:
                action = running.send(scene) if running else next(running := script(scene))
            except StopIteration:
                return
        if action is None:
            return
        scene = Scene(*(yield action))


def collect(source: str, habitat: tuple[str, ...], times: int, scene: Scene, within: int) -> Script:
    """Finds the nearest source and hits it, up to `times` times.

    It stops if a hit has no effect.
    """
    for _ in range(times):
        while scene.toward(scene.direction) != source:
            scene = yield _seek(scene, source, habitat, within)
        direction, scene = scene.direction, (yield DO)
        if scene.toward(direction) == source:
            return


def drink(scene: Scene, within: int) -> Script:
    """Finds water, and drinks until full."""
    while scene.toward(scene.direction) != "water":
        scene = yield _seek(scene, "water", ("sand",), within)
    for _ in range(max(9 - scene.has("drink"), 1)):
        scene = yield DO


def hunt(prey: str, habitat: tuple[str, ...], goal: str, scene: Scene, within: int) -> Script:
    """Finds a creature and hits it until one has fallen."""
    before = scene.achieved[goal]
    while scene.achieved[goal] == before:
        scene = yield _seek(scene, prey, habitat, within)


def comb_grass(scene: Scene, within: int) -> Script:
    """Hits the grass until it gives a sapling."""
    before = scene.achieved["collect_sapling"]
    while scene.achieved["collect_sapling"] == before:
        scene = yield scene.reach(facing(_bare(scene, "grass")), DO, within)


def eat_plant(scene: Scene, within: int) -> Script:
    """Goes back to a plant, ripe or not, and tries it."""
    yield from _attempt(scene, DO, lambda s: [(facing(s.cells("plant", "plant-ripe")), within)])


def make(action: str, scene: Scene, within: int) -> Script:
    """Goes back to a table, with a furnace beside it if there is one, and makes the tool."""

    def places(scene: Scene) -> list[tuple[np.ndarray, int]]:
        table = around(scene.cells("table"))
        both = table & around(scene.cells("furnace"))
        return [(standing(both), within), (standing(table), within)]

    yield from _attempt(scene, ACTIONS.index(action), places)


def place(
    action: str, ground: tuple[str, ...], beside: str | None, scene: Scene, within: int
) -> Script:
    """Places a thing on the nearest free ground, and next to a `beside` if it knows of one."""

    def places(scene: Scene) -> list[tuple[np.ndarray, int]]:
        free = facing(_bare(scene, *ground))
        best = [(free & around(scene.cells(beside)), within)] if beside else []
        return [*best, (free, within)]

    yield from _attempt(scene, ACTIONS.index(action), places)


def sleep(scene: Scene, within: int) -> Script:
    """Walls itself into a niche, if it finds or can dig one nearby, and sleeps until it wakes."""
    if not _enclosed(scene):
        while (move := scene.reach(_niches(scene), _SLEEP, min(within, _NEARBY))) != _SLEEP:
            if move is None:
                break
            scene = yield move
        else:
            scene = yield FIRST_MOVE + (scene.direction ^ 1)  # one back, to face the entrance
            scene = yield _PLACE_STONE
    scene = yield _SLEEP
    while scene.observation["asleep"]:
        scene = yield _SLEEP


def _seek(scene: Scene, target: str, habitat: tuple[str, ...], within: int) -> int | None:
    """The next action toward a target, or None to give up.

    Only a skill with no limit on its range goes looking for a target that it has not seen.
    """
    action = scene.reach(facing(scene.cells(target)), DO, within)
    return action or (scene.explore(habitat) if within == ANY_DISTANCE else None)


def _attempt(
    scene: Scene, action: int, places: Callable[[Scene], list[tuple[np.ndarray, int]]]
) -> Script:
    """Takes the action once, in the first kind of place that can be reached, or else right here."""
    arrived = len(ACTIONS)
    while True:
        moves = (scene.reach(poses, arrived, steps) for poses, steps in places(scene))
        if (move := next(filter(None, moves), arrived)) == arrived:
            break
        scene = yield move
    yield action


def _bare(scene: Scene, *ground: str) -> np.ndarray:
    return scene.cells(*ground) & scene.cells("nothing")


def _niches(scene: Scene) -> np.ndarray:
    """The poses at the far end of a dead end two cells deep, dug already or not."""
    wall, poses = scene.cells(*WALL), []
    open_ = _bare(scene, *FLOOR, *scene.breakable)
    for dx, dy in DIRECTIONS:
        corridor = open_ & ahead(wall, dy, dx) & ahead(wall, -dy, -dx)
        poses.append(corridor & ahead(corridor, -dx, -dy) & ahead(wall, dx, dy))
    return np.array(poses)


def _enclosed(scene: Scene) -> bool:
    """Whether the player is in a closed room of one or two cells."""
    wall = scene.cells(*WALL)
    room = [(scene.x, scene.y)]
    room += [(x + dx, y + dy) for x, y in room for dx, dy in DIRECTIONS if not wall[x + dx, y + dy]]
    beyond = {(x + dx, y + dy) for x, y in room for dx, dy in DIRECTIONS} - set(room)
    return len(room) <= 2 and all(wall[cell] for cell in beyond)


SCRIPTS: dict[str, Callable[..., Script]] = {
    "collect_wood": partial(collect, "tree", MEADOW, 3),
    "collect_stone": partial(collect, "stone", ROCK, 3),
    **{f"collect_{x}": partial(collect, x, ROCK, 1) for x in ("coal", "iron", "diamond")},
    "collect_drink": drink,
    "collect_sapling": comb_grass,
    "eat_cow": partial(hunt, "cow", MEADOW, "eat_cow"),
    "eat_plant": eat_plant,
    "defeat_zombie": partial(hunt, "zombie", MEADOW, "defeat_zombie"),
    "defeat_skeleton": partial(hunt, "skeleton", ("path",), "defeat_skeleton"),
    "place_table": partial(place, "place_table", FLOOR, None),
    "place_furnace": partial(place, "place_furnace", FLOOR, "table"),
    "place_stone": partial(place, "place_stone", FLOOR, None),
    "place_plant": partial(place, "place_plant", ("grass",), None),
    **{action: partial(make, action) for action in ACTIONS if action.startswith("make_")},
    "wake_up": sleep,
}
"""By the achievement that each aims at. They take a scene, and the range `within` in steps."""
