"""Reading the intents that a researcher writes down as a function of state and option name."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ...envs import Domain, UsageError

Outcome = TypeVar("Outcome")
Statement = Callable[[int, str], Mapping[Outcome, float] | Outcome | None]
"""For a state and an option's name: outcomes with their probabilities, one outcome, or none."""


@dataclass(frozen=True, eq=False)
class Stated:
    """Every intended outcome of every pair. An outcome is a run of whole numbers."""

    domain: Domain
    row: np.ndarray  # [N]: s·O + o
    probability: np.ndarray  # [N]
    length: np.ndarray  # [N]
    numbers: np.ndarray  # all the runs, end to end

    def require(self, holds: np.ndarray, what: str) -> None:
        """Refuses the first outcome for which `holds` [N] is false."""
        if not holds.all():
            state, option = divmod(self.row[holds.argmin()], self.domain.num_options)
            raise _wrong(state, self.domain.option_names[option], what)


def read(domain: Domain, intent: Statement[Any]) -> Stated:
    rows, chances, outcomes = [], [], []
    pairs = itertools.product(range(domain.num_states), domain.option_names)
    for row, (state, option) in enumerate(pairs):
        if (given := intent(state, option)) is None:
            continue
        distribution = given.items() if isinstance(given, Mapping) else [(given, 1.0)]
        if not distribution:
            raise _wrong(state, option, "have an outcome, or be None")
        for outcome, chance in distribution:
            run = outcome if isinstance(outcome, tuple | list) else (outcome,)
            if not all(isinstance(number, int | np.integer) for number in run):
                raise _wrong(state, option, f"be made of whole numbers, unlike {outcome!r}")
            rows.append(row)
            chances.append(chance)
            outcomes.append(run)
    if not rows:
        raise UsageError("The function returned None for every pair, so there is no intent.")
    row, chance = np.array(rows), np.array(chances, float)
    total = np.bincount(row, chance)[row]
    numbers = np.fromiter(itertools.chain.from_iterable(outcomes), int)
    stated = Stated(domain, row, chance, np.array(list(map(len, outcomes))), numbers)
    stated.require((chance >= 0) & (abs(total - 1) < 1e-6), "have probabilities that sum to one")
    chance /= total
    return stated


def _wrong(state: int, option: str, what: str) -> UsageError:
    return UsageError(f"The intent of {option!r} in state {state} must {what}.")
