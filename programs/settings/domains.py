"""The domain that some settings name, built once in a process, and whether it has changed."""

import functools
import json

from ...envs import UsageError
from ...envs.fingerprint import fingerprint
from ...envs.inputs import from_stored, to_stored
from ...envs.logs.domain import Log
from ...envs.registry import AnyDomain, build_domain, is_built_in
from ...envs.simulators.probes import find_cap, has_quantities
from ...envs.simulators.simulator import Simulator
from ...envs.simulators.trial import try_out
from ...store.domain import check_unchanged, shaped
from ...store.rundir import RunDir
from .parts import Source

Building = tuple[str, str, int, bool | None]  # the arguments of `_domain`
Shaping = tuple[int | None, bool, bool]  # and those of `shaped`


def domain_of(source: Source) -> AnyDomain:
    """The domain that these settings name. It is built only once in a process."""
    return _shaped(*_key(source))


def episode_cap_of(source: Source) -> int | None:
    """The cap on episodes to store with a run.

    It is the one that was given, the domain's default if that was 0, or else what a probe finds
    now.
    """
    if source.episode_cap:
        return source.episode_cap
    domain = domain_of(source)
    if not (isinstance(domain, Simulator) and domain.make_uncapped):
        return None
    return domain.max_steps if source.episode_cap == 0 else _found_cap(domain)


def quantities_of(source: Source) -> bool:
    """The setting `quantities` to store with a run: as given, or else as a probe finds now."""
    if source.quantities is not None:
        return source.quantities
    domain = domain_of(source)
    return isinstance(domain, Simulator) and _has_quantities(domain)


@functools.lru_cache(maxsize=4)
def trial(simulator: Simulator) -> list[str]:
    """Refuses a simulator with a mistake, or returns what a user should know of it."""
    return [*simulator.all_notes, *([] if isinstance(simulator, Log) else try_out(simulator))]


def forget_domains() -> None:
    """Drops the domains that were built, since a notebook's user may have edited their files."""
    for cached in (_domain, _shaped, _found_cap, _has_quantities, trial, _repeatable_fingerprint):
        cached.cache_clear()


def fingerprint_of(source: Source) -> str | None:
    """The fingerprint to store with a run, or None for a built-in domain.

    A domain that comes out differently each time it is built is refused, as the nodes would
    disagree.
    """
    return None if is_built_in(source.env) else _repeatable_fingerprint(*_key(source))


def check_domain(run: RunDir, source: Source) -> None:
    check_unchanged(domain_of(source), source.env, run.summary()["domain_fingerprint"])


def _key(source: Source) -> tuple[Building, Shaping]:
    env_args = json.dumps(to_stored(source.env_args), sort_keys=True, default=str)
    building = source.env, env_args, source.bins, source.counts
    return building, (source.episode_cap, bool(source.as_declared), bool(source.quantities))


@functools.lru_cache(maxsize=4)
def _domain(env: str, env_args: str, bins: int, counts: bool | None) -> AnyDomain:
    return build_domain(env, from_stored(json.loads(env_args)), bins, counts=counts)


@functools.lru_cache(maxsize=4)
def _shaped(building: Building, shaping: Shaping) -> AnyDomain:
    return shaped(_domain(*building), *shaping)


_found_cap = functools.lru_cache(maxsize=4)(find_cap)
_has_quantities = functools.lru_cache(maxsize=4)(has_quantities)


@functools.cache
def _repeatable_fingerprint(building: Building, shaping: Shaping) -> str:
    first, env = fingerprint(_shaped(building, shaping)), building[0]
    if first != fingerprint(shaped(_domain.__wrapped__(*building), *shaping)):
        raise UsageError(f"{env} builds another domain each time. Seed whatever is random in it.")
    return first
