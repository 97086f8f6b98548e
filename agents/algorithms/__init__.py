"""Algorithms. Each is a module that puts parts together, and nothing else asks which one runs."""

from collections.abc import Callable

from ...envs import Simulator
from ...envs.registry import AnyDomain
from ...envs.simulators.discovered import can_discover
from ..settings import AgentSettings
from .counts import Counts
from .discovery import WithDiscovery
from .factored import Factored
from .interface import Algorithm, Choice
from .options import WithLearnedOptions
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
    if not (isinstance(domain, Simulator) and domain.learned):
        return algorithm
    discovering = settings.discovering
    is_readable = can_discover(domain, floats=discovering.jump_ratio > 0)
    discovers = discovering.discover and algorithm.CAN_DISCOVER and is_readable
    return (WithDiscovery if discovers else WithLearnedOptions)(algorithm)
