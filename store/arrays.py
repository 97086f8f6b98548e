"""Named arrays: the one form in which anything learned is stored or sent."""

import itertools
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

Arrays = dict[str, np.ndarray]


def nest(prefix: str, arrays: Arrays) -> Arrays:
    """Puts `prefix/` before each array's name."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays that are nested under `prefix`, with that taken off their names."""
    start = f"{prefix}/"
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


def numbered(prefix: str, arrays: Arrays) -> list[Arrays]:
    """The groups of arrays that are nested under `prefix`0, `prefix`1 and so on."""
    items = (unnest(f"{prefix}{n}", arrays) for n in itertools.count())
    return list(itertools.takewhile(bool, items))


class Stateful:
    """Gives a class `save` and `restore`, so that it only has to name what it keeps.

    Attributes:
        STATE: The attributes to keep. Each is stored under its name, less a leading `_`. It is a
            number, an array, a list of numbers, a dictionary of arrays, a named tuple of any of
            these, an object that has `save` and `restore` itself, or `None` if it is absent.
        MERGED: Attributes that have `save` and `restore`, and whose arrays get no prefix.
    """

    STATE: ClassVar[tuple[str, ...]] = ()
    MERGED: ClassVar[tuple[str, ...]] = ()

    def save(self) -> Arrays:
        """A copy of the state as named arrays, which later updates do not change."""
        arrays = flatten({name.lstrip("_"): getattr(self, name) for name in self.STATE})
        for name in self.MERGED:
            if (part := getattr(self, name)) is not None:
                arrays |= part.save()
        return arrays

    def restore(self, arrays: Arrays) -> None:
        """Takes up what `save` gave.

        Args:
            arrays: As `save` named them. Others are ignored.
        """
        for name in self.MERGED:
            if (part := getattr(self, name)) is not None:
                part.restore(arrays)
        for name in self.STATE:
            setattr(self, name, _restored(getattr(self, name), name.lstrip("_"), arrays))
        self.restored()

    def restored(self) -> None:
        """Runs after `restore`, so that a subclass can work out what follows from its state."""


def flatten(tree: Mapping[str, Any]) -> Arrays:
    """The leaves of a tree, each named by its path."""
    arrays: Arrays = {}
    for name, value in tree.items():
        if hasattr(value, "save"):
            arrays |= nest(name, value.save())
        elif hasattr(value, "_asdict") or isinstance(value, Mapping):
            arrays |= nest(name, flatten(value if isinstance(value, Mapping) else value._asdict()))
        elif value is not None:
            arrays[name] = np.array(value)
    return arrays


def _restored(like: Any, name: str, arrays: Arrays) -> Any:
    """The value that was saved under `name`, in the form of `like`."""
    if like is None:
        return None
    if hasattr(like, "restore"):
        like.restore(unnest(name, arrays))
        return like
    if hasattr(like, "_asdict"):
        parts = like._asdict().items()
        return type(like)(*(_restored(part, f"{name}/{key}", arrays) for key, part in parts))
    if isinstance(like, Mapping):
        return {key: array.copy() for key, array in unnest(name, arrays).items()}
    return arrays[name].copy() if isinstance(like, np.ndarray) else arrays[name].tolist()
