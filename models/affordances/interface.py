"""What an affordance set over features must answer."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ...envs.simulators.experience import Experience

Affords = Callable[[np.ndarray], np.ndarray]
"""A fixed set: from states [N, F] to a mask [N, O]."""


def are_affordable(affords: Affords, rows: Experience) -> np.ndarray:
    """[N]: whether each row's option was in the set, in the state where it began."""
    return affords(rows.features)[np.arange(rows.size), rows.option]


class AffordanceModel(Protocol):
    def estimate(
        self, states: np.ndarray, tries: np.ndarray, completions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Which options are affordable, and their chances of completing an intent, both [N, O].

        Args:
            states: [N, F]
            tries: [N, O], each pair's own so far. [N, 1] stands for the same for all options.
            completions: [N, O], those of its tries that completed an intent.
        """
        ...


class FixedSet(NamedTuple):
    """A set that is given, and so the same whatever has been tried."""

    affords: Affords

    def estimate(
        self, states: np.ndarray, tries: np.ndarray, completions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.affords(states), np.ones(tries.shape)
