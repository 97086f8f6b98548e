"""Adding to `info` what a stored policy must know of an environment, but cannot ask it for."""

from typing import Any

import gymnasium

from .action_spec import MASK
from .wrappers import UNSCALED


def has_mask_method(env: gymnasium.Env) -> bool:
    return env.has_wrapper_attr("action_masks") and callable(env.get_wrapper_attr("action_masks"))


def with_full_info(env: gymnasium.Env, is_unscaled: bool) -> gymnasium.Env:
    """Wraps an environment so that `info` has the result of its `action_masks()`.

    If `is_unscaled`, `info` also has a flag which says that a normalising wrapper is switched off.
    """
    return _FullInfo(env, is_unscaled) if is_unscaled or has_mask_method(env) else env


class _FullInfo(gymnasium.Wrapper):
    def __init__(self, env: gymnasium.Env, is_unscaled: bool) -> None:
        super().__init__(env)
        self._flags = {UNSCALED: True} if is_unscaled else {}
        self._masks = env.get_wrapper_attr("action_masks") if has_mask_method(env) else None

    def reset(self, **arguments: Any) -> Any:
        return self._completed(self.env.reset(**arguments))

    def step(self, action: Any) -> Any:
        return self._completed(self.env.step(action))

    def _completed(self, answer: Any) -> Any:
        *rest, info = answer
        mask = {MASK: self._masks()} if self._masks else {}
        return *rest, {**info, **self._flags, **mask}
