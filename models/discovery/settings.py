"""The settings of discovery."""

from dataclasses import dataclass

from ...store.settings import (
    FRACTION,
    NOT_NEGATIVE,
    POSITIVE,
    Usual,
    count,
    number,
    setting,
    switch,
)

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
    least_events: int = setting(3, count(1), "N", "how often an event must have been seen")
    move_share: float = setting(0.25, FRACTION, "X",
        "an action is a move if it changes this share of what the busiest one does")
    above_noise: float = setting(3.0, FACTOR, "X",
        "what actions bring about is this many times as frequent as what happens anyway")
    lasting_change: float = setting(0.25, FRACTION, "X",
        "a feature's new value is changed by at most this share of moves")
    lasting_return: float = setting(0.03, FRACTION, "X", "and is changed back by at most this")
    jump_share: float = setting(0.05, FRACTION, "X",
        "a float's usual change is the one that only this share of steps exceeds")
    jump_ratio: float = setting(Usual(30.0), NOT_NEGATIVE, "X",
        "a jump is this many times as large; 0 reads no floats (default: 30, or 0 with goals)")
    twin_overlap: float = setting(0.9, FRACTION, "X",
        "findings that share this much of their steps are merged")
    hysteresis: float = setting(1.25, FACTOR, "X",
        "by which thresholds and choices favour a finding that is in use")
    trial_tries: int = setting(30, count(1), "N",
        "a feature is judged after so many rewarded tries, and so many with an unusual value")
    second_chance: float = setting(4.0, FACTOR, "X",
        "one of no use may return once the run is this many times as old")
    practice_successes: float = setting(10.0, NOT_NEGATIVE, "X",
        "an option's exploration bonus is halved by so many successes; 0 for never")
    # fmt: on
