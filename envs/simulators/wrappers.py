"""The wrappers that users put around an environment, where they would mislead a learner.

Gymnasium's `NormalizeObservation` and `NormalizeReward` scale by statistics that each instance
gathers for itself. So every actor, and later every user of the policy, would see another world, and
no log would hold the true return. The learner scales its own inputs and rewards, so such wrappers
are switched off, wherever they lie in the stack.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..tables.gym import layers

UNSCALED = "unscaled"  # the key in `info` which says that the observation has not been normalised

OBSERVATIONS, REWARDS = "observations", "rewards"
_STATISTICS = {"obs_rms": OBSERVATIONS, "return_rms": REWARDS}  # by the wrapper's attribute


class SwitchedOff(NamedTuple):
    """A wrapper that has been made to pass on what it gets."""

    name: str
    scaled: str  # OBSERVATIONS or REWARDS


class _NoStatistics:
    """Takes the place of a `RunningMeanStd`, with values by which scaling changes nothing."""

    mean, var = 0.0, 1.0

    def update(self, batch: Any) -> None:
        pass


def switch_off_statistics(env: Any) -> list[SwitchedOff]:
    """Switches off, in place, the wrappers of `env` that scale by running statistics.

    A wrapper whose statistics the user has frozen stays as it is. One that clips the scaled values
    is switched off too, as it would cut off most of the unscaled ones.
    """
    found: list[SwitchedOff] = []
    for layer in reversed(layers(env)[:-1]):
        name, scaled_within = type(layer).__name__, {x.scaled for x in found}
        for attribute, scaled in _STATISTICS.items():
            if attribute in vars(layer) and getattr(layer, "update_running_mean", True):
                setattr(layer, attribute, _NoStatistics())
                layer.epsilon = 0.0
                found.append(SwitchedOff(name, scaled))
            elif scaled in scaled_within and _clips(layer, scaled):
                setattr(layer, "observation" if scaled == OBSERVATIONS else "reward", _unchanged)
                found.append(SwitchedOff(name, scaled))
    return found


def notes_on_statistics(switched_off: Sequence[SwitchedOff]) -> list[str]:
    """What a user should know of the wrappers that `switch_off_statistics` has found."""
    consequences = {
        OBSERVATIONS: "Play the policy on the domain's make_env(), which has it off too.",
        REWARDS: "Returns are in the environment's own units.",
    }
    return [
        f"The scaling of {scaled} by running statistics ({', '.join(names)}) is switched off, as "
        f"each instance would gather its own. {consequence}"
        for scaled, consequence in consequences.items()
        if (names := [x.name for x in switched_off if x.scaled == scaled])
    ]


def bounded_actions(env: Any) -> Any:
    """The action space, with the bounds that Gymnasium's `ClipAction` keeps to but hides."""
    from gymnasium import ActionWrapper
    from gymnasium.wrappers import ClipAction

    for layer in layers(env):
        if layer.action_space != env.action_space:
            break
        if isinstance(layer, ClipAction):
            return bounded_actions(layer.env)
        if isinstance(layer, ActionWrapper):
            break
    return env.action_space


def _clips(layer: Any, scaled: str) -> bool:
    """Whether a wrapper clips: it keeps the shape, and tells small values apart but not large."""
    from gymnasium import ObservationWrapper, RewardWrapper

    if scaled == REWARDS and isinstance(layer, RewardWrapper):
        transform, one = layer.reward, np.float64(1)
    elif scaled == OBSERVATIONS and isinstance(layer, ObservationWrapper):
        transform, one = layer.observation, np.ones(layer.env.observation_space.shape or ())
    else:
        return False
    try:
        zero, small, large, larger = (np.array(transform(x * one)) for x in (0, 0.5, 1e6, 2e6))
    except Exception:  # it needs an episode or another kind of input, as no mere clipping does
        return False
    tells_small = zero.shape == one.shape and not np.array_equal(zero, small)
    return tells_small and np.array_equal(large, larger)


def _unchanged(value: Any) -> Any:
    return value
