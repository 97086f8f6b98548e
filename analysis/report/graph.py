"""Laying out a graph without cycles in columns, so that every arrow points to the right."""

import graphlib
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

WIDTH, HEIGHT = 168, 76  # of a node, in pixels
LANE = 4  # the height that an arrow takes in a column that it passes through
ACROSS, DOWN = 40, 12  # between columns, and within one

Edge = tuple[int, int]


class Graph(NamedTuple):
    width: int
    height: int
    corners: dict[int, tuple[int, int]]  # the top left of each node
    paths: list[str]  # for SVG, of each edge
    node_size: tuple[int, int] = WIDTH, HEIGHT


def laid_out(edges: Sequence[Edge]) -> Graph:
    """A node is as far left as it can be. Arrows go between the nodes, never behind one."""
    column: dict[Hashable, int] = {}
    for node in graphlib.TopologicalSorter(_sources(edges)).static_order():
        column[node] = max((column[a] + 1 for a, b in edges if b == node), default=0)
    heights, routes = dict.fromkeys(column, HEIGHT), []
    for start, end in edges:
        lanes = {(start, end, x): x for x in range(column[start] + 1, column[end])}
        column, heights = column | lanes, heights | dict.fromkeys(lanes, LANE)
        routes.append([start, *lanes, end])
    middle = _middles(column, heights, _sources([x for route in routes for x in pairwise(route)]))
    left = {node: x * (WIDTH + ACROSS) for node, x in column.items()}
    return Graph(
        width=max(left.values()) + WIDTH,
        height=max(middle[x] + heights[x] // 2 for x in column),
        corners={x: (left[x], middle[x] - HEIGHT // 2) for edge in edges for x in edge},
        paths=[_path([(left[x], middle[x]) for x in route]) for route in routes],
    )


def _sources(edges: Sequence[tuple[Hashable, Hashable]]) -> dict[Hashable, list[Hashable]]:
    sources = defaultdict(list)
    for start, end in edges:
        sources[end].append(start)
    return sources


def _middles(
    column: dict[Hashable, int],
    heights: dict[Hashable, int],
    sources: dict[Hashable, list[Hashable]],
) -> dict[Hashable, int]:
    """Each is level with those that lead to it, or as little below as there is room."""
    middle: dict[Hashable, int] = {}
    for number in range(max(column.values()) + 1):
        members, top = [x for x in column if column[x] == number], 0
        wanted = {x: int(np.mean([middle[y] for y in sources[x]] or [0])) for x in members}
        for node in sorted(members, key=wanted.__getitem__):
            middle[node] = max(wanted[node], top + heights[node] // 2)
            top = middle[node] + heights[node] // 2 + DOWN
    return middle


def _path(points: list[tuple[int, int]]) -> str:
    """`points` are the middles of the left sides of its nodes and lanes."""
    (x, y), *later = points
    pieces = []
    for left, level in later:
        bend = left - ACROSS // 2
        pieces.append(f"{'L' if pieces else 'M'}{x + WIDTH} {y}")
        pieces.append(f"C{bend} {y} {bend} {level} {left - 8} {level}h8")
        x, y = left, level
    return "".join(pieces)
