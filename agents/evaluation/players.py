"""Playing a plan's episodes: in this process, or side by side in several."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from ...envs.simulators.experience import Experience
from ...envs.simulators.faults import SimulatorLost
from ...envs.simulators.pulse import CLOSING_SECONDS, Pulse
from ...envs.simulators.simulator import Simulator
from ...envs.simulators.world import World
from ...models.interface import Arrays
from ...models.planning.q_function import QFunction
from ..choosing import Chooser
from ..policies.options import options_of
from ..policies.simulator import stored_q_function
from .aliasing import MOST_CHOICES, Numbers, kept, numbers_in


class Episode(NamedTuple):
    experience: Experience
    affordable: np.ndarray  # [O]: at how many of its choices each option was
    succeeded: bool | None
    observed: Numbers = {}  # noqa: RUF012  [N, ...]: what the features were made from, if kept


def has_own_features(simulator: Simulator) -> bool:
    """Whether somebody wrote the features, and so could write better ones."""
    is_made = simulator.is_open or simulator.feature_space is not None
    return not is_made and max(simulator.sizes.values()) > 1


class Players(Protocol):
    def play(self, plan: Arrays, seeds: Sequence[int], probing: bool = False) -> list[Episode]:
        """An episode for each seed, which alone decides all chance in it.

        If `probing`, every second option is drawn from all, whatever the plan says.
        """
        ...

    def close(self) -> None: ...


class Player:
    def __init__(self, simulator: Simulator, pulse: Pulse, index: int = 0) -> None:
        self._world = World(simulator, partial(pulse.beat, index))
        self._rest, self.close = partial(pulse.rest, index), self._world.close

    def play(self, plan: Arrays, seeds: Sequence[int], probing: bool = False) -> list[Episode]:
        self._world.use(options_of(plan, self._world.simulator))
        q_function = stored_q_function(plan, self._world.simulator)
        episodes = [self._episode(q_function, seed, probing) for seed in seeds]
        self._rest()
        return episodes

    def _episode(self, q_function: QFunction, seed: int, probing: bool) -> Episode:
        world, rng = self._world, np.random.default_rng([seed, 1])  # apart from the environment's
        chooser, rows = Chooser(q_function, rng), []
        affordable = np.zeros(world.simulator.num_options, int)
        observed, observing = [], has_own_features(world.simulator)
        world.reset(seed)
        while not world.over:
            if observing and len(rows) < MOST_CHOICES:
                observed.append(kept(world.observation))
            option = chooser.best(world.features)
            if probing and len(rows) % 2:
                option = int(rng.integers(len(affordable)))
            rows.append(row := world.execute(option, rng))
            chooser.note(row.features, row.option, row.next_features, row.duration)
            affordable += chooser.values.affordable
        succeeded = world.simulator.succeeded(world.features)
        return Episode(Experience.of(rows), affordable, succeeded, numbers_in(observed))


class Team:
    """Processes, as few simulators are safe in threads. Each builds the domain for itself."""

    def __init__(self, build: Callable[[], Any], pulse: Pulse, networks: bool = False) -> None:
        context = multiprocessing.get_context("forkserver")  # this process has threads
        context.set_forkserver_preload([__name__, "gymnasium", *(["haiku"] if networks else [])])
        joined = context.Value("i", 0)
        self._size = size = pulse.processes
        self._pool = ProcessPoolExecutor(size, context, _join, (build, pulse, joined))

    def play(self, plan: Arrays, seeds: Sequence[int], probing: bool = False) -> list[Episode]:
        shares = [x.tolist() for x in np.array_split(seeds, self._size)]
        try:
            played = list(self._pool.map(partial(_play, plan, probing), shares))
        except (BrokenProcessPool, SystemExit) as error:
            raise SimulatorLost("A process that played evaluation episodes has died.") from error
        return [episode for share in played for episode in share]

    def close(self) -> None:
        """Each process closes its environment on SIGTERM."""
        processes = multiprocessing.active_children()
        for process in processes:
            process.terminate()
        deadline = time.monotonic() + CLOSING_SECONDS
        for process in processes:
            process.join(max(deadline - time.monotonic(), 0))
            process.kill()
        self._pool.shutdown()
        del self._pool  # which gives back its semaphores, as the node's abrupt exit would not


_player: Callable[[], Player]


def _join(build: Callable[[], Simulator], pulse: Pulse, joined: Any) -> None:
    global _player
    with joined.get_lock():
        index, joined.value = joined.value, joined.value + 1
    made: list[Player] = []

    def player() -> Player:
        """Made on first use, as only an error in a task reaches the evaluator."""
        if not made:
            pulse.beat(index)  # building the domain makes an environment
            made.append(Player(build(), pulse, index))
        return made[0]

    def leave(*_: object) -> None:
        try:
            for each in made:
                each.close()
        finally:
            os._exit(0)

    def outlive_nobody() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    _player = player
    signal.signal(signal.SIGTERM, leave)
    threading.Thread(target=outlive_nobody, daemon=True).start()


def _play(plan: Arrays, probing: bool, seeds: Sequence[int]) -> list[Episode]:
    return _player().play(plan, seeds, probing)
