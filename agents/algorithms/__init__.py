"""The two algorithms, of which one also serves a log. The domain decides which one runs."""

from collections.abc import Callable

from ...envs import Domain
from ...envs.logs.domain import Log
from ...envs.registry import AnyDomain
from ..settings import AgentSettings
from .interface import Algorithm
from .logged import FromLog
from .simulator import OnSimulator
from .table import Table


def algorithm_class(domain: AnyDomain) -> type[Algorithm]:
    if isinstance(domain, Log):
        return FromLog
    return Table if isinstance(domain, Domain) else OnSimulator


def make_algorithm(
    settings: AgentSettings, domain: AnyDomain, rebuild: Callable[[], AnyDomain]
) -> Algorithm:
    """`rebuild` gives the same domain in another process."""
    return algorithm_class(domain)(settings, domain, rebuild)
