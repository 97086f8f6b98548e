"""The settings of discovery."""

from dataclasses import dataclass

from ...store.settings import (
    NOT_NEGATIVE,
    POSITIVE,
    Usual,
    count,
    number,
    setting,
    switch,
)

LEAST_EVENTS = 3  # how often something must have happened, before discovery goes by it
NEARLY_ALL = 0.9  # the share of some steps that discovery takes for all of them

FACTOR = number("a number from 1 up", lambda x: x >= 1)


@dataclass(frozen=True)
class Discovering:
    """Discovery of features and intents"""

    # fmt: off
    discover: bool = setting(True, switch, "",
        "find features and intents, or else learn only the reward's option")
    discover_more: bool = setting(None, switch, "",
        "also beside those that are given (default: only if no intents or options are)")
    intent_slots: int = setting(24, count(1, 256), "N", "the most intents at a time")
    feature_slots: int = setting(12, count(1, 32), "N", "the most features at a time")
    discovery_start: int = setting(2000, count(1), "N", "steps before the first search")
    discovery_growth: float = setting(0.1, POSITIVE, "X",
        "it searches again once the steps have grown by this share")
    mined_megabytes: int = setting(16, count(1), "N", "of the newest steps that it searches")
    jump_ratio: float = setting(Usual(30.0), NOT_NEGATIVE, "X",
        "a float jumps if it changes by this many times its usual change; 0 reads no floats "
        "(default: 30, or 0 with goals)")
    trial_tries: int = setting(30, count(1), "N",
        "a feature is judged after so many rewarded tries, and so many with an unusual value")
    second_chance: float = setting(4.0, FACTOR, "X",
        "one of no use may return once the run is this many times as old")
    practice_successes: float = setting(10.0, NOT_NEGATIVE, "X",
        "an option's exploration bonus is halved by so many successes; 0 for never")
    # fmt: on
