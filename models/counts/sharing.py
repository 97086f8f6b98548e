"""Sharing tries among states that differ only in features that no option changes.

Such features are an episode's *setting*, as the place of its goal is. The others are the *place*.
Where a move leads seldom depends on the setting, and counts would still learn it anew for each.
"""

import numpy as np
from scipy.special import gammaln

from .features import GOES_ON, TERMINAL, FeatureCounts, Outcomes
from .sparse import distinct_rows

MOST_LENT = 2**18  # outcomes; beyond, planning would cost more than sharing saves
NO_TRIES = 1e-9  # in the record of a pair that has only borrowed ones


def shared(counts: FeatureCounts, weight: float, significance: float) -> FeatureCounts:
    """Counts in which each pair has `weight` more tries, borrowed from all settings.

    Only options lend whose tries show, with odds of 1 / `significance`, that the setting does not
    matter. How often a pair ends the episode is never borrowed, as a goal does just that. The
    record keeps each pair's own tries, so that exploration still goes everywhere.

    Returns:
        `counts` itself if there is nothing to borrow.
    """
    states, (state, option) = counts.states.rows, counts.pairs
    varies = np.any(states != states[:1], axis=0)
    if not (weight and len(state) and varies.sum() > 1):
        return counts
    own = counts.outcomes()
    is_setting = varies & np.all(states[state[own.pair]] == states[own.final], axis=0)
    if not is_setting.any():
        return counts
    places, place = distinct_rows(states * ~is_setting)
    settings = np.unique(states * is_setting, axis=0)
    on = own.where(~own.ended)
    ways = np.column_stack([option[on.pair], place[state[on.pair]], place[on.final]])
    odds = _log_odds(ways, on.pair, on.count, counts.task.num_options)
    lends = (odds > -np.log(significance))[ways[:, 0]]
    ways, way = distinct_rows(ways[lends])
    if not 0 < len(ways) * len(settings) <= MOST_LENT:
        return counts

    pooled = np.array([np.bincount(way, x) for x in _sums(on.where(lends))])
    origin = distinct_rows(ways[:, :2])[1]
    pooled *= weight / np.bincount(origin, pooled[0])[origin]
    result = counts.without_outcomes()
    grid = (settings[:, None] + places[None]).reshape(-1, states.shape[1])
    ids = result.states.add(grid).reshape(len(settings), len(places))
    keys = (ids[:, ways[:, 1]] * counts.task.num_options + ways[:, 0]).ravel()
    result.record.add(keys, [np.full(len(keys), NO_TRIES), *np.zeros((4, len(keys)))])

    # Own tries that went on shrink toward the borrowed ones. Endings keep their share.
    own_keys, pairs = counts.record.keys[own.pair], len(result.record.keys)
    pair, borrower = (result.record.keys.searchsorted(x) for x in (own_keys, keys))
    tries, endings = (np.bincount(pair, own.count * x, pairs) for x in (1, own.ended))
    borrows = np.isin(pair, borrower) & own.ended
    result.add_outcomes(
        own_keys,
        _arrivals(own.final, own.duration, own.ended),
        _sums(own) * (1 + borrows * weight / tries[pair]),
    )
    sums = np.tile(pooled, len(settings)) * (1 - endings / np.maximum(tries, NO_TRIES))[borrower]
    lent = sums[0] > NO_TRIES
    arrivals = _arrivals(ids[:, ways[:, 2]].ravel()[lent], sums[2, lent] / sums[0, lent], False)
    result.add_outcomes(keys[lent], arrivals, sums[:, lent])
    return result


def _log_odds(ways: np.ndarray, pair: np.ndarray, count: np.ndarray, options: int) -> np.ndarray:
    """[O]: the log Bayes factor for one distribution of arrivals at each place, against one in
    each setting there. Each has a Dirichlet prior, over the arrivals seen and one more.

    Args:
        ways: [M, 3]: an option, the place where it began, and the place where it arrived.
        pair: [M]: which tried pair that was.
        count: [M]: how often.
        options: O.
    """
    origin, way = distinct_rows(ways[:, :2])[1], distinct_rows(ways)[1]
    prior = 1 / (1 + np.bincount(origin[np.unique(way, return_index=True)[1]]))[origin]

    def log_evidence(group: np.ndarray) -> np.ndarray:
        cell = distinct_rows(np.column_stack([group, way]))[1]
        totals, cells = np.bincount(group, count)[group], np.bincount(cell, count)[cell]
        terms = (gammaln(prior + cells) - gammaln(prior)) / cells - gammaln(1 + totals) / totals
        return np.bincount(ways[:, 0], count * terms, options)

    return log_evidence(origin) - log_evidence(pair)


def _sums(outcomes: Outcomes) -> np.ndarray:
    """[6, M], as `FeatureCounts.add_outcomes` takes them."""
    return outcomes.count * np.array([np.ones(len(outcomes.pair)), *outcomes[4:]])


def _arrivals(final: np.ndarray, duration: np.ndarray, ended: np.ndarray | bool) -> np.ndarray:
    ending = np.broadcast_to(np.where(ended, TERMINAL, GOES_ON), final.shape)
    return np.column_stack([final, np.round(duration), ending])
