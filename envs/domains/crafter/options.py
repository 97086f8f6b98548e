"""Crafter's options: 22 skills, and up to 178 more that are limited variants or of no use."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

from .game import ACHIEVEMENTS, ACTIONS
from .scene import ANY_DISTANCE, Scene
from .skills import SCRIPTS, Script

PATIENCE = 100  # steps


class Scripted(NamedTuple):
    name: str
    script: Callable[[Scene], Script]
    max_steps: int = PATIENCE
    aim: str | None = None  # an achievement


def all_options() -> list[Scripted]:
    """The skills first; then variants and useless options, mixed so that any cut has both."""
    skills = [_skill(aim, aim) for aim in ACHIEVEMENTS]
    ranged = [_skill(f"{x}_within_{n}", x, within=n) for n in (12, 3, 24, 6) for x in ACHIEVEMENTS]
    hasty = [_skill(f"{x}_for_{n}", x, max_steps=n) for n in (25, 8) for x in ACHIEVEMENTS]
    mixed = zip_longest(ranged, _useless(), hasty)
    return skills + [option for group in mixed for option in group if option]


def _skill(name: str, aim: str, within: int = ANY_DISTANCE, max_steps: int = PATIENCE) -> Scripted:
    return Scripted(name, partial(SCRIPTS[aim], within=within), max_steps, aim)


def _useless() -> Iterator[Scripted]:
    left, right, up, down = (action for action in ACTIONS if action.startswith("move_"))
    patterns = {way.replace("move", "walk"): [way] for way in (left, right, up, down)}
    patterns |= {"wait": ["noop"], "pace": [left, right], "bob": [up, down]}
    patterns |= {"circle": [left, up, right, down]}
    for steps in (4, 8, 2, 12, 6):
        for name, pattern in patterns.items():
            yield Scripted(f"{name}_{steps}", partial(_repeat, pattern), steps)
    for steps in (1, 3, 16):
        for name in ("wait", "pace"):
            yield Scripted(f"{name}_{steps}", partial(_repeat, patterns[name]), steps)


def _repeat(pattern: Sequence[str], scene: Scene) -> Script:
    while True:
        for action in pattern:
            yield ACTIONS.index(action)
