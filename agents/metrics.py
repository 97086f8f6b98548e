"""What models report as they learn, on its way to the columns of the learner's log."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..models.interface import Arrays, nest, unnest
from ..store.logs import TEXT_COLUMNS

LOSSES = ("transition_loss", "duration_loss", "reward_loss", "affordance_loss")
COUNTS = ("env_steps", "transitions", "affordance_set_size")
COLUMNS = (*COUNTS, *LOSSES, "masked_share", "steps_per_second", "seconds")
_ROWS = "rows"  # under "sums" in older checkpoints: one count of rows for all metrics
_TAKEN = {*COLUMNS, *TEXT_COLUMNS, _ROWS} - {*LOSSES}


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


class Means:
    """Each metric's mean over the rows of the updates that reported it."""

    def __init__(self) -> None:
        self._sums: Counter[str] = Counter()
        self._rows: Counter[str] = Counter()

    def add(self, means: Mapping[str, float], rows: int) -> None:
        self._sums.update({name: float(mean) * rows for name, mean in means.items()})
        self._rows.update(dict.fromkeys(means, rows))

    def result(self) -> dict[str, float]:
        return {name: total / self._rows[name] for name, total in self._sums.items()}

    def save(self) -> Arrays:
        sums, rows = (
            {k: np.array(x) for k, x in each.items()} for each in (self._sums, self._rows)
        )
        return nest("sums", sums) | nest("summed_rows", rows)

    def restore(self, arrays: Arrays) -> None:
        sums, rows = (
            {name: x.item() for name, x in unnest(prefix, arrays).items()}
            for prefix in ("sums", "summed_rows")
        )
        if _ROWS in sums:  # and of the others, only the documented ones were meant for the log
            known = [name for name in (*LOSSES, "masked_share") if name in sums]
            sums, rows = {name: sums[name] for name in known}, dict.fromkeys(known, sums[_ROWS])
        self._sums, self._rows = Counter(sums), Counter(rows)
