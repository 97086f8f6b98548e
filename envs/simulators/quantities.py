"""Telling whole numbers that measure something, such as a place on a grid, from those that name.

A space does not say which it holds. A network that gets a flag for each value of a place must
learn every place apart, while from the number itself it learns that neighbours are alike.
"""

import time
from contextlib import closing
from copy import copy
from dataclasses import replace

import numpy as np

from .observation_spec import CATEGORIES, QUANTITIES, ObservationSpec
from .simulator import Simulator
from .world import World

PROBE_STEPS, PROBE_SECONDS = 1000, 2.0  # the most that random play takes
MOST_KINDS = 4  # a number with no more values is as well learned value by value
BY_ONE = 0.9  # the share of its changes in which a quantity goes to a neighbouring value


def as_quantities(simulator: Simulator) -> Simulator:
    """The same, with learned options seeing its whole numbers as they see floats."""
    if simulator.observations is None:
        return simulator
    spec, named = copy(simulator.observations), _named_parts(simulator.observations)
    spec.parts = [
        x._replace(kind=QUANTITIES) if n in named else x for n, x in enumerate(spec.parts)
    ]
    return replace(simulator, observations=spec)


def has_quantities(simulator: Simulator) -> bool:
    """Whether its whole numbers go by steps of one in random play.

    Only an observation that was given with nothing else, and that holds no grid, is tried.
    """
    spec = simulator.observations
    if spec is None or not simulator.is_open or any(x.is_grid for x in spec.parts):
        return False
    if not (named := _named_parts(spec)):
        return False
    rng, deadline, shifts = np.random.default_rng(0), time.monotonic() + PROBE_SECONDS, []

    def numbers() -> np.ndarray:
        arrays = spec.arrays(world.observation)
        return np.concatenate([arrays[n] for n in named], axis=None).astype(int)

    with closing(world := World(simulator)):
        while not shifts or (len(shifts) < PROBE_STEPS and time.monotonic() < deadline):
            if world.over:
                world.reset(len(shifts))
            before = numbers()
            world.step(simulator.action_spec.sample(world.info, rng), "at random")
            shifts.append(0 * before if world.over else np.abs(numbers() - before))
    is_wide = np.concatenate([spec.parts[n].sizes for n in named]) > MOST_KINDS
    changes = np.array(shifts)[:, is_wide]
    return bool(np.sum(changes == 1) > BY_ONE * np.count_nonzero(changes))


def _named_parts(spec: ObservationSpec) -> list[int]:
    """The parts outside grids that would get a flag for each of many values."""
    parts = enumerate(spec.parts)
    return [
        n for n, x in parts if x.kind == CATEGORIES and not x.is_grid and x.sizes.max() > MOST_KINDS
    ]
