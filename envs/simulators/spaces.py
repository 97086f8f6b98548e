"""Reading Gymnasium's spaces and the observations in them.

A space is a tree: `Dict` and `Tuple` are its branches, and arrays and texts its leaves. A text is
read as a fixed number of bits, so that a network can take it.
"""

import math
import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from functools import lru_cache
from hashlib import blake2b
from itertools import pairwise
from typing import Any

import numpy as np

from .faults import SimulatorFault

Path = tuple[Any, ...]  # the keys that lead to a leaf

TEXT_BITS = 256  # Stored networks depend on this number and on `bits_of`, so neither may change.
SAMPLES = 32  # that must agree before a space is taken to hold only one text

_WORD = re.compile(r"\w+|\S")


def leaves(space: Any, as_declared: bool = False, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each leaf with its path. The keys of a `Dict` are sorted, unless `as_declared` is set."""
    from gymnasium import spaces

    if isinstance(space, spaces.Dict):
        keys = space if as_declared else sorted(space, key=lambda x: (type(x).__name__, x))
        for key in keys:
            yield from leaves(space[key], as_declared, (*path, key))
    elif isinstance(space, spaces.Tuple):
        for index, part in enumerate(space):
            yield from leaves(part, as_declared, (*path, index))
    else:
        yield path, space


def name_of(path: Path) -> str:
    """The name of the observation's part at this path, as messages and features show it."""
    named = path and isinstance(path[0], str)
    first, rest = (path[0], path[1:]) if named else ("observation", path)
    return first + "".join(f"[{key}]" for key in rest)


def at(tree: Any, path: Path) -> Any:
    """The part of an observation or an action that lies at this path."""
    for key in path:
        tree = tree[key]
    return tree


def rebuilt(space: Any, values: Mapping[Path, Any], path: Path = ()) -> Any:
    """The `values` nested as the space is. A leaf that has none becomes None."""
    from gymnasium import spaces

    if path in values:
        return values[path]
    if isinstance(space, spaces.Dict):
        return {key: rebuilt(part, values, (*path, key)) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(rebuilt(part, values, (*path, key)) for key, part in enumerate(space))
    return None


def is_array_space(space: Any) -> bool:
    from gymnasium import spaces

    kinds = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    return isinstance(space, kinds)


def as_numpy(given: Any, dtype: Any = None) -> np.ndarray:
    """Copies a number or an array of any library into NumPy, even from a GPU."""
    return np.array(given.detach().cpu() if hasattr(given, "detach") else given, dtype)


def plain_copy(tree: Any) -> Any:
    """A copy of an observation that later steps cannot change, with all arrays as NumPy's."""
    if isinstance(tree, Mapping):
        return {key: plain_copy(part) for key, part in tree.items()}
    if isinstance(tree, tuple | list):
        return tuple(map(plain_copy, tree))
    return as_numpy(tree) if hasattr(tree, "__array__") else deepcopy(tree)


def bounds(space: Any) -> tuple[np.ndarray, np.ndarray]:
    """The least and the largest value of each number of a leaf, as floats in its shape."""
    from gymnasium import spaces

    if isinstance(space, spaces.Box):
        return space.low.astype(float), space.high.astype(float)
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape), np.ones(space.shape)
    low = np.asarray(space.start, float)
    return low, low + (space.n if isinstance(space, spaces.Discrete) else space.nvec) - 1


def is_text(space: Any) -> bool:
    return np.dtype(getattr(space, "dtype", None)).kind == "U"


def can_vary(space: Any) -> bool:
    """Whether a space of texts holds more than one text. If not, there is nothing to read."""
    try:
        space = deepcopy(space)
        space.seed(0)
        first, *others = (space.sample() for _ in range(SAMPLES))
        return any(text != first for text in others) or space.contains(f"{first} more")
    except NotImplementedError:
        return True


@lru_cache(maxsize=4096)
def bits_of(text: str) -> np.ndarray:
    """Turns a text into `TEXT_BITS` bits.

    Each word sets two bits, chosen by its hash, and each pair of neighbouring words sets one. Two
    words hardly ever share both their bits, and the pairs tell "red on blue" from "blue on red".
    The result is shared between calls, and so cannot be written to.
    """
    bits, words = np.zeros(TEXT_BITS, bool), _WORD.findall(text)
    for word in words:
        bits[_places(word, 2)] = True
    for pair in pairwise(words):
        bits[_places(" ".join(pair), 1)] = True
    bits.flags.writeable = False
    return bits


def _places(text: str, count: int) -> list[int]:
    """Chooses `count` of the 256 bits for a text, one by each byte of its hash."""
    return list(blake2b(text.encode(errors="replace"), digest_size=count).digest())


def is_blank(observation: Any) -> bool:
    """Whether an observation is None or NaN, or has a part that is."""
    if isinstance(observation, Mapping):
        return any(map(is_blank, observation.values()))
    if isinstance(observation, tuple | list):
        return any(map(is_blank, observation))
    if isinstance(observation, float) or hasattr(observation, "__array__"):
        numbers = as_numpy(observation)
        return numbers.dtype.kind == "f" and bool(np.isnan(numbers).any())
    return observation is None


def check_shape(space: Any, observation: Any) -> None:
    """Refuses an observation of the wrong size, which NumPy might broadcast in silence."""
    if _wrong_part(space, observation):
        raise misfit(space, observation)


def misfit(space: Any, observation: Any) -> SimulatorFault:
    """The error for an observation of which no features can be made."""
    shown = " ".join(repr(observation).split())
    cause = _wrong_part(space, observation) or (
        f"observation {shown:.200} is not in its observation_space, {space!r:.200}"
    )
    return SimulatorFault(f"The environment's {cause}.")


def _wrong_part(space: Any, observation: Any) -> str:
    """Says which part is missing or has the wrong shape, if any."""
    for path, part in leaves(space):
        place = "".join(f"[{key!r}]" for key in path)
        try:
            given = at(observation, path)
        except (LookupError, TypeError):
            return f"observation has no part {place}, which its observation_space has"
        if part.shape is None:
            continue
        shape = given.shape if hasattr(given, "shape") else np.array(given, object).shape
        if math.prod(shape) != math.prod(part.shape):
            shapes = f"{tuple(shape)}, and its observation_space says {part.shape}"
            return f"observation{place} has the shape {shapes}"
    return ""
