"""What an agent with discrete actions remembers of its episode, and a search that goes by that."""

from collections import defaultdict, deque
from collections.abc import Hashable

import numpy as np

from ...envs.simulators.experience import Features
from ...envs.simulators.observation_spec import ObservationSpec

COUNTED_TRIES = np.array([[1], [2]])  # the network is told which actions have had this many
IDLE_PENALTY = 3.0  # in the search, a try that has left the view as it was counts so many more
UNDOING_PENALTY = 8.0  # and an action that has always changed the features, so many tries
NO_AMOUNTS = np.zeros(0)


def watched_parts(spec: ObservationSpec) -> list[int]:
    """The parts of an observation with amounts, such as an inventory.

    Those are the whole numbers of a `Box` that is no grid.
    """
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
        # For each situation, each action's tries, and how many left the view as it was.
        self._tries: dict[Hashable, np.ndarray] = defaultdict(lambda: np.zeros((2, actions)))
        # For each value of the features, each action's tries, and how many changed the features.
        self._changes: dict[Features, np.ndarray] = defaultdict(lambda: np.zeros((2, actions)))
        self._now: tuple[int, Features] = 0, ()
        self._amounts, self._ways = np.zeros(0), np.zeros((2, 0), bool)

    @property
    def tries(self) -> np.ndarray:
        """How often each action [A] has been tried in the present situation."""
        return self._tries[self._now][0]

    def see(
        self, view: int, features: Features, action: int | None, amounts: np.ndarray = NO_AMOUNTS
    ) -> None:
        """Takes in a step, or with no `action` the start of an episode.

        `view` is a hash of the new observation, and `action` the index of what led to it.
        """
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
        """The memory as the network takes it.

        The bits say what the latest actions were, which have been tried here once and twice, and
        which amounts have risen and fallen.
        """
        latest = np.zeros((self._latest.maxlen or 0, self._actions), bool)
        latest[range(len(self._latest)), self._latest] = True
        return np.concatenate([latest, self.tries >= COUNTED_TRIES, self._ways], axis=None)

    def least_tried(self, allowed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The action [1] that has been tried least here, among the `allowed` ones [1, A].

        This is the search for rewards that are too rare to steer by. It puts off actions that have
        done nothing here. It also puts off those that have changed the features, as they soon undo
        what options have achieved: they drop the key.
        """
        (tries, idle), (all_tries, changes) = self._tries[self._now], self._changes[self._now[1]]
        cost = tries + IDLE_PENALTY * idle + UNDOING_PENALTY * changes / np.maximum(all_tries, 1)
        return np.where(allowed, cost + rng.random(len(cost)), np.inf).argmin(axis=-1)
