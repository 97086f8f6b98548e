"""Collecting from a log: its rows are handed out in their order, each once."""

import numpy as np

from ...envs.logs.tries import Tries
from ...envs.simulators.experience import Experience
from ...models.objects.lifting import Calls, lift
from ...store.arrays import Stateful
from ..messages import Guidance


def block_of(tries: Tries, index: np.ndarray) -> Experience | Calls:
    """Some of a log's rows, as an actor would have sent them."""
    rows = tries.rows.rows(index)
    if not tries.situations:
        return rows
    types = [list(x.values()) for x in tries.vocabulary.options.values()]
    pairs = zip((tries.situations[x] for x in index), rows.option, strict=True)
    return Calls.of(rows, [lift(x.before, x.after, x.arguments, types[y]) for x, y in pairs])


class LogCollector(Stateful):
    """Goes on from the row at which its last block ended. It has no use for guidance."""

    STATE = ("_row",)

    def __init__(self, tries: Tries, block_size: int) -> None:
        self._tries, self._block_size, self._row = tries, block_size, 0
        self._steps = np.append(0, tries.rows.duration.cumsum())  # before each row

    def use(self, guidance: Guidance) -> None:
        pass

    def collect(self, rng: np.random.Generator) -> Experience | Calls:
        """Whole tries, until they have taken `block_size` steps."""
        start, wanted = self._row, self._steps[self._row] + self._block_size
        self._row = min(int(self._steps.searchsorted(wanted)), self._tries.rows.size)
        return block_of(self._tries, np.arange(start, self._row))

    def single_steps(self) -> None:
        return None

    def close(self) -> None:
        pass
