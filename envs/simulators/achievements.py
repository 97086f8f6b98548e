"""Rates of a domain's achievements over episodes, and the score that sums them up."""

from collections.abc import Mapping

import numpy as np

from .experience import Experience


def score(rates: np.ndarray) -> float:
    """The geometric mean of the rates in percent, each raised by one. Rare ones weigh most."""
    return float(np.expm1(np.log1p(100 * rates).mean()))


class Achievements:
    """Counts the episodes that end in the rows it is given, and those with each achievement."""

    def __init__(self, columns: Mapping[str, int]) -> None:
        """An achievement is a feature that is not zero at the end. `columns` says which."""
        self._columns, self._counts = columns, np.zeros(1 + len(columns), int)

    def add(self, rows: Experience) -> None:
        last = rows.next_features[rows.terminal | rows.truncated][:, list(self._columns.values())]
        self._counts += [len(last), *np.count_nonzero(last, axis=0)]

    def figures(self) -> dict[str, float]:
        """By column of a log."""
        if not (self._columns and self._counts[0]):
            return {}
        rates = self._counts[1:] / self._counts[0]
        named = {f"achieved_{name}": rate for name, rate in zip(self._columns, rates, strict=True)}
        return {key: round(float(x), 6) for key, x in ({"score": score(rates)} | named).items()}

    def save(self) -> dict[str, np.ndarray]:
        return {"achievements": self._counts.copy()}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._counts = arrays.get("achievements", self._counts).copy()
