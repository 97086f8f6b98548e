"""Proposing features for floats that make jumps or contacts."""

from collections.abc import Collection

import numpy as np

from .changes import Changes
from .rules import JUMPED, Rule
from .settings import Discovering


def jump_features(changes: Changes, settings: Discovering, in_use: Collection[Rule]) -> list[Rule]:
    """One for each float that has jumped, those that did most often first.

    One that is in use keeps its threshold, as its option has learned by that.
    """
    known = {x.component: x for x in in_use if x.kind == JUMPED}
    found: dict[Rule, int] = {}
    for component, shifts in zip(changes.quantities, changes.shifts, strict=True):
        least = known[component].before if component in known else _least_jump(shifts, settings)
        directions = np.sign(shifts) * (np.abs(shifts) > least) * ~changes.terminal
        if directions.any():
            is_switch = _is_switch(changes.in_order(directions), settings)
            new = Rule(JUMPED, component, least, int(is_switch))
            found[known.get(component, new)] = np.count_nonzero(directions)
    return sorted(found, key=lambda rule: (rule not in in_use, -found[rule]))


def _least_jump(shifts: np.ndarray, settings: Discovering) -> float:
    """Far beyond the usual change. Of a number that is mostly at rest, more than its jitter."""
    sizes = np.abs(shifts)
    usual = np.quantile(sizes, 1 - settings.jump_share)
    return float(max(usual * settings.jump_ratio, sizes.max() / settings.jump_ratio))


def _is_switch(directions: np.ndarray, settings: Discovering) -> bool:
    """Whether it jumps both ways, and then stays. A contact is a spike, or a burst of jumps.

    Args:
        directions: For each step in their order: 1 for a jump up, −1 for one down, and else 0.
    """
    jumps = directions != 0
    both_ways = min(np.sum(directions > 0), np.sum(directions < 0)) > 0
    in_a_row = np.sum(jumps[1:] & jumps[:-1])
    return bool(both_ways and in_a_row <= settings.lasting_change * jumps.sum())
