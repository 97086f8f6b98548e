"""Features from a Gymnasium observation space, with no code of the user's."""

from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from ..inputs import UsageError
from .custom import MAX_FEATURES

MOST_EXACT = 256  # values of a whole number in a Box that are always told apart
MOST_BINS, LEAST_BINS, USUAL_CELLS = 50, 4, 2500


class Reader(NamedTuple):
    """Reads one part of an observation. Text has no features."""

    name: str
    path: tuple[Any, ...]  # the keys that lead to it
    sizes: dict[str, int]
    read: Callable[[Any], list[int]]
    cut: int = 0  # how many of its numbers are cut into cells


def usual_bins(space: Any) -> int:
    """As fine as counts can fill: wide cells hide where the agent is, and plans suffer for it.

    0 if nothing has to be cut.
    """
    cut = sum(part.cut for part in readers(space, 0))
    return cut and min(max(round(USUAL_CELLS ** (1 / cut)), LEAST_BINS), MOST_BINS)


def readers(space: Any, bins: int, name: str = "", path: tuple[Any, ...] = ()) -> Iterator[Reader]:
    """`bins` is 0 where nobody has chosen any."""
    from gymnasium import spaces

    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        for key, part in parts:
            inner = f"{name or 'observation'}[{key}]" if name or key != str(key) else str(key)
            yield from readers(part, bins, inner, (*path, key))
        return
    name = name or "observation"
    if isinstance(space, spaces.Discrete):
        start = int(space.start)
        yield Reader(name, path, {name: int(space.n)}, lambda value: [value - start])
    elif isinstance(space, spaces.MultiDiscrete):
        yield _whole_numbers(name, path, space.start, space.nvec)
    elif isinstance(space, spaces.MultiBinary):
        yield _whole_numbers(name, path, np.zeros(space.shape, int), np.full(space.shape, 2))
    elif isinstance(space, spaces.Box):
        yield _box(name, path, space, bins)
    elif path and np.dtype(getattr(space, "dtype", None)).kind == "U":
        yield Reader(name, path, {}, lambda value: [])
    else:
        raise UsageError(
            f"The environment's {_part(name)} is a {type(space).__module__}."
            f"{type(space).__name__}, of which tapm cannot make features. Use from_simulator, and "
            "say what they are."
        )


def features_of(parts: list[Reader]) -> Callable[[Any, dict], dict[str, int]]:
    names = [name for part in parts for name in part.sizes]
    steps = [([itemgetter(key) for key in part.path], part.read) for part in parts]

    def features(observation: Any, info: dict) -> dict[str, int]:
        values = []
        for path, read in steps:
            value = observation
            for step in path:
                value = step(value)
            values += read(value)
        return dict(zip(names, values, strict=True))

    return features


def _whole_numbers(name: str, path: tuple, start: np.ndarray, sizes: np.ndarray) -> Reader:
    first = start.ravel().astype(int)
    return Reader(name, path, _named(name, sizes), lambda x: (np.ravel(x) - first).tolist())


def _box(name: str, path: tuple, space: Any, bins: int) -> Reader:
    """Equal cells between the bounds. A value beyond them counts to the outermost cell."""
    low, high = space.low.astype(float), space.high.astype(float)
    # Many environments write "no bound" as the largest number of their type.
    if not space.is_bounded() or max(np.abs(low).max(), np.abs(high).max()) > 1e30:
        raise UsageError(
            f"The environment's {_part(name)} is an unbounded Box, which cannot be cut into "
            "--bins. Give it bounds with a wrapper, or use from_simulator and your own features."
        )
    whole = space.dtype.kind != "f"
    span = high - low + whole
    if whole and span.max() <= max(bins, MOST_EXACT):
        return _whole_numbers(name, path, low, span)
    bins = bins or MOST_BINS
    sizes = np.minimum(span, bins) if whole else np.where(span > 0, bins, 1)
    first, scale, last = (x.ravel() for x in (low, sizes / np.where(span > 0, span, 1), sizes - 1))

    def read(value: Any) -> list[int]:
        cells = np.minimum(np.maximum((np.ravel(value) - first) * scale, 0), last)
        return np.floor(cells).tolist()  # a NaN stays one, and is refused as a feature

    return Reader(name, path, _named(name, sizes), read, cut=sizes.size)


def _named(name: str, sizes: np.ndarray) -> dict[str, int]:
    if sizes.size > MAX_FEATURES:
        raise UsageError(
            f"The environment's {_part(name)} has {sizes.size:,} numbers, and the limit is "
            f"{MAX_FEATURES:,}. Use from_simulator, with a few features that matter."
        )
    return {f"{name}{list(at) if at else ''}": int(size) for at, size in np.ndenumerate(sizes)}


def _part(name: str) -> str:
    return name if name.startswith("observation") else f"observation {name!r}"
