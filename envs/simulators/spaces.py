"""Features from a Gymnasium observation space, with no code of the user's."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..inputs import UsageError
from .custom import MAX_FEATURES
from .observation_spec import part_of
from .text import is_text
from .trees import Path, at, bounds, is_array_space, leaves, name_of

MOST_EXACT = 256  # values of a whole number in a Box that are always told apart
MOST_CUT = 2  # numbers that are cut into cells unasked
COUNTABLE = 10**10  # feature tuples; of so many, a run often reaches only thousands
MOST_VALUES = 2048  # of all features together, for a factored model


class Reader(NamedTuple):
    """Reads one part of an observation. Text has no features."""

    name: str
    path: tuple[Any, ...]  # the keys that lead to it
    sizes: dict[str, int]
    read: Callable[[Any], list[int]]
    cut: int = 0  # how many of its numbers are cut into cells


def can_be_counted(space: Any) -> bool:
    """Whether it is a few whole numbers, so that counts need no bins and lose nothing."""
    arrays = [x for path, x in leaves(space) if not (path and is_text(x))]
    arrays = [x for x in arrays if 0 not in (x.shape or ())]
    if not all(is_array_space(x) and x.dtype.kind != "f" for x in arrays):
        return False
    parts = [part_of(x) for x in arrays]
    if any(x.is_grid or (x.is_ordered and x.sizes.max() > MOST_EXACT) for x in parts):
        return False
    sizes = [int(size) for part in parts for size in part.sizes]
    is_few = math.prod(sizes) <= COUNTABLE or sum(sizes) <= MOST_VALUES
    return is_few and 0 < len(sizes) <= MAX_FEATURES


def can_be_cut(space: Any) -> bool:
    """Whether it has so few quantities, and bounds on them, that counts could fill fine cells."""
    try:
        parts = readers(space, 2)
    except UsageError:
        return False
    rest = [size for part in parts if not part.cut for size in part.sizes.values()]
    return 0 < sum(part.cut for part in parts) <= MOST_CUT and math.prod(rest) <= MOST_EXACT


def readers(space: Any, bins: int) -> list[Reader]:
    return [_reader(name_of(path), path, part, bins) for path, part in leaves(space)]


def _reader(name: str, path: Path, space: Any, bins: int) -> Reader:
    from gymnasium import spaces

    if 0 in (space.shape or ()):
        return Reader(name, path, {}, lambda value: [])
    if isinstance(space, spaces.Discrete):
        start = int(space.start)
        return Reader(name, path, {name: int(space.n)}, lambda value: [value - start])
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        low, high = bounds(space)
        return _whole_numbers(name, path, low, high - low + 1)
    if isinstance(space, spaces.Box):
        return _box(name, path, space, bins)
    if path and is_text(space):
        return Reader(name, path, {}, lambda value: [])
    raise UsageError(
        f"The environment's {_part(name)} is a {type(space).__module__}."
        f"{type(space).__name__}, of which tapm cannot make features. Use from_simulator, and "
        "say what they are."
    )


def features_of(parts: list[Reader]) -> Callable[[Any, dict], dict[str, int]]:
    names = [name for part in parts for name in part.sizes]

    def features(observation: Any, info: dict) -> dict[str, int]:
        values = [x for part in parts for x in part.read(at(observation, part.path))]
        return dict(zip(names, values, strict=True))

    return features


def _whole_numbers(name: str, path: tuple, start: np.ndarray, sizes: np.ndarray) -> Reader:
    first = start.ravel().astype(int)
    return Reader(name, path, _named(name, sizes), lambda x: (np.ravel(x) - first).tolist())


def _box(name: str, path: tuple, space: Any, bins: int) -> Reader:
    """Equal cells between the bounds. A value beyond them counts to the outermost cell."""
    low, high = bounds(space)
    # Many environments write "no bound" as the largest number of their type.
    if not space.is_bounded() or max(np.abs(low).max(), np.abs(high).max()) > 1e30:
        raise UsageError(
            f"The environment's {_part(name)} is an unbounded Box, which cannot be cut into "
            "--bins. Leave that flag out, or give it bounds with a wrapper."
        )
    whole = space.dtype.kind != "f"
    span = high - low + whole
    if whole and span.max() <= max(bins, MOST_EXACT):
        return _whole_numbers(name, path, low, span)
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
    return {f"{name}{list(i) if i else ''}": int(size) for i, size in np.ndenumerate(sizes)}


def _part(name: str) -> str:
    return name if name.startswith("observation") else f"observation {name!r}"
