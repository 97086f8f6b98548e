"""Telling of settings that were changed, but that nothing in the run reads."""

import sys
from collections.abc import Iterator

from ...models.sets import LEARNED, RANDOM_LIKE_LEARNED
from .config import FIELDS
from .resolved import Settings


def tell_of_ignored(settings: Settings) -> None:
    config = settings.config
    for names, reason in _unread(settings):
        for name in names:
            if getattr(config, name) != FIELDS[name].default:
                print(f"Note: --{name.replace('_', '-')} has no effect {reason}.", file=sys.stderr)


def _unread(settings: Settings) -> Iterator[tuple[tuple[str, ...], str]]:
    learning = settings.learning
    sets = {learning.affordances, *settings.planning.plan_affordances}
    classifies = bool(sets & {LEARNED, RANDOM_LIKE_LEARNED})
    if learning.model == "tabular" and (learning.classifier == "tabular" or not classifies):
        yield ("learning_rate", "batch_size"), "on the tabular model, which only counts"
    if not classifies:
        yield ("threshold",), "without a learned set"
    if settings.replaying.replay == "queue":
        yield ("samples_per_insert",), "without --replay uniform"
