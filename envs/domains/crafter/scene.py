"""One moment of the game as a skill sees it, and the cheapest routes over the remembered map.

A pose is a cell together with the direction that the player faces in it.
"""

import heapq
from functools import cache, cached_property
from typing import Any

import numba
import numpy as np

from .game import ACTIONS, DIRECTIONS, GROUND, ITEMS, SHAPE, THINGS, UNSEEN, Observation, screen_at

BLOCKED = 0  # the cost of a cell that cannot be entered
NO_ROUTE, ARRIVED = -2, -1

_STEPS = np.array(DIRECTIONS)

DO, FIRST_MOVE = ACTIONS.index("do"), ACTIONS.index("move_left")
FLOOR = ("grass", "sand", "path")
ANY_DISTANCE = 1000

_BREAKS_INTO = {"tree": "wood", "stone": "stone", "coal": "coal", "iron": "iron"}
_WALKING, _DIGGING, _INTO_THE_UNSEEN, _PAST_A_CREATURE = 2, 5, 4, 12  # in half steps
_NAMES = (*GROUND, "unseen")


def ahead(cells: np.ndarray, dx: int, dy: int) -> np.ndarray:
    """For each cell, the value of the cell at this offset. It is wrong in the map's margin."""
    flat, offset = cells.ravel(), dx * cells.shape[1] + dy
    return np.concatenate([flat[offset:], flat[:offset]]).reshape(cells.shape)


def facing(cells: np.ndarray) -> np.ndarray:
    """The poses [4, X, Y] that have one of these cells in front."""
    return np.array([ahead(cells, dx, dy) for dx, dy in DIRECTIONS])


def standing(cells: np.ndarray) -> np.ndarray:
    """The poses [4, X, Y] on one of these cells."""
    return np.array([cells] * len(DIRECTIONS))


def around(cells: np.ndarray) -> np.ndarray:
    """These cells, and the eight neighbours of each."""
    row = cells | ahead(cells, 1, 0) | ahead(cells, -1, 0)
    return row | ahead(row, 0, 1) | ahead(row, 0, -1)


@numba.njit(cache=True)
def first_move(
    cost: np.ndarray, solid: np.ndarray, goals: np.ndarray, pose: tuple[int, int, int], limit: int
) -> int:
    """The first direction of the cheapest route to one of the `goals`, by Dijkstra's search.

    A move turns the player, who also advances unless the cell ahead is `solid`. So one can turn on
    the spot only toward a solid cell. `cost` must be `BLOCKED` along the map's border.
    """
    if goals[pose]:
        return ARRIVED
    done = np.zeros(cost.shape, np.bool_)
    queue = [(0, 1, ARRIVED, pose[1], pose[2])]  # cost so far, 0 for a goal, first move, cell
    while queue:
        spent, goes_on, first, x, y = heapq.heappop(queue)
        if spent > limit:
            break
        if not goes_on:
            return first
        if done[x, y]:
            continue
        done[x, y] = True
        for direction in range(len(_STEPS)):
            u, v = x + _STEPS[direction, 0], y + _STEPS[direction, 1]
            move = direction if first == ARRIVED else first
            if solid[u, v] and goals[direction, x, y]:
                heapq.heappush(queue, (spent + 1, 0, move, x, y))
            if cost[u, v] != BLOCKED and (goals[direction, u, v] or not done[u, v]):
                heapq.heappush(queue, (spent + cost[u, v], 1 - goals[direction, u, v], move, u, v))
    return NO_ROUTE


class Scene:
    """One moment of the game as a skill sees it, which gives the next action toward a goal."""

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
        """The next action for hitting the neighbouring cell: a turn to it, or the hit."""
        return DO if direction == self.direction else FIRST_MOVE + direction

    def advance(self, direction: int) -> int:
        """The next action for going in a direction: a move, or a hit at what is in the way."""
        free = self.toward(direction) in FLOOR
        return FIRST_MOVE + direction if free else self.strike(direction)

    def reach(self, goals: np.ndarray, then: int | None, steps: int = ANY_DISTANCE) -> int | None:
        """The next action toward the nearest of the poses in `goals`.

        If the player is in one already, it is `then`. It is None if none lies within `steps`.
        """
        pose = self.direction, self.x, self.y
        move = (
            first_move(*self._terrain, goals, pose, steps * _WALKING) if goals.any() else NO_ROUTE
        )
        if move == NO_ROUTE:
            return None
        return then if move == ARRIVED else self.advance(move)

    def explore(self, habitat: tuple[str, ...]) -> int | None:
        """The next action toward unseen cells, preferring those beside this kind of ground."""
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
