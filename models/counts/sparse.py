"""Tables that take memory only for what has been seen."""

from collections.abc import Iterator

import numpy as np

from ...store.arrays import Stateful

CHUNK_NUMBERS = 2**20


class Numbering(Stateful):
    """Gives each distinct row of whole numbers an id, in the order in which they turn up."""

    STATE = ("rows",)

    def __init__(self, width: int, most: int) -> None:
        self.rows, self._most = np.zeros((0, width), np.int32), most
        self._ids: dict[bytes, int] = {}

    @classmethod
    def of(cls, rows: np.ndarray) -> "Numbering":
        """Of these distinct rows, and no more."""
        numbering = cls(rows.shape[1], len(rows))
        numbering.restore({"rows": rows})
        return numbering

    def add(self, rows: np.ndarray) -> np.ndarray:
        """The ids of `rows`, of which the new ones are remembered."""
        rows, known = rows.astype(np.int32), self._ids
        ids = np.array([known.setdefault(row.tobytes(), len(known)) for row in rows], int)
        if len(known) > self._most:
            raise MemoryError(f"Counts hold at most {self._most:,} states. Use fewer features.")
        if len(known) > len(self.rows):
            new, first = np.unique(ids, return_index=True)
            self.rows = np.concatenate([self.rows, rows[first[new >= len(self.rows)]]])
        return ids

    def find(self, rows: np.ndarray) -> np.ndarray:
        """The ids of `rows`, or −1."""
        return np.array([self._ids.get(row.tobytes(), -1) for row in rows.astype(np.int32)], int)

    def __deepcopy__(self, memo: dict) -> "Numbering":
        """Quicker than copying each key."""
        copy = Numbering(self.rows.shape[1], self._most)
        copy.rows, copy._ids = self.rows, dict(self._ids)
        return copy

    def restored(self) -> None:
        self._ids = {row.tobytes(): id_ for id_, row in enumerate(self.rows.astype(np.int32))}


def cells_of(
    keys: np.ndarray, rows: np.ndarray, width: int
) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """Looks up whole rows of a table whose cells have the sorted `keys`, row · width + column.

    Returns:
        The places in `keys` of the cells that these rows have, and where each of those belongs in
        a dense array [len(rows), width].
    """
    first, end = keys.searchsorted(rows * width), keys.searchsorted((rows + 1) * width)
    counts = end - first
    row = np.arange(len(rows)).repeat(counts)
    places = np.arange(len(row)) + (end - counts.cumsum())[row]
    return places, (row, keys[places] % width)


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, and which of them each row is."""
    found, which = np.unique(rows, axis=0, return_inverse=True)
    return found, which.ravel()


def chunks(count: int, numbers_each: int) -> Iterator[np.ndarray]:
    """0 to `count` − 1, in parts so small that a dense array for one part takes little memory."""
    size = max(CHUNK_NUMBERS // numbers_each, 1)
    return (np.arange(start, min(start + size, count)) for start in range(0, count, size))
