"""A simulator as the runs of formats 1 to 3 read it, which their policies still rely on."""

from dataclasses import replace
from functools import partial

from .observation_spec import ObservationSpec
from .simulator import Simulator
from .trees import leaves, name_of


def as_declared(simulator: Simulator) -> Simulator:
    """The same domain, with nothing put in order, read anew or switched off.

    The parts of a `Dict` are in the order of their declaration, text and a mask in the observation
    are not read, and wrappers keep their running statistics.
    """
    space = simulator.observation_space
    return replace(
        simulator,
        as_declared=True,
        make_env=partial(simulator.make_env, as_declared=True),
        switched_off=(),
        observations=simulator.observations and ObservationSpec(space, as_declared=True),
        sizes={name: simulator.sizes[name] for name in _features_as_declared(simulator)},
    )


def _features_as_declared(simulator: Simulator) -> list[str]:
    """Features that were made from the observation space are named after its parts."""
    if simulator.feature_space is None or not simulator.has_features:
        return list(simulator.sizes)
    parts = [name_of(path) for path, _ in leaves(simulator.feature_space, as_declared=True)]
    return [x for part in parts for x in simulator.sizes if x == part or x.startswith(f"{part}[")]
