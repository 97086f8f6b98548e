"""`gym:ID` for an environment that has no table."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..inputs import UsageError
from ..tables.gym import check_is_gymnasiums
from .action_spec import ActionSpec
from .custom import from_simulator
from .lengths import capped
from .simulator import Simulator
from .skills import Skill, Steps
from .spaces import can_be_counted, can_be_cut, features_of, readers
from .trees import is_text, leaves, name_of
from .world import World

FORMER_CAP = 1000  # of release 1.0, where the environment states no time limit
LONGEST_HOLD = 20  # steps
USUAL_BINS = 50
PROBE_STEPS, LEAST_SPREAD = 500, 0.25  # random steps must spread over this share of a Box's bounds


def gym_simulator(env: Any, make: Callable[[], Any], bins: int, **definition: Any) -> Simulator:
    """The reward's option is learned, unless counts do as well or `bins` asks for them."""
    from gymnasium.spaces import Discrete

    definition |= {"max_steps": env.spec.max_episode_steps, "name": f"gym:{env.spec.id}"}
    space, is_discrete = env.observation_space, isinstance(env.action_space, Discrete)
    for kind in ("action", "observation"):
        check_is_gymnasiums(kind, getattr(env, f"{kind}_space"))
    if bins and not is_discrete:
        raise UsageError(
            f"Counts over --bins need Discrete actions, not {env.action_space!r:.80}. Leave it out."
        )
    simulator = None
    if bins or (is_discrete and can_be_counted(space)):
        simulator = _counted(env, make, bins, definition)
    elif is_discrete and can_be_cut(space):
        binned = _counted(env, make, USUAL_BINS, definition)
        simulator = binned if _fills_its_cells(binned, space) else None
    simulator = simulator or from_simulator(make, **definition)
    texts = [name_of(path) for path, part in leaves(space) if is_text(part)]
    notes = [f"{name!r} of the observation is text, and is left out." for name in texts]
    simulator = replace(
        simulator, notes=(*notes, *simulator.notes), feature_space=space, former_cap=FORMER_CAP
    )
    return capped(simulator, FORMER_CAP)


def _counted(env: Any, make: Callable[[], Any], bins: int, definition: dict[str, Any]) -> Simulator:
    """Nothing says what is worth achieving here, so every option is affordable everywhere."""
    actions, parts = (
        ActionSpec(env.action_space).numbered,
        readers(env.observation_space, bins),
    )
    features, binned = features_of(parts), any(part.cut for part in parts)
    holds = {f"hold_{x}": Skill(partial(_hold, x, features), LONGEST_HOLD) for x in actions}
    simulator = from_simulator(
        make,
        features=features,
        sizes={name: size for part in parts for name, size in part.sizes.items()},
        options=holds if binned else {},
        primitives=not binned,
        **definition,
    )
    return replace(simulator, bins=bins)


def _fills_its_cells(simulator: Simulator, space: Any) -> bool:
    """Bounds are often loose, and then all that happens would fall into a few cells."""
    rng, sizes = np.random.default_rng(0), np.array(simulator.task.sizes)
    seen, steps = [], 0
    with closing(World(replace(simulator, feature_space=space))) as world:
        while steps < PROBE_STEPS:
            option = int(rng.integers(simulator.num_options))
            for _ in range(rng.integers(1, LONGEST_HOLD)):
                if world.over:
                    world.reset(steps)
                row = world.execute(option, rng)
                seen += row.features, row.next_features
                steps += max(row.duration, 1)
            if np.all(np.ptp(seen, axis=0) + 1 >= LEAST_SPREAD * sizes):
                return True
    return False


def _hold(action: int, features: Callable[[Any, dict], Any], observation: Any, info: dict) -> Steps:
    """One step seldom leaves a cell, and counts of such steps would say that nothing moves."""
    cell = features(observation, info)
    while features(*(yield action)) == cell:
        pass
