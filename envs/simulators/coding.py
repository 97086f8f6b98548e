"""Observations as the input of a network, packed into bytes for the way there."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..inputs import UsageError
from .experience import Features
from .faults import SimulatorFault

MOST_VALUES = 32  # a whole number with more is a quantity, not a category
MOST_INPUTS = 2**14
UNBOUNDED = 1e6


class _Part(NamedTuple):
    """One array of an observation. `code` gives `width` bits, or else numbers."""

    path: tuple[Any, ...]  # the keys that lead to it
    size: int
    code: Callable[[np.ndarray], np.ndarray]
    width: int
    is_bits: bool


class Coding:
    """Codes an observation and its features. Text is left out.

    A category becomes one bit for each value. A bounded number is scaled to [−1, 1], and any other
    becomes its signed logarithm.
    """

    def __init__(self, space: Any, sizes: Sequence[int]) -> None:
        if (count := sum(int(np.prod(x.shape)) for _, x in _arrays(space))) > MOST_INPUTS:
            raise _too_large(count)
        parts = [_part((0, *path), x) for path, x in _arrays(space)]
        parts += [_whole_numbers((1,), np.zeros(len(sizes)), np.array(sizes))]
        self._bits, self._numbers = ([x for x in parts if x.is_bits == kind] for kind in (1, 0))
        self.bits, self.numbers = (sum(x.width for x in y) for y in (self._bits, self._numbers))
        if self.bits + self.numbers > MOST_INPUTS:
            raise _too_large(self.bits + self.numbers)

    def __call__(self, observation: Any, features: Features) -> bytes:
        given = observation, features
        code = np.packbits(_coded(self._bits, given, np.bool_)).tobytes()
        if not self._numbers:
            return code
        numbers = _coded(self._numbers, given, np.float32)
        if not np.isfinite(numbers).all():
            raise SimulatorFault(f"The observation {observation!r:.200} is not finite.")
        return code + numbers.tobytes()


def decoded(codes: Any, bits: int, xp: Any = np) -> Any:
    """From codes [..., bytes] to a network's inputs, with NumPy or `jax.numpy` as `xp`."""
    split = (bits + 7) // 8
    inputs = xp.unpackbits(codes[..., :split], axis=-1, count=bits).astype(np.float32)
    if codes.shape[-1] == split:
        return inputs
    return xp.concatenate([inputs, xp.array(codes[..., split:]).view(np.float32)], axis=-1)


def _coded(parts: list[_Part], given: Any, dtype: type) -> np.ndarray:
    pieces = [np.zeros(0, dtype)]
    for part in parts:
        try:
            value = given
            for key in part.path:
                value = value[key]
            pieces.append(part.code(np.asarray(value).reshape(part.size)))
        except (LookupError, TypeError, ValueError) as error:
            raise SimulatorFault(
                f"The observation {given[0]!r:.200} does not fit the environment's "
                "observation_space, by which learned options read it."
            ) from error
    return np.concatenate(pieces, dtype=dtype)


def _arrays(space: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    from gymnasium import spaces

    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _arrays(part, (*path, key))
    elif isinstance(
        space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    ):
        yield path, space
    elif not (path and np.dtype(getattr(space, "dtype", None)).kind == "U"):
        raise UsageError(
            f"Learned options need observations made of arrays, and the observation_space has "
            f"{space!r:.80}. A gymnasium.ObservationWrapper can turn it into some."
        )


def _part(path: tuple[Any, ...], space: Any) -> _Part:
    from gymnasium import spaces

    if isinstance(space, spaces.MultiBinary):
        size = int(np.prod(space.shape))
        return _Part(path, size, lambda x: x != 0, size, True)
    if isinstance(space, spaces.Box):
        low, high = space.low.ravel().astype(float), space.high.ravel().astype(float)
        if space.dtype.kind == "f":
            return _quantities(path, low, high)
        return _whole_numbers(path, low, high - low + 1)
    sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
    return _whole_numbers(path, np.ravel(space.start), np.ravel(sizes))


def _whole_numbers(path: tuple[Any, ...], low: np.ndarray, sizes: np.ndarray) -> _Part:
    if sizes.max() > MOST_VALUES:  # often far more than ever occur, as in 0 to 255
        return _Part(path, len(sizes), _signed_log, len(sizes), False)
    which = np.repeat(np.arange(len(sizes)), sizes.astype(int))
    value = (low[which] + np.arange(len(which)) - which.searchsorted(which)).astype(int)
    return _Part(path, len(sizes), lambda x: x[which] == value, len(which), True)


def _quantities(path: tuple[Any, ...], low: np.ndarray, high: np.ndarray) -> _Part:
    bounded = (low > -UNBOUNDED) & (low < high) & (high < UNBOUNDED)
    low, high = np.where(bounded, low, 0), np.where(bounded, high, 1)

    def code(values: np.ndarray) -> np.ndarray:
        return np.where(bounded, (2 * values - low - high) / (high - low), _signed_log(values))

    return _Part(path, len(low), code, len(low), False)


def _signed_log(values: np.ndarray) -> np.ndarray:
    values = values.astype(float)
    return np.sign(values) * np.log1p(np.abs(values))


def _too_large(inputs: int) -> UsageError:
    return UsageError(
        f"The observation would be {inputs:,} inputs of the learned options' network, and the "
        f"limit is {MOST_INPUTS:,}. Make it smaller with a gymnasium.ObservationWrapper."
    )
