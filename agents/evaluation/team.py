"""Playing a plan's episodes side by side, in several processes."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import Any

import numpy as np

from ...envs.simulators.faults import CLOSING_SECONDS, Pulse, SimulatorLost
from ...envs.simulators.simulator import Simulator
from ..policies.simulator import SimulatorSolution
from .players import Episode, Player


class Team:
    """Processes, as few simulators are safe in threads. Each builds the domain for itself."""

    def __init__(self, build: Callable[[], Any], pulse: Pulse, networks: bool = False) -> None:
        context = multiprocessing.get_context("forkserver")  # this process has threads
        context.set_forkserver_preload([__name__, "gymnasium", *(["haiku"] if networks else [])])
        joined = context.Value("i", 0)
        self._size = size = pulse.processes
        self._pool = ProcessPoolExecutor(size, context, _join, (build, pulse, joined))

    def play(self, solution: SimulatorSolution, seeds: Sequence[int]) -> list[Episode]:
        shares = [x.tolist() for x in np.array_split(seeds, self._size)]
        try:
            played = list(self._pool.map(partial(_play, solution), shares))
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


def _play(solution: SimulatorSolution, seeds: Sequence[int]) -> list[Episode]:
    return _player().play(solution, seeds)
