"""Making an instance of a user's environment, with our time limit and a way to draw it."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..inputs import UsageError
from .wrappers import OBSERVATIONS, switch_off_statistics


def limited(
    make: Callable[..., Any],
    max_steps: int,
    render_mode: str | None = None,
    as_declared: bool = False,
) -> Any:
    """A new environment as a policy expects it, whose episodes are truncated after `max_steps`.

    Its wrappers with running statistics are switched off, unless `as_declared` is set.
    """
    from gymnasium.wrappers import TimeLimit

    from .info import with_full_info

    env = _drawing(make, render_mode) if render_mode else make()
    switched_off = [] if as_declared else switch_off_statistics(env)
    is_unscaled = any(x.scaled == OBSERVATIONS for x in switched_off)
    return TimeLimit(with_full_info(env, is_unscaled), max_steps)


def _drawing(make: Callable[..., Any], mode: str) -> Any:
    """Gymnasium's way is to tell the constructor. One that cannot be told may look it up later."""
    parameters = inspect.signature(make).parameters.values()
    if any(x.name == "render_mode" or x.kind == x.VAR_KEYWORD for x in parameters):
        with suppress(TypeError, UsageError):  # it may pass the mode on to one that takes none
            return make(render_mode=mode)
    env = make()
    env.unwrapped.render_mode = mode
    return env
