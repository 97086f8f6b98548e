"""What users may ask of a stored model."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, Generic, TypeVar

import numpy as np

from ...envs import Domain, Simulator, UsageError
from ...envs.inputs import unknown
from ...store.arrays import Arrays
from ..interface import Forecast

LEAST_CHANCE = 1e-3  # of an outcome that a forecast lists
World = TypeVar("World", Domain, Simulator)


class LearnedModel(ABC, Generic[World]):
    """A run's model and affordances. `options` are the names of its options."""

    def __init__(self, domain: World) -> None:
        self.domain, self.options = domain, domain.option_names

    def affordable(self, state: Any) -> list[str]:
        """The names of the options that are affordable in a state.

        Args:
            state: An id, or a dictionary of features.
        """
        return [self.options[option] for option in np.flatnonzero(self._affordable(state))]

    def predict(self, state: Any, option: str) -> Forecast | None:
        """What an option does, or None where the model has learned nothing: it is a partial one.

        Args:
            state: An id, or a dictionary of features.
            option: Its name.
        """
        if option not in self.options:
            raise unknown("option", option, self.options)
        if (forecast := self._predict(state, self.options.index(option))) is None:
            return None
        return replace(forecast, outcomes=sorted(forecast.outcomes, key=lambda x: -x[1]))

    @abstractmethod
    def toward(self, goal: Any) -> Arrays:
        """A policy that heads for the `goal`, in the form in which a run stores one."""

    def _affordable(self, state: Any) -> np.ndarray:
        """[O]. A model whose options take arguments overrides `affordable` and `predict`
        instead."""
        raise NotImplementedError

    def _predict(self, state: Any, option: int) -> Forecast | None:
        raise NotImplementedError


def no_way(seen: bool) -> UsageError:
    why = "no option that it has learned leads there" if seen else "it knows no state that meets it"
    return UsageError(
        f"The model knows no way to the goal: {why}. Learn for longer, or with an intent for it."
    )
