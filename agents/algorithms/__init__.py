"""Algorithms. Each is a module that puts parts together, and nothing else asks which one runs."""

from collections.abc import Callable

from ...envs.registry import AnyDomain
from ..settings import AgentSettings
from .counts import Counts
from .discovery import WithDiscovery
from .factored import Factored
from .interface import Algorithm, Choice
from .options import WithLearnedOptions
from .simulator import OnSimulator
from .table import Table

ALGORITHMS: tuple[type[Algorithm], ...] = (Table, Factored, Counts)  # the first that suits is taken


def algorithm_class(choice: Choice, domain: AnyDomain) -> type[Algorithm]:
    return next(kind for kind in ALGORITHMS if kind.suits(choice, domain))


def make_algorithm(
    settings: AgentSettings, domain: AnyDomain, rebuild: Callable[[], AnyDomain]
) -> Algorithm:
    """`rebuild` gives the same domain in another process."""
    choice = Choice(settings.learning.model, settings.planning.planner)
    algorithm = algorithm_class(choice, domain)(settings, domain, rebuild)
    if not isinstance(algorithm, OnSimulator):
        return algorithm
    if algorithm.CAN_DISCOVER and algorithm.is_asked_to_discover:
        return WithDiscovery(algorithm)
    return WithLearnedOptions(algorithm) if algorithm.domain.learned else algorithm
