"""Timing how long another process has given no sign of life."""

import time

LONGEST_STEP = 1.0


class Silence:
    """Counts only the time in which this process was awake to listen, so ask it often.

    After `scontrol suspend` or a closed laptop, the others were as silent as we were deaf.
    """

    def __init__(self, sign: object = None) -> None:
        self._sign, self._seconds, self._asked = sign, 0.0, time.monotonic()

    def seconds(self, sign: object = None) -> float:
        """Since `sign` last changed. Only changes count, so hosts' clocks may differ."""
        before, self._asked = self._asked, time.monotonic()
        self._seconds += min(self._asked - before, LONGEST_STEP)
        if sign != self._sign:
            self._sign, self._seconds = sign, 0.0
        return self._seconds
