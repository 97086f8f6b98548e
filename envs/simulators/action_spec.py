"""An environment's actions: checking them, writing them as numbers, and their masks."""

import math
import operator
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ..inputs import UsageError
from .spaces import Path, as_numpy, at, bounds, is_array_space, is_text, leaves, rebuilt

MASK = "action_mask"  # the key in `info`, or in the observation
ROUNDING = 1e-6  # how far a computed quantity may pass its bound, as a share of the largest bound


class ActionSpec:
    """An action space as D dimensions, each a choice among whole numbers or a quantity.

    `Discrete`, `MultiDiscrete` and `MultiBinary` give choices, and a `Box` quantities. A *row* is
    an action as D numbers. A *mask* has a flag for each value of each choice, in their order.
    The parts of a `Dict` are in the order of their keys, unless `as_declared` is set.
    """

    def __init__(self, space: Any, as_declared: bool = False) -> None:
        from gymnasium import spaces

        self.space, self._leaves = space, dict(leaves(space, as_declared))
        if not (self._leaves and all(map(is_array_space, self._leaves.values()))):
            raise UsageError(
                f"The environment's action space is {space!r:.80}. tapm takes Discrete, "
                "MultiDiscrete, MultiBinary and Box, and any Dict or Tuple of these."
            )
        self.is_discrete = isinstance(space, spaces.Discrete)
        columns = zip(*map(_dimensions, self._leaves.values()), strict=True)
        self.low, self.high, self.is_whole, self.is_choice = map(np.concatenate, columns)
        self._sizes = (self.high - self.low + 1)[self.is_choice].astype(int)
        self._offsets = np.cumsum(self._sizes) - self._sizes
        self.dimensions, self.mask_size = len(self.low), int(self._sizes.sum())
        self._mask_order = _mask_order(space, self._leaves)
        ends = np.nan_to_num([self.low, self.high], posinf=0, neginf=0)
        self._rounding = ROUNDING * np.abs(ends).max(axis=0)
        self.numbered = range(0)  # the actions themselves, if they are `Discrete`
        if self.is_discrete:
            self.numbered = range(int(space.start), int(space.start + space.n))

    def checked(self, given: Any) -> Any:
        """The action in the space's own types, or None if `given` is no action.

        A quantity may lie outside its bounds, as most environments clip it themselves.
        """
        try:
            if self.is_discrete:
                return action if (action := operator.index(given)) in self.numbered else None
            row = self.row(given)
        except (LookupError, TypeError, ValueError):
            return None
        inside = (self.low <= row) & (row <= self.high) & (row == row.round())
        return self.action(row) if np.where(self.is_whole, inside, np.isfinite(row)).all() else None

    def row(self, action: Any) -> Any:
        """An action as its D numbers. For `Discrete` it is the action itself."""
        if self.is_discrete:
            return action
        parts = [
            as_numpy(at(action, path), float).reshape(math.prod(space.shape))
            for path, space in self._leaves.items()
        ]
        return np.concatenate(parts)

    def action(self, row: Any) -> Any:
        """The action that a row stands for.

        A number that rounding has put past its bound is moved onto it.
        """
        row = np.ravel(row)
        if self.is_discrete:
            return int(row[0])
        inside = np.minimum(np.maximum(row, self.low), self.high)
        row = np.where(np.abs(row - inside) <= self._rounding, inside, row)
        parts, start = {}, 0
        for path, space in self._leaves.items():
            end = start + math.prod(space.shape)
            part, start = row[start:end].reshape(space.shape).astype(space.dtype), end
            parts[path] = part if part.ndim or hasattr(space, "low") else part[()]
        return rebuilt(self.space, parts)

    def mask(self, info: Mapping[str, Any]) -> np.ndarray | None:
        """Reads `info["action_mask"]`, which is in Gymnasium's form or flat as in SB3-Contrib.

        The result is None if there is no mask, or if it is of another space, as under an
        `ActionWrapper`. Where the mask allows no value of a choice, the first is allowed, as in
        Gymnasium's `sample`.
        """
        if (given := info.get(MASK)) is None or not self.mask_size:
            return None
        if type(given) is np.ndarray and given.shape == (self.mask_size,):
            mask = given != 0
        else:
            mask = np.concatenate([np.zeros(0, bool), *_flags(given, self.space)])
        if len(mask) != self.mask_size:
            return None
        mask = mask[self._mask_order]
        mask[self._offsets] |= ~np.logical_or.reduceat(mask, self._offsets)
        return mask

    def allows(self, action: Any, info: Mapping[str, Any]) -> bool:
        """Whether the mask in `info`, if any, permits the action."""
        if (mask := self.mask(info)) is None:
            return True
        chosen = (self.row(action) - self.low)[self.is_choice].astype(int)
        return bool(mask[self._offsets + chosen].all())

    def sample(self, info: Mapping[str, Any], rng: np.random.Generator) -> Any:
        """A random action that the mask permits."""
        low, high = (np.nan_to_num(x, posinf=1, neginf=-1) for x in (self.low, self.high))
        row = low + rng.random(self.dimensions) * (high - low)
        row = np.where(self.is_whole, row.round(), row)
        preference = rng.random(self.mask_size)
        if (mask := self.mask(info)) is not None:
            preference += mask
        by_choice = np.split(preference, self._offsets)[1:]
        row[self.is_choice] = low[self.is_choice] + [x.argmax() for x in by_choice]
        return self.action(row)

    def outline(self) -> list[str]:
        """A line for each dimension. Two spaces with the same lines take the same rows."""
        names = [
            "action" + "".join(f"[{key!r}]" for key in (*path, *index))
            for path, space in self._leaves.items()
            for index in np.ndindex(space.shape)
        ]
        kinds = np.where(self.is_choice, "choice", np.where(self.is_whole, "count", "quantity"))
        dimensions = zip(names, kinds, self.low, self.high, strict=True)
        return [f"{x}, a {kind} from {low:.7g} to {high:.7g}" for x, kind, low, high in dimensions]

    def describe(self) -> str:
        """The legal actions in words, for an error message."""
        if self.is_discrete:
            return f"the whole numbers from {self.numbered[0]} to {self.numbered[-1]}"
        return f"those of {self.space!r:.200}"


