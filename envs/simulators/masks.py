"""An environment's `action_masks()`, brought to where all other masks are: in `info`."""

from typing import Any

import gymnasium

from .action_spec import MASK


def has_mask_method(env: gymnasium.Env) -> bool:
    return env.has_wrapper_attr("action_masks") and callable(env.get_wrapper_attr("action_masks"))


def with_masks_in_info(env: gymnasium.Env) -> gymnasium.Env:
    return _MasksInInfo(env) if has_mask_method(env) else env


class _MasksInInfo(gymnasium.Wrapper):
    def reset(self, **arguments: Any) -> Any:
        return self._with_mask(self.env.reset(**arguments))

    def step(self, action: Any) -> Any:
        return self._with_mask(self.env.step(action))

    def _with_mask(self, answer: Any) -> Any:
        *rest, info = answer
        return *rest, {**info, MASK: self.env.get_wrapper_attr("action_masks")()}
