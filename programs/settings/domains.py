"""The domain that some settings name, built once in a process, and whether it has changed."""

import functools
import json

from ...envs import Affordances, Domain, UsageError, make_domain
from ...envs.arguments import from_stored, to_stored
from ...envs.fingerprint import check_unchanged, fingerprint
from ...envs.registry import is_built_in
from ...models.sets import LEARNED
from ...models.truth.named_sets import named_set
from ...store.rundir import RunDir
from .resolved import Settings, Source


def domain_of(source: Source) -> Domain:
    return _domain(*_key(source))


def first_set(settings: Settings) -> Affordances:
    """What actors begin with. A learned set starts out as everything."""
    name = settings.learning.affordances
    domain = domain_of(settings.source)
    return named_set("everything" if name == LEARNED else name, domain, settings.seed)


def forget_domains() -> None:
    """For a process that lives on while the user edits a domain's file."""
    _domain.cache_clear()
    _repeatable_fingerprint.cache_clear()


def fingerprint_of(source: Source) -> str | None:
    """None for our own domains. Refuses one that would come out differently in each node."""
    return None if is_built_in(source.env) else _repeatable_fingerprint(*_key(source))


def check_domain(run: RunDir, source: Source) -> None:
    check_unchanged(domain_of(source), source.env, run.summary()["domain_fingerprint"])


def _key(source: Source) -> tuple[str, str]:
    return source.env, json.dumps(to_stored(source.env_args), sort_keys=True, default=str)


@functools.lru_cache(maxsize=4)
def _domain(env: str, env_args: str) -> Domain:
    return make_domain(env, **from_stored(json.loads(env_args)))


@functools.cache
def _repeatable_fingerprint(env: str, env_args: str) -> str:
    first = fingerprint(_domain(env, env_args))
    if first != fingerprint(make_domain(env, **from_stored(json.loads(env_args)))):
        raise UsageError(f"{env} builds another domain each time. Seed whatever is random in it.")
    return first
