"""Keeping our signal handlers out of the helper processes that a user's environment forks.

With them, a helper would ignore the SIGTERM by which its environment closes it.
"""

import os
import signal
import threading
from typing import Any

for_helpers: dict[int, Any] = {}
"""By signal, the handler that a forked child gets in place of its parent's."""

_forking = threading.local()


def _hold() -> None:
    """A signal that came before the child had its handlers would be lost."""
    _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, for_helpers)


def _release() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, _forking.mask)


def _enter_child() -> None:
    for number, handler in for_helpers.items():
        signal.signal(number, handler or signal.SIG_DFL)
    for_helpers.clear()
    _release()


os.register_at_fork(before=_hold, after_in_parent=_release, after_in_child=_enter_child)