class Commands(ActionSpec):
    """A `Text` space, whose actions are commands. Only scripted skills can give those.

    Any string is passed on, since the environment's own parser is the judge of it.
    """

    def __init__(self, space: Any) -> None:
        self.space, self.is_discrete, self.numbered = space, False, range(0)
        self.low = self.high = np.zeros(0)
        self.is_whole = self.is_choice = np.zeros(0, bool)
        self.dimensions = self.mask_size = 0

    def checked(self, given: Any) -> Any:
        return given if isinstance(given, str) else None

    def row(self, action: Any) -> Any:
        return action

    def action(self, row: Any) -> Any:
        return str(row)

    def outline(self) -> list[str]:
        return ["action, a command"]

    def describe(self) -> str:
        return "strings"


def scripted_actions(space: Any, as_declared: bool = False) -> ActionSpec:
    """The actions of an environment, of any kind that a script can give."""
    return Commands(space) if is_text(space) else ActionSpec(space, as_declared)


def _dimensions(space: Any) -> tuple[np.ndarray, ...]:
    """Each dimension's least and largest value, and whether it is whole, and is a choice."""
    from gymnasium.spaces import Box

    low, high = (np.ravel(x) for x in bounds(space))
    flags = space.dtype.kind != "f", not isinstance(space, Box)
    return low, high, *(np.full(len(low), flag) for flag in flags)


def _mask_size(space: Any) -> int:
    columns = (_dimensions(leaf) for _, leaf in leaves(space))
    return sum(int((high - low + 1)[is_choice].sum()) for low, high, _, is_choice in columns)


def _mask_order(space: Any, paths: Iterable[Path]) -> np.ndarray:
    """Where the flags of these parts lie in a mask that follows the space as it is declared."""
    places, start = {}, 0
    for path, leaf in leaves(space, as_declared=True):
        places[path] = np.arange(start, start := start + _mask_size(leaf))
    return np.concatenate([places[path] for path in paths])


def _flags(mask: Any, space: Any) -> Iterator[np.ndarray]:
    """The flags of a mask in Gymnasium's form, which is nested as its space is."""
    from gymnasium import spaces

    is_sequence = isinstance(mask, tuple | list)
    if mask is None:
        yield np.ones(0 if space is None else _mask_size(space), bool)
    elif isinstance(space, spaces.Dict) and isinstance(mask, Mapping):
        for key, part in space.items():
            yield from _flags(mask.get(key), part)
    elif isinstance(space, spaces.Tuple) and is_sequence and len(mask) == len(space):
        for pair in zip(mask, space, strict=True):
            yield from _flags(*pair)
    elif isinstance(space, spaces.MultiBinary) and np.shape(mask) == space.shape:
        bits = as_numpy(mask).ravel()  # 0 and 1 force a bit, and 2 leaves it free
        yield np.stack([bits != 1, bits != 0], axis=-1).ravel()
    elif is_sequence and mask and not np.isscalar(mask[0]):
        for part in mask:
            yield from _flags(part, None)
    else:
        yield as_numpy(mask).ravel() != 0
