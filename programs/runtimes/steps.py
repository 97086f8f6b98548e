"""The replay of single steps: its rules, which Reverb's table follows, and one in memory."""

import math
from collections import deque

import numpy as np

from ...agents.messages import Prioritised
from ...envs.simulators.stretches import LONGEST_STRETCH
from ...models.interface import Arrays, nest, unnest
from ..settings.resolved import Replaying

ROUND = 32  # stretches that the learner samples at once


def stretch_capacity(replaying: Replaying) -> int:
    return math.ceil(replaying.step_capacity / LONGEST_STRETCH)


class MemorySteps:
    """The newest stretches, sampled by priority, `step_replays` times for each that came in."""

    def __init__(self, replaying: Replaying, seed: int) -> None:
        self._ratio, self._seed = replaying.step_replays, seed
        self._items: deque[Prioritised] = deque(maxlen=stretch_capacity(replaying))
        self._inserts = self._samples = 0

    def insert(self, items: list[Prioritised]) -> None:
        self._items += items
        self._inserts += len(items)

    def can_sample(self) -> bool:
        return self._samples + ROUND <= self._inserts * self._ratio

    def sample(self) -> list[Arrays]:
        rng = np.random.default_rng([self._seed, self._samples, *b"steps"])
        priorities = np.array([item.priority for item in self._items])
        self._samples += ROUND
        drawn = rng.choice(len(priorities), ROUND, p=priorities / priorities.sum())
        return [self._items[index].arrays for index in drawn]

    def save(self) -> Arrays:
        if not self._items:
            return {}
        stretches, priorities = zip(*self._items, strict=True)
        columns = {name: np.concatenate([x[name] for x in stretches]) for name in stretches[0]}
        return nest("columns", columns) | {
            "ends": np.cumsum([len(x["action"]) for x in stretches]),
            "priorities": np.array(priorities),
            "counters": np.array([self._inserts, self._samples]),
        }

    def restore(self, arrays: Arrays) -> None:
        self._inserts, self._samples = arrays["counters"].tolist()
        columns, start = unnest("columns", arrays), 0
        for end, priority in zip(arrays["ends"], arrays["priorities"].tolist(), strict=True):
            self._items.append(Prioritised({k: x[start:end] for k, x in columns.items()}, priority))
            start = end
