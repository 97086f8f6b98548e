"""Intents: outcomes that are worth having (Definition 1)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Intent:
    """An outcome that is worth having, stated on a whole transition.

    Args:
        completed: `completed(before, option, after)` says whether it was achieved. `option` is a
            name. The others are state ids in a table, and dictionaries of features in a simulator.
    """

    completed: Callable[[Any, str, Any], bool]
