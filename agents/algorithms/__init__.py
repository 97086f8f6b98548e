"""The two algorithms. The domain decides which one runs, and nothing else asks."""

from collections.abc import Callable

from ...envs import Domain
from ...envs.registry import AnyDomain
from ..settings import AgentSettings
from .interface import Algorithm
from .simulator import OnSimulator
from .table import Table


def algorithm_class(domain: AnyDomain) -> type[Algorithm]:
    return Table if isinstance(domain, Domain) else OnSimulator


def make_algorithm(
    settings: AgentSettings, domain: AnyDomain, rebuild: Callable[[], AnyDomain]
) -> Algorithm:
    """`rebuild` gives the same domain in another process."""
    return algorithm_class(domain)(settings, domain, rebuild)
