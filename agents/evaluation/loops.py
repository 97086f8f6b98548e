"""Noticing a policy that goes round in circles until the time limit."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...envs import Affordances, Domain, Simulator
from ...envs.simulators.experience import Experience
from ...models.intervals import share_interval
from ...models.totals import Evidence
from ...models.truth.performance import can_end
from .players import Episode
from .traces import LAST_STEPS

NOTABLE = 0.2  # share of episodes
VISITS = 5  # in the second half of a loop's episode, to each of its states on average
MANY_TRIES = 30
MOST_NAMED = 3  # options, and twice as many features
MOSTLY = 0.8  # of a loop's tries, which those options must have if it is to be put down to them


def loops_in_episodes(
    episodes: Sequence[Episode], simulator: Simulator, evidence: Evidence
) -> list[str]:
    """A sentence, if many episodes spend their second half in a few states, and in vain."""
    vain = [] if simulator.sight else [x for x in episodes if _in_vain(x, evidence)]
    if math.prod(simulator.sizes.values()) == 1:
        places = [x.trace.places for x in vain if 0 < VISITS * x.trace.places <= LAST_STEPS]
        if share_interval(len(places), len(episodes))[1] <= NOTABLE:
            return []
        how = "stands still" if np.median(places) == 1 else "goes back and forth"
        return [
            f"the policy {how} until the time limit in {len(places)} of {len(episodes)} episodes: "
            "watch it with `tapm play RUN`, and go on with `tapm resume RUN --steps TWICE`"
        ]
    halves = [_second_half(x.experience) for x in vain]
    loops = [x for x in halves if x.size >= VISITS * len(np.unique(x.features, axis=0))]
    if share_interval(len(loops), len(episodes))[1] <= NOTABLE:
        return []
    rows = Experience.joined(loops)
    ((state, _),) = Counter(map(tuple, rows.features.tolist())).most_common(1)
    if episodes[0].succeeded is None and _has_tried_all(state, simulator, evidence):
        return []  # with no success to aim for, the plan has found that staying is best
    options = Counter(rows.option.tolist())
    commonest = options.most_common(MOST_NAMED)
    how = "repeating " + ", ".join(repr(simulator.option_names[x]) for x, _ in commonest)
    if sum(times for _, times in commonest) < MOSTLY * rows.size:
        how = f"trying {len(options):,} options in vain"
    return [
        f"the policy loops in {len(loops)} of {len(episodes)} episodes, {how} until the time "
        f"limit, most often where {_in_words(state, simulator)}: watch it with `tapm play RUN`, "
        "and go on with `tapm resume RUN --steps TWICE`, or give it a further feature or option"
    ]


def loops_in_table(domain: Domain, policy: np.ndarray, tied: Affordances | None) -> list[str]:
    """A sentence, if from many starts the policy can never end an episode."""
    trapped = domain.episode_starts * ~can_end(domain, policy, tied)
    if trapped.sum() <= NOTABLE:
        return []
    return [
        f"the policy loops from {trapped.sum():.0%} of the starts, and can never end those "
        f"episodes: watch it with `tapm play RUN --start {trapped.argmax()}`, and go on with "
        "`tapm resume RUN --steps TWICE`"
    ]


def _in_vain(episode: Episode, evidence: Evidence) -> bool:
    """Whether it ran out of time with nothing to show. Where the domain has no success, going
    round may be the best there is, so training must have met something better."""
    rows = episode.experience
    if rows.terminal[-1] or episode.succeeded is not None:
        return not (rows.terminal[-1] or episode.succeeded)
    if rows.reward.max() > 0:
        return False
    met = evidence.outcomes.get("reward", np.zeros(0))
    if _second_half(rows).reward.any():  # it pays to stay
        return bool((met > 0).any() or np.any(evidence.totals.get("terminal", 0)))
    return bool((met > 0).any() or not met.any())


def _has_tried_all(state: Sequence[int], simulator: Simulator, evidence: Evidence) -> bool:
    """Whether each option has had many tries in this state."""
    if not len(features := evidence.tries.get("features", np.zeros(0))):
        return False
    here = (features[:, : len(state)] == state).all(axis=1)
    option, count = (evidence.tries[x][here] for x in ("option", "count"))
    return bool(np.bincount(option, count, simulator.num_options).min() >= MANY_TRIES)


def _second_half(rows: Experience) -> Experience:
    return rows.rows(2 * rows.duration.cumsum() > rows.duration.sum())


def _in_words(state: Sequence[int], simulator: Simulator) -> str:
    names = simulator.value_names
    parts = [
        f"{name} = {names[name][value] if name in names else value}"
        for name, value in zip(simulator.sizes, state, strict=True)
        if value or name in names or len(state) <= 2 * MOST_NAMED
    ]
    more = ", …" * (len(parts) > 2 * MOST_NAMED)
    return ", ".join(parts[: 2 * MOST_NAMED]) + more or "all features are 0"
