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

NOTABLE = 0.2  # share of episodes
VISITS = 5  # in the second half of a loop's episode, to each of its states on average
MOST_NAMED = 3  # options, and twice as many features


def loops_in_episodes(
    episodes: Sequence[Episode], simulator: Simulator, evidence: Evidence
) -> list[str]:
    """A sentence, if many episodes spend their second half in a few states, and in vain."""
    if math.prod(simulator.sizes.values()) == 1 or simulator.sight:
        return []
    halves = [_second_half(x.experience) for x in episodes if _in_vain(x, evidence)]
    loops = [x for x in halves if x.size >= VISITS * len(np.unique(x.features, axis=0))]
    if share_interval(len(loops), len(episodes))[1] <= NOTABLE:
        return []
    rows = Experience.joined(loops)
    ((state, _),) = Counter(map(tuple, rows.features.tolist())).most_common(1)
    options = Counter(rows.option.tolist()).most_common(MOST_NAMED)
    names = ", ".join(repr(simulator.option_names[option]) for option, _ in options)
    return [
        f"the policy loops in {len(loops)} of {len(episodes)} episodes, repeating {names} until "
        f"the time limit, most often where {_in_words(state, simulator)}: watch it with "
        "`tapm play`, then train for longer, or add the feature or option that it lacks there"
    ]


def loops_in_table(domain: Domain, policy: np.ndarray, tied: Affordances | None) -> list[str]:
    """A sentence, if from many starts the policy can never end an episode."""
    trapped = domain.episode_starts * ~can_end(domain, policy, tied)
    if trapped.sum() <= NOTABLE:
        return []
    return [
        f"the policy loops from {trapped.sum():.0%} of the starts, and can never end those "
        f"episodes: watch it with `tapm play --start {trapped.argmax()}`, then train for longer"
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
