"""Telling a simulator that hangs from one that is slow."""

import ctypes
import threading
import time
from collections.abc import Callable
from multiprocessing.sharedctypes import RawArray

POLL_SECONDS = 0.25
STARTING_CALLS = 4  # building the domain, making an environment, a reset and a step
SLACK = 10
CLOSING_SECONDS = 2.0  # for an environment's `close`


class Pulse:
    """A count of calls to the simulator for each of some processes; negative between uses."""

    def __init__(self, processes: int = 1) -> None:
        self.processes, self._calls = processes, RawArray(ctypes.c_int64, processes)

    def beat(self, process: int) -> None:
        self._calls[process] = abs(self._calls[process]) + 1

    def rest(self, process: int) -> None:
        self._calls[process] = -abs(self._calls[process])

    def watch(self, seconds: float, on_hang: Callable[[], object]) -> None:
        """In a thread of its own."""
        threading.Thread(target=self._watch, args=(seconds, on_hang), daemon=True).start()

    def _watch(self, seconds: float, on_hang: Callable[[], object]) -> None:
        """A hang is a call that lasts `seconds`, and `SLACK` times as long as any that ended.

        The first calls have no precedent, and get `SLACK` times `seconds`. Time is counted in
        polls, so that being suspended is no hang.
        """
        seen, waited, longest = list(self._calls), [0.0] * len(self._calls), 0.0
        while True:
            time.sleep(POLL_SECONDS)
            for process, calls in enumerate(self._calls):
                if calls != seen[process] or calls <= 0:
                    longest = max(longest, waited[process])
                    seen[process], waited[process] = calls, 0.0
                    continue
                waited[process] += POLL_SECONDS
                limit = seconds * (SLACK if calls <= STARTING_CALLS else 1)
                if waited[process] > max(limit, SLACK * longest):
                    on_hang()
                    return
