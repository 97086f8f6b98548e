"""What models report as they learn, on its way to the columns of the learner's log."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from ..store.arrays import Stateful
from ..store.logs import TEXT_COLUMNS

LOSSES = ("transition_loss", "duration_loss", "reward_loss", "affordance_loss")
COUNTS = ("env_steps", "transitions", "affordance_set_size")
COLUMNS = (*COUNTS, *LOSSES, "masked_share", "steps_per_second", "seconds")
_TAKEN = {*COLUMNS, *TEXT_COLUMNS, "rows"} - {*LOSSES}


def as_columns(**reports: Mapping[Any, float] | None) -> dict[str, float]:
    """Merges what each part has reported. A metric keeps its name, unless that is taken: then
    the part's name goes in front."""
    named = [
        (part, str(key), x) for part, each in reports.items() for key, x in (each or {}).items()
    ]
    uses = Counter(name for _, name, _ in named if name not in LOSSES)

    def is_free(name: str) -> bool:
        return bool(name) and name not in _TAKEN and uses[name] < 2

    return {name if is_free(name) else f"{part}_{name}": x for part, name, x in named}


class Means(Stateful):
    """Each metric's mean over the rows of the updates that reported it."""

    STATE = ("_sums", "_summed_rows")

    def __init__(self) -> None:
        self._sums: dict[str, Any] = {}
        self._summed_rows: dict[str, Any] = {}

    def add(self, means: Mapping[str, float], rows: int) -> None:
        for name, mean in means.items():
            self._sums[name] = self._sums.get(name, 0) + float(mean) * rows
            self._summed_rows[name] = self._summed_rows.get(name, 0) + rows

    def result(self) -> dict[str, float]:
        return {name: float(total / self._summed_rows[name]) for name, total in self._sums.items()}
