"""Intents (Definition 1) and affordance sets (Definition 2)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from .inputs import UsageError


@dataclass(frozen=True)
class Intent:
    """An outcome that is worth having, stated on a whole transition.

    Args:
        completed: `completed(before, option, after)` says whether it was achieved. `option` is a
            name. The others are state ids in a table, and dictionaries of features in a simulator.
    """

    completed: Callable[[Any, str, Any], bool]


@dataclass(frozen=True, eq=False)
class Affordances:
    """The state-option pairs that are affordable.

    Attributes:
        options: [K], ascending. Other options are affordable nowhere.
        mask: [S, K], whether `options[k]` is affordable in s.
    """

    options: np.ndarray
    mask: np.ndarray

    @classmethod
    def everywhere(cls, num_states: int, options: Iterable[int]) -> "Affordances":
        """The given options, in every state."""
        chosen = np.array(sorted(options))
        return cls(chosen, np.broadcast_to(True, (num_states, len(chosen))))

    @classmethod
    def from_mask(cls, mask: np.ndarray, options: np.ndarray | None = None) -> "Affordances":
        """The set of the pairs where a table is true.

        Args:
            mask: Booleans [S, O], or [S, K] if `options` are given.
            options: The ascending options of its columns.
        """
        used = np.flatnonzero(mask.any(axis=0))
        return cls(used if options is None else options[used], mask.take(used, axis=1) != 0)

    @cached_property
    def size(self) -> int:
        if not any(self.mask.strides):  # one value, which `everywhere` may repeat billions of times
            return self.mask.size * bool(self.mask[0, 0])
        return int(np.count_nonzero(self.mask))

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The states and the options of all affordable pairs, ordered by state, then option."""
        state, column = np.nonzero(self.mask)
        return state.astype(np.int32), self.options.astype(np.int32)[column]

    def contains(self, state: np.ndarray, option: np.ndarray) -> np.ndarray:
        """Whether each pair is affordable.

        Args:
            state: State ids.
            option: Indices of options, which broadcast against `state`.
        """
        columns = np.full(self.options[-1] + 2, -1)
        columns[self.options] = np.arange(len(self.options))
        column = columns.take(option, mode="clip")
        return (column >= 0) & self.mask[state, column]

    def save(self, path: str | Path) -> None:
        """Writes an `.npz` file that `--affordances` takes.

        Args:
            path: Where to write it.
        """
        np.savez_compressed(path, options=self.options, mask=self.mask)

    @classmethod
    def load(cls, path: str | Path) -> "Affordances":
        """Reads what `save` wrote.

        Args:
            path: The `.npz` file.
        """
        try:
            with np.load(path) as file:
                options, mask = file["options"], file["mask"]
        except (OSError, ValueError, KeyError, EOFError, TypeError, BadZipFile) as error:
            raise UsageError(f"Cannot read an affordance set from {path}: {error}") from error
        if not (
            mask.ndim == 2
            and mask.dtype == bool
            and mask.any()
            and options.shape == mask.shape[1:]
            and options.dtype.kind == "i"
            and np.all(np.diff(options, prepend=-1) > 0)
        ):
            raise UsageError(f"{path} must hold ascending `options` [K] and a true `mask` [S, K].")
        return cls(options, mask)
