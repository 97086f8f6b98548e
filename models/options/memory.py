"""What an agent with discrete actions remembers of its episode, and a search that goes by that."""

from collections import defaultdict, deque
from collections.abc import Hashable

import numpy as np

from ...envs.simulators.experience import Features
from ...envs.simulators.observation_spec import ObservationSpec
from .settings import OptionLearning

COUNTED_TRIES = np.array([[1], [2]])  # the network is told which actions have had this many
NO_AMOUNTS = np.zeros(0)


def watched_parts(spec: ObservationSpec) -> list[int]:
    """Those with amounts, such as an inventory: whole numbers in a `Box` that is no grid."""
    parts = enumerate(spec.parts)
    return [n for n, x in parts if x.is_ordered and not x.is_grid and x.dtype.kind != "f"]


def memory_size(actions: int, remembered_actions: int, amounts: int) -> int:
    """The length of `EpisodeMemory.bits`."""
    size = (remembered_actions + len(COUNTED_TRIES)) * actions + 2 * amounts
    return size if remembered_actions else 0


class EpisodeMemory:
    """Counts each action's tries in each situation, which is an observation with its features.

    It needs no map and no meaning of any action. Yet "I have been here, and gone left" is enough
    to look in a new place for what is out of view. It also keeps which amounts have risen and which
    have fallen, as an empty hand does not show whether something was never fetched or is used up.
    """

    def __init__(self, actions: int, remembered_actions: int) -> None:
        self._actions, self._latest = actions, deque[int](maxlen=remembered_actions)
        self._tries: dict[Hashable, np.ndarray] = defaultdict(lambda: np.zeros((2, actions)))
        self._changes: dict[Features, np.ndarray] = defaultdict(lambda: np.zeros((2, actions)))
        self._now: tuple[int, Features] = 0, ()
        self._amounts, self._ways = np.zeros(0), np.zeros((2, 0), bool)

    @property
    def tries(self) -> np.ndarray:
        """[A]: in the present situation."""
        return self._tries[self._now][0]

    @property
    def onward(self) -> int | None:
        """The latest action, if it has led to a situation in which none has been tried yet."""
        return self._latest[0] if self._latest and not self.tries.any() else None

    def see(
        self, view: int, features: Features, action: int | None, amounts: np.ndarray = NO_AMOUNTS
    ) -> None:
        """`view` stands for the observation, and `action` is the index that led to it, if any."""
        if action is None:
            for record in (self._latest, self._tries, self._changes):
                record.clear()
            self._ways = np.zeros((2, len(amounts)), bool)
        else:
            self._ways |= [amounts > self._amounts, amounts < self._amounts]
            self._latest.appendleft(action)
            self._tries[self._now][:, action] += 1, view == self._now[0]
            self._changes[self._now[1]][:, action] += 1, features != self._now[1]
        self._now, self._amounts = (view, features), amounts

    def bits(self) -> np.ndarray:
        """For the network: the latest actions, those tried here once and twice, and the changes."""
        latest = np.zeros((self._latest.maxlen or 0, self._actions), bool)
        latest[range(len(self._latest)), self._latest] = True
        return np.concatenate([latest, self.tries >= COUNTED_TRIES, self._ways], axis=None)

    def least_tried(
        self, allowed: np.ndarray, settings: OptionLearning, rng: np.random.Generator
    ) -> np.ndarray:
        """[1], among the `allowed` [1, A]: a search, for where rewards are too rare to steer by.

        Random actions soon undo what options have achieved: they drop the key. So it puts off the
        actions that have changed the features, and also those that have changed nothing.
        """
        (tries, idle), (all_tries, changes) = self._tries[self._now], self._changes[self._now[1]]
        cost = tries + settings.idle_penalty * idle
        cost += settings.undoing_penalty * changes / np.maximum(all_tries, 1)
        return np.where(allowed, cost + rng.random(len(cost)), np.inf).argmin(axis=-1)
