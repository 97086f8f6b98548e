"""What the agent makes of a mission's words."""

import itertools
import re

from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX

_KINDS = "key", "ball", "box"
_THING = rf"\b(?:the|a) (?:({'|'.join(COLOR_TO_IDX)}) )?({'|'.join(_KINDS)}|object)"
_WHOLE = rf".*goal.*|open (?:the|a) door|(?:pick up|go to|.*\b(?:get|fetch)) {_THING}"


def wanted(mission: str) -> set[tuple[int, int]]:
    """Each (type, colour) that fits the first thing named. None, if the way leads to a goal."""
    if "goal" in mission or not (named := re.search(_THING, mission)):
        return set()
    kinds = _KINDS if named[2] == "object" else [named[2]]
    colours = [named[1]] if named[1] else COLOR_TO_IDX
    return {(OBJECT_TO_IDX[x], COLOR_TO_IDX[y]) for x, y in itertools.product(kinds, colours)}


def is_understood(mission: str) -> bool:
    """Whether a goal square, any door or one wanted thing is all that it asks for."""
    return re.fullmatch(_WHOLE, mission) is not None
