"""Noticing that a user's simulator has failed or hangs, and telling the user where."""

import ctypes
import re
import threading
import time
import traceback
from collections.abc import Callable
from multiprocessing.sharedctypes import RawArray
from pathlib import Path
from typing import Any

from ..inputs import UsageError

ERRORS = Exception, SystemExit  # what users' code may raise; `sys.exit` must not pass for success
OLD_GYM = (
    "It seems to follow the old Gym interface. In Gymnasium, reset(self, *, seed=None, "
    "options=None) returns (observation, info), and step returns (observation, reward, terminated, "
    "truncated, info). Port it, or adapt it with the package Shimmy."
)

_NOT_THEIRS = str(Path(__file__).parent), "gymnasium/core.py", "gymnasium/wrappers/common.py"
_SIGNS_OF_OLD_GYM = re.compile("unexpected keyword argument '(seed|options)'|expected 5, got 4")

POLL_SECONDS = 0.25
STARTING_CALLS = 4  # building the domain, making an environment, a reset and a step
SLACK = 10
CLOSING_SECONDS = 2.0  # for an environment's `close`


class SimulatorFault(UsageError):
    """A mistake in a user's domain. The message names it, and the part that made it."""


class CannotMake(SimulatorFault):
    """An instance of the environment could not be made."""


class SimulatorLost(Exception):
    """A simulator has ended the process that ran it."""


class Enough(BaseException):
    """Ends a trial or a probe from within a call.

    It is no `Exception`, so that nothing on its way takes it for a user's error.
    """


def raised(who: str, error: BaseException) -> SimulatorFault:
    """The fault to report for an error of `who`, with the traceback of the user's code alone."""
    if isinstance(error, SimulatorFault):
        return error
    frames = traceback.extract_tb(error.__traceback__)
    frames = [x for x in frames if not any(path in x.filename for path in _NOT_THEIRS)]
    lines = "".join(traceback.format_list(frames)).rstrip()
    what = f"raised {type(error).__name__}: {error}"
    if isinstance(error, SystemExit):
        what = f"called sys.exit({error.code!r}), which would end the run."
    return SimulatorFault(f"{who} {what}\n{lines}".rstrip())


def env_raised(method: str, error: BaseException, when: str = "") -> SimulatorFault:
    """The fault to report for an error in a method of the environment.

    If the error is a sign of the old Gym interface, the message says so.
    """
    if _SIGNS_OF_OLD_GYM.search(str(error)):
        return SimulatorFault(f"The environment's {method}() does not fit: {error}. {OLD_GYM}")
    return raised(f"The environment's {method}(){when}", error)


def make_instance(make: Callable[..., Any], **arguments: Any) -> Any:
    """Makes a new environment, or raises a `CannotMake` that says where that failed."""
    try:
        return make(**arguments)
    except UsageError as error:
        raise CannotMake(str(error)) from error
    except ERRORS as error:
        raise CannotMake(str(raised("Making the environment", error))) from error


class Pulse:
    """Counts the calls that some processes make to a simulator, to tell a hang from slowness.

    A process calls `beat` before each call, and `rest` when it has no use for the simulator. Its
    count is negative while it rests.
    """

    def __init__(self, processes: int = 1) -> None:
        self.processes, self._calls = processes, RawArray(ctypes.c_int64, processes)

    def beat(self, process: int) -> None:
        self._calls[process] = abs(self._calls[process]) + 1

    def rest(self, process: int) -> None:
        self._calls[process] = -abs(self._calls[process])

    def watch(self, seconds: float, on_hang: Callable[[], object]) -> None:
        """Starts a thread that calls `on_hang` if a call to the simulator hangs."""
        threading.Thread(target=self._watch, args=(seconds, on_hang), daemon=True).start()

    def _watch(self, seconds: float, on_hang: Callable[[], object]) -> None:
        """Polls the counts until one call has lasted `seconds`, and `SLACK` times the longest yet.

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
