"""The wrapper that turns the agent's memory into an observation, and into features."""

import math
from functools import cache
from typing import Any

import gymnasium
import numpy as np
from minigrid.core.actions import Actions

from .memory import SIDES, EpisodeMap, Kind

MOST_OBSTACLES = 2  # that are told apart
SIZES = {
    "carrying": ("nothing", "key", "box", "other"),  # a key whose door is unlocked is "other"
    "target": 2,  # whether one is known; the same for the next three
    "key": 2,
    "box": 2,
    "closed_door": 2,
    "lock": ("none", "known", "fitting"),  # the last fits the key in hand
    "obstacles": MOST_OBSTACLES + 1,
    "event": ("none", "unlocked", "opened door", "opened box", "rewarded"),  # of the last step
}
NOTHING, KEY, BOX, OTHER = range(4)
UNLOCKED, OPENED_DOOR, OPENED_BOX, REWARDED = range(1, 5)

RADIUS = 3  # of the map around the agent
DISTANCES = 1, 2, 3, 5  # that a bearing tells apart

_CARRYING = {Kind.FLOOR: NOTHING, Kind.KEY: KEY, Kind.BOX: BOX}
_TOGGLED = {Kind.FITTING_LOCK: UNLOCKED, Kind.CLOSED_DOOR: OPENED_DOOR, Kind.BOX: OPENED_BOX}
_DOORS = Kind.SHUT_AGAIN, Kind.FITTING_LOCK, Kind.OTHER_LOCK, Kind.CLOSED_DOOR, Kind.OPEN_DOOR
_SOUGHT = [kind for kind in Kind if kind >= Kind.OBSTACLE]
_SPAN = range(-RADIUS, RADIUS + 1)
_AROUND = {x: [x * complex(ahead, right) for ahead in _SPAN for right in _SPAN] for x in SIDES}
_ON_THE_MAP = [bytes([x in (Kind.FLOOR, Kind.OPEN_DOOR), x in _DOORS]) for x in Kind]
_ONE_HOT = [bytes(x == kind for x in Kind) for kind in Kind]


class Remembering(gymnasium.Wrapper):
    """Replaces MiniGrid's view with bits that sum up what the agent remembers.

    The bits are all relative to the agent. They give the bearing of the nearest known thing of each
    kind and of the nearest unseen place, the four cells beside the agent, and a small map of floor
    and doors. They hold no route. `info["features"]` has the features.
    """

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        bearings = (len(_SOUGHT) + 1) * len(_bearing(None))
        size = bearings + len(SIDES) * len(Kind) + 2 * len(_SPAN) ** 2
        self.observation_space = gymnasium.spaces.MultiBinary(size)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._memory = EpisodeMap(observation)
        return self._senses(info, 0)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict]:
        observation, reward, terminal, truncated, info = self.env.step(action)
        ahead = self._memory.ahead
        self._memory.update(action, observation)
        event = _TOGGLED.get(ahead, 0) if action == Actions.toggle else 0
        bits, info = self._senses(info, REWARDED if float(reward) > 0 else event)
        return bits, reward, terminal, truncated, info

    def _senses(self, info: dict, event: int) -> tuple[np.ndarray, dict]:
        memory, places = self._memory, {kind: [] for kind in _SOUGHT}
        for place in memory.things:
            kind = memory.kinds[place]
            places.get(Kind.OPEN_DOOR if kind == Kind.SHUT_AGAIN else kind, []).append(place)
        features = {
            "carrying": _CARRYING.get(memory.carried, OTHER),
            "target": int(bool(places[Kind.TARGET])),
            "key": int(bool(places[Kind.KEY])),
            "box": int(bool(places[Kind.BOX])),
            "closed_door": int(bool(places[Kind.CLOSED_DOOR])),
            "lock": 2 if places[Kind.FITTING_LOCK] else int(bool(places[Kind.OTHER_LOCK])),
            "obstacles": min(len(places[Kind.OBSTACLE]), MOST_OBSTACLES),
            "event": event,
        }
        here, heading, kind_at = memory.place, memory.heading, memory.kinds.get
        bits = [_bearing(_nearest(x, here, heading)) for x in (*places.values(), memory.frontier)]
        bits += [_ONE_HOT[kind_at(here + heading * side, 0)] for side in SIDES]
        bits += [_ON_THE_MAP[kind_at(here + offset, 0)] for offset in _AROUND[heading]]
        return np.frombuffer(bytearray().join(bits), np.int8), info | {"features": features}


def _nearest(places: Any, here: complex, heading: complex) -> complex | None:
    """The nearest of the places, relative to the agent, as ahead + right × i.

    Of places that are equally near, the one furthest ahead is taken.
    """
    if not places:
        return None
    return min([(place - here) / heading for place in places], key=_remoteness)


@cache
def _remoteness(offset: complex) -> tuple[float, ...]:
    return abs(offset.real) + abs(offset.imag), -offset.real, offset.imag


@cache
def _bearing(offset: complex | None) -> bytes:
    """Bits that say whether a thing is known, and how far off it is in each of four directions."""
    far = [-math.inf if offset is None else (offset / side).real for side in SIDES]
    return bytes([offset is not None, *(x >= least for x in far for least in DISTANCES)])
