"""`gym:ID` for an environment that has no table."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ..intents import Intent
from .custom import discrete_actions, from_simulator
from .simulator import Simulator
from .skills import Skill, Steps
from .spaces import features_of, readers, usual_bins

FORMER_CAP = 1000  # of release 1.0, where the environment states no time limit
LONGEST_HOLD = 20  # steps


def gym_simulator(env: Any, make: Callable[[], Any], bins: int, **definition: Any) -> Simulator:
    """Nothing says what is worth achieving here, so every option is affordable everywhere."""
    bins = bins or usual_bins(env.observation_space)
    actions, parts = discrete_actions(env), list(readers(env.observation_space, bins))
    features, binned = features_of(parts), any(part.cut for part in parts)
    holds = {f"hold_{x}": Skill(partial(_hold, x, features), LONGEST_HOLD) for x in actions}
    simulator = from_simulator(
        make,
        features=features,
        sizes={name: size for part in parts for name, size in part.sizes.items()},
        options=holds if binned else {},
        intents={"anything": Intent(lambda before, option, after: True)},
        primitives=not binned,
        max_steps=env.spec.max_episode_steps,
        name=f"gym:{env.spec.id}",
        **definition,
    )
    notes = [
        f"{x.name!r} of the observation is text, and is left out." for x in parts if not x.sizes
    ]
    return replace(
        simulator,
        notes=tuple(notes),
        bins=bins * binned,
        feature_space=env.observation_space,
        former_cap=FORMER_CAP,
    )


def _hold(action: int, features: Callable[[Any, dict], Any], observation: Any, info: dict) -> Steps:
    """One step seldom leaves a cell, and counts of such steps would say that nothing moves."""
    cell = features(observation, info)
    while features(*(yield action)) == cell:
        pass
