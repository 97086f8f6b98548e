"""Telling users of a fault in their simulator, features, options or intents."""

import re
import traceback
from collections.abc import Callable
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


class SimulatorFault(UsageError):
    """Names the mistake, and the part of the domain that made it."""


class CannotMake(SimulatorFault):
    """An instance of the environment could not be made."""


class SimulatorLost(Exception):
    """A simulator has taken down the process that ran it."""


class Enough(BaseException):
    """Ends a trial from within a call, past all that would take it for a user's error."""


def raised(who: str, error: BaseException) -> SimulatorFault:
    """With the traceback from where the user's code was entered."""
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
    """As `raised`, for a method of the environment, whose wrappers trip over the old interface."""
    if _SIGNS_OF_OLD_GYM.search(str(error)):
        return SimulatorFault(f"The environment's {method}() does not fit: {error}. {OLD_GYM}")
    return raised(f"The environment's {method}(){when}", error)


def make_instance(make: Callable[..., Any], **arguments: Any) -> Any:
    """A new environment, or a `CannotMake` that says where making it failed."""
    try:
        return make(**arguments)
    except UsageError as error:
        raise CannotMake(str(error)) from error
    except ERRORS as error:
        raise CannotMake(str(raised("Making the environment", error))) from error
