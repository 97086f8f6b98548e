"""Gymnasium's spaces as trees: `Dict` and `Tuple` are the branches, and arrays the leaves."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

import numpy as np

Path = tuple[Any, ...]  # the keys that lead to a leaf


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
    """Of a part of the observation."""
    named = path and isinstance(path[0], str)
    first, rest = (path[0], path[1:]) if named else ("observation", path)
    return first + "".join(f"[{key}]" for key in rest)


def at(tree: Any, path: Path) -> Any:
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
    """A copy of a number or an array of any library. PyTorch's may track gradients, on a GPU."""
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
