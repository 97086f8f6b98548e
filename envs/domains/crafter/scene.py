"""One moment of the game as a skill sees it, and the next action on the way to a goal."""

from functools import cache, cached_property
from typing import Any

import numpy as np

from .game import ACTIONS, DIRECTIONS, GROUND, ITEMS, THINGS, Observation
from .memory import SHAPE, UNSEEN, screen_at
from .routes import ARRIVED, BLOCKED, NO_ROUTE, facing, first_move

DO, FIRST_MOVE = ACTIONS.index("do"), ACTIONS.index("move_left")
FLOOR = ("grass", "sand", "path")
ANY_DISTANCE = 1000

_BREAKS_INTO = {"tree": "wood", "stone": "stone", "coal": "coal", "iron": "iron"}
_WALKING, _DIGGING, _INTO_THE_UNSEEN, _PAST_A_CREATURE = 2, 5, 4, 12  # in half steps
_NAMES = (*GROUND, "unseen")


class Scene:
    def __init__(self, observation: Observation, info: dict[str, Any]) -> None:
        self.observation, self.achieved = observation, info["achievements"]
        self.x, self.y = observation["position"].tolist()
        self.direction: int = observation["facing"]

    def has(self, item: str) -> int:
        return int(self.observation["inventory"][ITEMS.index(item)])

    def cells(self, *names: str) -> np.ndarray:
        """Where the map shows any of these kinds of ground or of thing."""
        found = np.zeros(SHAPE, bool)
        for name in names:
            layer, kinds = ("things", THINGS) if name in THINGS else ("ground", _NAMES)
            found |= self.observation[layer] == kinds.index(name)
        return found

    def toward(self, direction: int) -> str:
        """The thing on the neighbouring cell, or else its ground."""
        dx, dy = DIRECTIONS[direction]
        cell = self.x + dx, self.y + dy
        thing = self.observation["things"][cell]
        return THINGS[thing] if thing else _NAMES[self.observation["ground"][cell]]

    def strike(self, direction: int) -> int:
        """Hits the neighbouring cell, after turning to it."""
        return DO if direction == self.direction else FIRST_MOVE + direction

    def advance(self, direction: int) -> int:
        """Walks on, or breaks what is in the way."""
        free = self.toward(direction) in FLOOR
        return FIRST_MOVE + direction if free else self.strike(direction)

    def reach(self, goals: np.ndarray, then: int | None, steps: int = ANY_DISTANCE) -> int | None:
        """The next action toward the nearest of the poses; `then` in one; None if none is near."""
        pose = self.direction, self.x, self.y
        move = (
            first_move(*self._terrain, goals, pose, steps * _WALKING) if goals.any() else NO_ROUTE
        )
        if move == NO_ROUTE:
            return None
        return then if move == ARRIVED else self.advance(move)

    def explore(self, habitat: tuple[str, ...]) -> int | None:
        """Heads for unseen cells that adjoin this kind of ground, or failing that for any."""
        unseen = self.cells("unseen")
        likely = facing(unseen) & self.cells(*habitat)
        return self.reach(likely, None, 30) or self.reach(facing(unseen), None)

    @property
    def breakable(self) -> tuple[str, ...]:
        """The materials that have given way in this episode. No recipe is looked up."""
        return tuple(name for name, x in _BREAKS_INTO.items() if self.achieved[f"collect_{x}"])

    @cached_property
    def _terrain(self) -> tuple[np.ndarray, np.ndarray]:
        """What each cell costs to enter, and whether a move into it only turns the player."""
        ground, things = self.observation["ground"], self.observation["things"]
        cost = _costs(self.breakable).take(ground)
        solid = ~self.cells(*FLOOR, "lava", "unseen") | (things != 0)
        screen = screen_at(self.x, self.y)
        cost[screen][(things[screen] != 0) & (cost[screen] != BLOCKED)] = _PAST_A_CREATURE
        cost[things >= THINGS.index("plant")] = BLOCKED
        cost[0] = cost[-1] = cost[:, 0] = cost[:, -1] = BLOCKED
        return cost, solid


@cache
def _costs(breakable: tuple[str, ...]) -> np.ndarray:
    costs = np.full(len(_NAMES), BLOCKED, np.int8)
    costs[[GROUND.index(name) for name in FLOOR]] = _WALKING
    costs[[GROUND.index(name) for name in breakable]] = _DIGGING
    costs[UNSEEN] = _INTO_THE_UNSEEN
    return costs
