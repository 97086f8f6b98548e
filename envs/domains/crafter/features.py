"""The state that the learner sees, and the intents, which are judged on it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .game import ACHIEVEMENTS, GROUND, ITEMS, SHAPE, THINGS, UNSEEN, Observation

Features = Mapping[str, int]

COUNTED = ITEMS[: ITEMS.index("diamond")]  # a diamond or a tool shows as its achievement
LANDMARKS = ("tree", "water", "stone", "coal", "iron", "diamond", "table", "furnace")
CREATURES = ("cow", "zombie", "skeleton", "plant-ripe")
UNKNOWN, FAR, NEAR, CLOSE, BESIDE = range(5)
_RADII = (15, 5, 1)  # of NEAR, CLOSE and BESIDE, in cells along either axis
_SHADES = 4

_NEARNESS = {name: f"near_{name.replace('plant-ripe', 'fruit')}" for name in LANDMARKS + CREATURES}
SIZES = {
    **dict.fromkeys(COUNTED, 10),
    **dict.fromkeys(ACHIEVEMENTS, 2),
    **dict.fromkeys(_NEARNESS.values(), BESIDE + 1),
    "daylight": _SHADES,
}

_RAISES = {
    "collect_drink": "drink",
    "eat_cow": "food",
    "eat_plant": "food",
    "wake_up": "energy",
    **{f"collect_{item}": item for item in ("sapling", "wood", "stone", "coal", "iron")},
}


def read(observation: Observation, info: dict[str, Any]) -> dict[str, int]:
    """The features: the inventory, the achievements, how near 12 things are, and daylight."""
    x, y = observation["position"].tolist()
    ground = _nearness(observation["ground"], UNSEEN + 1, x, y)
    things = _nearness(observation["things"], len(THINGS), x, y)
    return {
        **dict(zip(COUNTED, observation["inventory"].tolist(), strict=False)),
        **{name: min(info["achievements"][name], 1) for name in ACHIEVEMENTS},
        **{_NEARNESS[name]: ground[GROUND.index(name)] for name in LANDMARKS},
        **{_NEARNESS[name]: things[THINGS.index(name)] for name in CREATURES},
        "daylight": min(int(observation["daylight"] * _SHADES), _SHADES - 1),
    }


def achieves(name: str) -> Callable[[Features, Features], bool]:
    """A test of whether a transition unlocks the achievement, or repeats it usefully."""

    def happened(before: Features, after: Features) -> bool:
        if name == "place_table" and after["near_table"] == BESIDE > before["near_table"]:
            return after["wood"] < before["wood"]
        return any(after[x] > before[x] for x in (name, _RAISES.get(name, name)))

    return happened


def _nearness(layer: np.ndarray, kinds: int, x: int, y: int) -> list[int]:
    """How near the nearest cell of each kind is, as the number of nested squares that hold one."""
    squares = [
        layer[max(x - radius, 0) : x + radius + 1, max(y - radius, 0) : y + radius + 1]
        for radius in (max(SHAPE), *_RADII)
    ]
    return np.sum([np.bincount(x.ravel(), minlength=kinds) > 0 for x in squares], axis=0).tolist()
