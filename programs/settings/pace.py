"""Warning of a run whose evaluations will take long."""

import math
import sys

from ...envs import Domain
from ...models.registry import NETWORKS
from .domains import domain_of
from .resolved import Settings

SLOW_SWEEP = 3e8  # products; from here an evaluation takes several seconds on one core


def warn_of_slow_planning(settings: Settings) -> bool:
    """A network gives every state some chance, so each sweep takes pairs × states products."""
    domain, schedule = domain_of(settings.source), settings.schedule
    if not (isinstance(domain, Domain) and settings.learning.model in NETWORKS):
        return False
    known, everything = domain.affordance_sets, domain.num_states * domain.num_options
    pairs = sum(
        known[x].size if x in known else everything for x in settings.planning.plan_affordances
    )
    if pairs * domain.num_states < SLOW_SWEEP:
        return False
    print(
        f"Warning: with the {settings.learning.model} model, planning weighs {domain.num_states:,} "
        f"final states for up to {pairs:,} pairs, so each of the "
        f"{math.ceil(schedule.steps / schedule.eval_every) + 1:,} evaluations may take a minute or "
        "more. Raise --eval-every, plan with a smaller set, or use --model tabular.",
        file=sys.stderr,
    )
    return True
