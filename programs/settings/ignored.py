"""Telling a user, before a run, of settings that it will not read or that make it slow."""

import sys
from typing import Any

from ...envs import Simulator
from .. import builder
from .config import FIELDS, spelling
from .domains import trial
from .resolved import Settings


def tell_of_ignored(settings: Settings) -> None:
    config, algorithm = settings.config, builder.algorithm(settings)
    usual: dict[str, Any] = {}
    if isinstance(domain := algorithm.domain, Simulator):
        usual |= domain.defaults
        for note in trial(domain):
            print(f"Note: {note}", file=sys.stderr)
    unread = list(algorithm.unread())
    if not algorithm.trains_networks:
        of_networks = "learning_rate", "batch_size", "gpus"
        unread += [(of_networks, "on the tabular model, which only counts")]
    if settings.replaying.replay == "queue":
        unread += [(("samples_per_insert",), "without --replay uniform")]
    for names, reason in unread:
        for name in names:
            if getattr(config, name) not in (FIELDS[name].default, usual.get(name)):
                print(f"Note: {spelling(name)} has no effect {reason}.", file=sys.stderr)


def warn_of_slow_planning(settings: Settings) -> bool:
    """Prints a warning if planning will be slow, and returns whether it did."""
    if warning := builder.algorithm(settings).warning():
        print(f"Warning: {warning}", file=sys.stderr)
    return bool(warning)


def only_counts(settings: Settings) -> bool:
    """Whether the learner trains no network, and so has no use for a GPU."""
    return not builder.algorithm(settings).trains_networks
