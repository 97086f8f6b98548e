"""Domains as earlier runs had them, which their policies and fingerprints still rely on."""

from dataclasses import replace
from functools import partial

from ...envs.domain import Domain
from ...envs.simulators.observation_spec import ObservationSpec
from ...envs.simulators.simulator import Simulator
from ...envs.simulators.spaces import leaves, name_of
from ...envs.tables.no_code import INTENT, best_paid_endings


def read_as_declared(simulator: Simulator) -> Simulator:
    """The simulator as formats 1 to 3 read it, with nothing put in order or switched off.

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


def former_tables(domain: Domain | Simulator) -> list[Domain]:
    """The table of a `gym:ID` as earlier runs digested it, when success was the best paid of all
    endings, also of those that no episode can come to. Other domains have no such form."""
    if not (isinstance(domain, Domain) and domain.name.startswith("gym:")):
        return []
    goals, _ = best_paid_endings(domain.dynamics, domain.dynamics.terminal)
    return [replace(domain, success=goals, intents={INTENT: goals}, predicates={})]


def _features_as_declared(simulator: Simulator) -> list[str]:
    """Features that were made from the observation space are named after its parts."""
    if simulator.feature_space is None or not simulator.has_features:
        return list(simulator.sizes)
    parts = [name_of(path) for path, _ in leaves(simulator.feature_space, as_declared=True)]
    return [x for part in parts for x in simulator.sizes if x == part or x.startswith(f"{part}[")]
