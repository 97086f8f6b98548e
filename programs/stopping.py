"""Noticing that a run should stop: Ctrl-C, SIGTERM, SIGHUP or `tapm stop`.

Our signal handlers are kept out of the helper processes that a user's environment forks. With them,
a helper would ignore the SIGTERM by which its environment closes it.
"""

import _thread
import itertools
import os
import signal
import threading
from contextlib import suppress
from typing import Any

from ..store.live import LAUNCHER
from ..store.rundir import RunDir

OVERDUE_SECONDS = 7.5

for_helpers: dict[int, Any] = {}
"""By signal, the handler that a forked child gets in place of its parent's."""

_forking = threading.local()


class StopRequests:
    """A context in which a request to stop sets `signal`, for the run to look at.

    If the request goes unheeded, as in the middle of a long computation, the main thread gets a
    `KeyboardInterrupt` after `OVERDUE_SECONDS`.
    """

    def __init__(self, run: RunDir) -> None:
        self.signal: int | None = None
        self._run, self._overdue = run, False
        self._previous: dict[int, Any] = {}
        self._left = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> "StopRequests":
        if threading.current_thread() is threading.main_thread():
            under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
            for number in (signal.SIGINT, signal.SIGTERM, *[signal.SIGHUP] * (not under_nohup)):
                self._previous[number] = signal.signal(number, self._handle)
            for_helpers.update(self._previous)
        with suppress(OSError):  # a full disk is for the run to report
            self._run.live.introduce(LAUNCHER)
        self._watcher.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.heeded()
        for number, handler in self._previous.items():
            signal.signal(number, handler)
            for_helpers.pop(number, None)

    def heeded(self) -> None:
        """Says that the run is ending by itself, so that it is not interrupted."""
        self._left.set()
        self._watcher.join()
        self._run.live.process(LAUNCHER).withdraw()

    def _handle(self, number: int, frame: object) -> None:
        self.signal = self.signal or int(number)
        if self._overdue and not self._left.is_set():
            self._overdue = False
            raise KeyboardInterrupt

    def _watch(self) -> None:
        looks = itertools.count()
        while self.signal is None and not self._left.wait(0.1):
            if next(looks) % 5 == 0:
                with suppress(OSError):
                    self._run.live.beat(LAUNCHER)
            if self._run.live.stop_requested():
                self.signal = int(signal.SIGTERM)
        if not self._left.wait(OVERDUE_SECONDS) and self._previous:
            self._overdue = True
            _thread.interrupt_main()


def _hold() -> None:
    """Blocks the signals during a fork, or one might come before the child has its handlers."""
    _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, for_helpers)


def _release() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, _forking.mask)


def _enter_child() -> None:
    for number, handler in for_helpers.items():
        signal.signal(number, handler or signal.SIG_DFL)
    for_helpers.clear()
    _release()


os.register_at_fork(before=_hold, after_in_parent=_release, after_in_child=_enter_child)
