"""Observations that do not fit their space, in a domain whose features we made from that space."""

from typing import Any

import numpy as np

from .faults import SimulatorFault


def check_shape(space: Any, observation: Any) -> None:
    """Refuses too many or too few numbers, which NumPy might broadcast in silence."""
    if _wrong_part(space, observation, "observation"):
        raise misfit(space, observation)


def misfit(space: Any, observation: Any) -> SimulatorFault:
    """The error for an observation of which no features can be made."""
    shown = " ".join(repr(observation).split())
    cause = _wrong_part(space, observation, "observation") or (
        f"observation {shown:.200} is not in its observation_space, {space!r:.200}"
    )
    return SimulatorFault(f"The environment's {cause}.")


def _wrong_part(space: Any, value: Any, name: str) -> str:
    """Says which part is missing or has the wrong shape, if any."""
    from gymnasium import spaces

    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            try:
                inner = value[key]
            except (LookupError, TypeError):
                return f"{name} has no part {key!r}, which its observation_space has"
            if wrong := _wrong_part(part, inner, f"{name}[{key!r}]"):
                return wrong
        return ""
    given = np.asarray(value, object)
    if space.shape is None or given.size == np.prod(space.shape):
        return ""
    return f"{name} has the shape {given.shape}, and its observation_space says {space.shape}"
