"""Telling users of a fault in their simulator, features, options or intents."""

import traceback
from pathlib import Path

from ..inputs import UsageError

_OURS = str(Path(__file__).parent)


class SimulatorFault(UsageError):
    """Names the mistake, and the part of the domain that made it."""


class SimulatorLost(Exception):
    """A simulator has taken down the process that ran it."""


def raised(who: str, error: Exception) -> SimulatorFault:
    """With the traceback from where the user's code was entered."""
    if isinstance(error, SimulatorFault):
        return error
    frames = [x for x in traceback.extract_tb(error.__traceback__) if _OURS not in x.filename]
    lines = "".join(traceback.format_list(frames)).rstrip()
    return SimulatorFault(f"{who} raised {type(error).__name__}: {error}\n{lines}".rstrip())
