"""Cheapest routes over the remembered map. A pose is a cell and the direction faced in it."""

import heapq

import numba
import numpy as np

from .game import DIRECTIONS

BLOCKED = 0  # the cost of a cell that cannot be entered
NO_ROUTE, ARRIVED = -2, -1

_STEPS = np.array(DIRECTIONS)


def ahead(cells: np.ndarray, dx: int, dy: int) -> np.ndarray:
    """At each cell, the value of the cell at this offset. Wrong only in the map's margin."""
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
