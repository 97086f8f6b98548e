"""The settings of discovery."""

from dataclasses import dataclass

from ...store.settings import FRACTION, POSITIVE, count, setting, switch


@dataclass(frozen=True)
class Discovering:
    """Discovery, where no features, intents or options are given"""

    # fmt: off
    discover: bool = setting(True, switch, "",
        "find features and intents, or else learn only the reward's option")
    intent_slots: int = setting(12, count(1, 256), "N", "the most intents at a time")
    feature_slots: int = setting(8, count(1, 32), "N", "the most features at a time")
    discovery_start: int = setting(2000, count(1), "N", "steps before the first search")
    discovery_growth: float = setting(0.1, POSITIVE, "X",
        "it searches again once the steps have grown by this share")
    sparse_rewards: float = setting(0.02, FRACTION, "X",
        "it begins only where at most this share of steps is rewarded")
    least_events: int = setting(3, count(1), "N", "how often an event must have been seen")
    move_share: float = setting(0.25, FRACTION, "X",
        "an action is a move if it changes this share of what the busiest one does")
    lasting_change: float = setting(0.25, FRACTION, "X",
        "a feature's new value is changed by at most this share of moves")
    lasting_return: float = setting(0.03, FRACTION, "X", "and is changed back by at most this")
    twin_overlap: float = setting(0.9, FRACTION, "X",
        "findings that share this much of their steps are merged")
    trial_tries: int = setting(30, count(1), "N",
        "a feature is judged after so many rewarded tries, and so many with an unusual value")
    # fmt: on
