"""Telling of settings that were changed, but that nothing in the run reads."""

import sys
from collections.abc import Iterator

from ...envs import Domain, Simulator
from ...envs.registry import AnyDomain
from ...models.registry import FACTORED, FITTED
from .config import FIELDS
from .domains import domain_of, trial
from .resolved import Settings


def tell_of_ignored(settings: Settings) -> None:
    config, domain = settings.config, domain_of(settings.source)
    for note in trial(domain) if isinstance(domain, Simulator) else ():
        print(f"Note: {note}", file=sys.stderr)
    usual = domain.defaults if isinstance(domain, Simulator) else {}
    for names, reason in _unread(settings, domain):
        for name in names:
            if getattr(config, name) not in (FIELDS[name].default, usual.get(name)):
                print(f"Note: --{name.replace('_', '-')} has no effect {reason}.", file=sys.stderr)


def only_counts(settings: Settings) -> bool:
    """Whether the learner trains no network. A model from a user's file might."""
    learning = settings.learning
    counted_sets = learning.classifier == "tabular" or not settings.classifies
    return learning.model == "tabular" and counted_sets and not _learns_options(settings)


def _learns_options(settings: Settings) -> bool:
    domain = domain_of(settings.source)
    return isinstance(domain, Simulator) and bool(domain.learned)


def _unread(settings: Settings, domain: AnyDomain) -> Iterator[tuple[tuple[str, ...], str]]:
    learning = settings.learning
    if only_counts(settings):
        yield ("learning_rate", "batch_size", "gpus"), "on the tabular model, which only counts"
    if learning.model != FACTORED:
        yield ("backups", "depth", "option_discount"), "without --model factored"
    else:
        yield ("tolerance", "max_iterations"), "on a network's values: see --backups"
    if learning.model == FACTORED and settings.planning.planner != FITTED:
        yield ("depth",), "on q-learning, which imagines nothing"
    if not (isinstance(domain, Simulator) and domain.bins):
        yield ("bins",), "unless the domain is a gym:ID with no table"
    if not (isinstance(domain, Simulator) and domain.make_uncapped):
        yield ("episode_cap",), "on a table, or where a time limit is stated"
    if isinstance(domain, Domain):
        yield ("eval_episodes",), "on a table, which is judged exactly"
    if isinstance(domain, Domain) and not settings.classifies:
        yield ("threshold",), "without a learned set"
    if not _learns_options(settings):
        yield tuple(vars(settings.options)), "without Learned options"
    if settings.replaying.replay == "queue":
        yield ("samples_per_insert",), "without --replay uniform"
