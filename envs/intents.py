"""Intents: outcomes that are worth having (Definition 1)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Intent:
    """Judges a whole transition: `completed(before, option, after)`, where `option` is a name.

    `before` and `after` are state ids in a table, and dictionaries of features in a simulator.
    """

    completed: Callable[[Any, str, Any], bool]
