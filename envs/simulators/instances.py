"""Making an instance of a user's environment, with our time limit and a way to draw it."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..inputs import UsageError


def limited(make: Callable[..., Any], max_steps: int, render_mode: str | None = None) -> Any:
    """A new environment whose episodes are truncated after `max_steps`."""
    from gymnasium.wrappers import TimeLimit

    from .masks import with_masks_in_info

    env = _drawing(make, render_mode) if render_mode else make()
    return TimeLimit(with_masks_in_info(env), max_steps)


def _drawing(make: Callable[..., Any], mode: str) -> Any:
    """Gymnasium's way is to tell the constructor. One that cannot be told may look it up later."""
    parameters = inspect.signature(make).parameters.values()
    if any(x.name == "render_mode" or x.kind == x.VAR_KEYWORD for x in parameters):
        with suppress(TypeError, UsageError):  # it may pass the mode on to one that takes none
            return make(render_mode=mode)
    env = make()
    env.unwrapped.render_mode = mode
    return env
