"""Telling a simulator that hangs from one that is slow."""

import ctypes
import time
from multiprocessing.sharedctypes import RawArray

POLL_SECONDS = 0.25
STARTING_CALLS = 3  # making the environment, its first reset and its first step
SLACK = 10


class Pulse:
    """A count of calls to the simulator for each of some processes; negative between uses."""

    def __init__(self, processes: int = 1) -> None:
        self.processes, self._calls = processes, RawArray(ctypes.c_int64, processes)

    def beat(self, process: int) -> None:
        self._calls[process] = abs(self._calls[process]) + 1

    def rest(self, process: int) -> None:
        self._calls[process] = -abs(self._calls[process])

    def wait_for_hang(self, seconds: float) -> None:
        """Returns once a call has lasted `seconds`, and `SLACK` times as long as any that ended.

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
                    return
