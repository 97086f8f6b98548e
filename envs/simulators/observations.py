"""Observations that do not fit their space, or that show nothing."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .faults import SimulatorFault
from .trees import as_numpy, at, leaves


def is_blank(observation: Any) -> bool:
    """Whether it is None or NaN, or has a part that is."""
    if isinstance(observation, Mapping):
        return any(map(is_blank, observation.values()))
    if isinstance(observation, tuple | list):
        return any(map(is_blank, observation))
    if isinstance(observation, float) or hasattr(observation, "__array__"):
        numbers = as_numpy(observation)
        return numbers.dtype.kind == "f" and bool(np.isnan(numbers).any())
    return observation is None


def check_shape(space: Any, observation: Any) -> None:
    """Refuses too many or too few numbers, which NumPy might broadcast in silence."""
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
