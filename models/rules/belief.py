"""A belief about the conditions under which an option works.

The model is a noisy AND. An option needs some conditions; where they all hold it works with some
chance, and elsewhere never. So a success rules out every condition that it misses, and a failure
says that one of those it misses is needed, unless it was bad luck. The same belief says where the
option is affordable, which try would teach the most, and what a report may claim.
"""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaln, expit, logit, softmax

from .language import (
    AT_LEAST,
    AT_MOST,
    IS,
    IS_NOT,
    Checks,
    Condition,
    Term,
    conditions_of,
    same_rows,
    simplified,
)

USUAL_CONDITIONS = 3  # how many an option is expected to need, before any try
MOST_VALUES, MOST_COMPARED = 32, 48  # of one term that conditions name; terms that may agree
MOST_CONDITIONS, MOST_FAILURES = 12, 48
USED_UP = 0.8  # the prior chance that an option needs what it uses up
CAUTION = 0.25  # a rule keeps to a condition that is needed with this chance or more
NEGLIGIBLE = 0.01

Doubt = tuple[tuple[Condition, float], ...]
"""Rival conditions, of which at most one is needed, each with the chance that it is that one."""


class Candidates:
    """The L conditions that an option might need, each with its prior chance."""

    def __init__(self, prior: dict[Condition, float]) -> None:
        self.conditions, self.prior = list(prior), np.array(list(prior.values()))
        self.checks = Checks(self.conditions)
        self.index = {condition: place for place, condition in enumerate(prior)}
        # Where many conditions are each quite likely, it takes many failures to say much.
        likely = sum(x.test == AT_LEAST and chance > CAUTION for x, chance in prior.items())
        self.most_failures = MOST_FAILURES * min(max(likely // 5, 1), 4)
        self.terms = np.array([x.term for x in prior], int)
        self.compares = np.array([x.of_term for x in prior], bool)
        # Having a thing, or being somewhere, is what usually makes an option possible.
        self.is_positive = np.array(
            [x.test in (AT_LEAST, IS) and not x.of_term for x in prior], bool
        )

    @classmethod
    @lru_cache(maxsize=32)
    def over(cls, terms: tuple[Term, ...]) -> "Candidates":
        """A term is, is not, is at least or is at most some value; or two terms agree."""
        features = [index for index, term in enumerate(terms) if not term.prior]
        share, prior = min(USUAL_CONDITIONS / max(len(features), 1), 0.3), {}
        for index, term in enumerate(terms):
            tests = _tests_of(term).items()
            if term.prior:  # skills seldom need a fact to be false
                tests = [(x, y / 0.75 / (1 if x[0] == AT_LEAST else 4)) for x, y in tests]
            prior |= {Condition(index, *test): (term.prior or share) * x for test, x in tests}
        several = [index for index in features if terms[index].size > 2][:MOST_COMPARED]
        pairs = list(itertools.combinations(several, 2))
        for first, second in pairs:
            chance = min(0.5 / len(pairs), 0.05)
            prior[Condition(first, IS, second, True)] = chance
            prior[Condition(first, IS_NOT, second, True)] = chance / 4
        return cls(prior)


def _tests_of(term: Term) -> dict[tuple[str, int], float]:
    """The tests that a condition may make of a term. Their weights sum to about 1."""
    if term.size <= 2:
        return {(AT_LEAST, 1): 0.75, (AT_MOST, 0): 0.25} if term.size == 2 else {}
    values = np.unique(np.linspace(0, term.size - 1, MOST_VALUES).astype(int)).tolist()
    each = 1 / len(values)
    if term.values:
        return {(test, x): w * each for test, w in ((IS, 0.8), (IS_NOT, 0.2)) for x in values}
    tests = {(AT_LEAST, x): 0.9 / (n * (n + 1)) for n, x in enumerate(values[1:], 1)}
    tests |= {(AT_MOST, x): 0.15 * each for x in values[:-1]}
    tests[AT_MOST, values[-2]] = tests[AT_MOST, 0] = 0.05
    return tests | {
        (test, x): w * each for test, w in ((IS, 0.2), (IS_NOT, 0.05)) for x in values[1:-1]
    }


class Belief(NamedTuple):
    """What is believed of where an option works.

    Attributes:
        successes: The weight of the tries in which it has worked.
        failures: That of the others.
        chance: That it works where all that it needs holds.
        conditions: Those that it is likely enough to need for its rules to keep to them.
        doubts: All that it may need. The doubts are independent of each other.
        failed_in: If it has never worked, a few states in which it has failed, each with how often.
        near_misses: If it has, the failures that missed the fewest of `conditions`: the places of
            those that were missed, and how often.
    """

    successes: float = 0.0
    failures: float = 0.0
    chance: float = 0.5
    conditions: tuple[Condition, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    failed_in: tuple[tuple[tuple[int, ...], float], ...] = ()
    near_misses: tuple[tuple[tuple[int, ...], float], ...] = ()

    def need(self, condition: Condition) -> float:
        """The chance that the option needs this very condition."""
        chances = (dict(doubt).get(condition, 0.0) for doubt in self.doubts)
        return 1 - float(np.prod([1 - x for x in chances]))

    @classmethod
    def of(cls, data: Sequence[Any]) -> "Belief":
        """From the nested lists that JSON makes of one."""
        successes, failures, chance, conditions, doubts, *tries = data
        doubts = tuple(tuple((Condition(*x), chance) for x, chance in rivals) for rivals in doubts)
        tries = (tuple((tuple(where), times) for where, times in x) for x in tries)
        return cls(successes, failures, chance, conditions_of(conditions), doubts, *tries)


def believe(
    candidates: Candidates,
    states: np.ndarray,
    worked: np.ndarray,
    weight: np.ndarray,
    used_up: Sequence[Condition] = (),
    bad_luck: float = 0.5,
) -> Belief:
    """The belief that an option's tries warrant.

    The likeliest set of conditions is found greedily. Each of them then gets a doubt, which weighs
    it against the rivals that would explain the same failures, and against bad luck. Each other
    condition that no success has missed gets a doubt of its own.

    Args:
        candidates: The conditions to choose from.
        states: [N, T]: where it was tried.
        worked: [N]: whether it worked there.
        weight: [N]: what each try counts for.
        used_up: Conditions that its effects suggest, such as having what it consumes.
        bad_luck: The prior's count of failures for each success, where all that it needs holds.
    """
    holds, successes, failed = candidates.checks(states), weight[worked].sum(), weight[~worked]
    if not worked.any():
        return Belief(
            0.0, float(failed.sum()), failed_in=_richest(candidates, states, holds, weight)
        )
    prior = candidates.prior.copy()
    prior[[candidates.index[x] for x in used_up if x in candidates.index]] = USED_UP
    (possible,) = holds[worked].all(axis=0).nonzero()
    evidence = _Evidence(~holds[~worked][:, possible], failed, successes, prior[possible], bad_luck)
    chosen = evidence.likeliest()
    conditions = [candidates.conditions[x] for x in possible]
    doubts = tuple(
        tuple((conditions[x], round(float(p[x]), 4)) for x in np.flatnonzero(p >= NEGLIGIBLE))
        for p in evidence.doubts(chosen)
    )
    inside = evidence.unexplained(chosen).sum()
    chance = (successes + 1) / (successes + inside + 1 + bad_luck)
    belief = Belief(float(successes), float(failed.sum()), float(chance), doubts=doubts)
    # A rival of a chosen condition would only say the same in other words.
    likely = [x for doubt in doubts[len(chosen) :] for x, p in doubt if p >= CAUTION]
    sure = [*chosen, *np.flatnonzero(prior[possible] >= CAUTION)]
    kept = simplified([*(conditions[x] for x in sure), *likely])
    near_misses = _near_misses(~Checks(kept)(states[~worked]), failed)
    return belief._replace(conditions=kept, near_misses=near_misses)


def _near_misses(
    misses: np.ndarray, weight: np.ndarray
) -> tuple[tuple[tuple[int, ...], float], ...]:
    times = defaultdict[bytes, float](float)
    for row, own in zip(misses, weight.tolist(), strict=True):
        times[row.tobytes()] += own
    missed = ((tuple(n for n, x in enumerate(row) if x), round(y, 4)) for row, y in times.items())
    return tuple(sorted((x for x in missed if x[0]), key=lambda x: len(x[0]))[:MOST_FAILURES])


class _Evidence:
    """An option's failures, and the C conditions that none of its successes has missed."""

    def __init__(
        self,
        misses: np.ndarray,
        weight: np.ndarray,
        successes: float,
        prior: np.ndarray,
        bad_luck: float,
    ) -> None:
        """`misses` [N, C] says which of the conditions each failure missed."""
        self._misses, self._weight, self._successes = misses.astype(np.float32), weight, successes
        self._prior, self._odds, self._bad_luck = prior, logit(prior), bad_luck

    def unexplained(self, chosen: Sequence[int]) -> np.ndarray:
        """[N]: the weights of the failures that met all the chosen conditions, and 0 for others."""
        return self._weight * ~self._misses[:, list(chosen)].any(axis=1)

    def likeliest(self) -> list[int]:
        """The better of two greedy searches: from the conditions that are likelier than not, and
        from all that are fairly likely."""
        starts = {tuple(np.flatnonzero(self._prior >= x).tolist()) for x in (0.5, CAUTION)}
        return max((self._improved(list(x)) for x in sorted(starts)), key=self._score)

    def _improved(self, chosen: list[int]) -> list[int]:
        """Adds conditions for as long as they explain failures, and then drops those that do not
        pay for themselves. Two may pay together where neither does alone."""
        best = list(chosen)
        for _ in range(MOST_CONDITIONS):
            left = self.unexplained(chosen)
            if not (explained := left @ self._misses).any():
                break
            scores = self._odds + self._likelihood(left.sum() - explained)
            chosen.append(int(np.where(explained > 0, scores, -np.inf).argmax()))
            best = max(best, list(chosen), key=self._score)
        for condition in sorted(best, key=lambda x: self._prior[x]):
            best = max(best, [x for x in best if x != condition], key=self._score)
        return best

    def doubts(self, chosen: list[int]) -> list[np.ndarray]:
        """For each doubt, the chance [C] that each condition is the one that is needed."""
        left, doubts = self.unexplained(chosen), []
        gain = self._likelihood(left.sum() - left @ self._misses) - self._likelihood(left.sum())
        alone = expit(self._odds + gain)
        alone[chosen] = 0
        for condition in chosen:
            open_again = self.unexplained([x for x in chosen if x != condition])
            own = open_again - left
            is_rival = 2 * (own @ self._misses) > own.sum()
            is_rival[chosen] = False
            is_rival[condition] = True
            scores = self._odds + self._likelihood(open_again.sum() - open_again @ self._misses)
            # With no rival needed, several other conditions may each explain some of the failures.
            by_luck = own @ np.exp(self._misses @ np.log1p(-self._prior * ~is_rival))
            without = self._likelihood(left.sum() + by_luck)
            doubts.append(softmax([*np.where(is_rival, scores, -np.inf), without])[:-1])
        places = np.arange(len(alone))
        return doubts + [alone * (places == x) for x in np.flatnonzero(alone >= NEGLIGIBLE)]

    def _score(self, chosen: Sequence[int]) -> float:
        return float(
            self._odds[list(chosen)].sum() + self._likelihood(self.unexplained(chosen).sum())
        )

    def _likelihood(self, unlucky: Any) -> Any:
        """The log marginal likelihood of the successes, with this many failures beside them."""
        return betaln(1 + self._successes, self._bad_luck + np.maximum(unlucky, 0))


def _richest(
    candidates: Candidates, states: np.ndarray, holds: np.ndarray, weight: np.ndarray
) -> tuple[tuple[tuple[int, ...], float], ...]:
    """The failures that refute the most: the newest, and those where the most conditions held."""
    newest_first = slice(None, None, -1)
    first = np.unique(which := same_rows(states[newest_first]), return_index=True)[1]
    distinct = states[newest_first][first]
    times = np.bincount(which, weight[newest_first])
    riches = holds[newest_first][first] @ (candidates.prior * candidates.is_positive)
    rank = np.minimum(first.argsort().argsort(), (-riches).argsort(kind="stable").argsort())
    kept = np.sort(rank.argsort(kind="stable")[: candidates.most_failures])
    return tuple((tuple(distinct[x].tolist()), round(float(times[x]), 4)) for x in kept)


def unrefuted(
    holds: np.ndarray,
    failed: np.ndarray,
    times: np.ndarray,
    prior: np.ndarray,
    bad_luck: float,
    depth: int = 3,
) -> np.ndarray:
    """[O, N]: the chance that the failures of options that have never worked are no reason to
    expect another one in a state.

    That is so if each failure was bad luck, or missed a needed condition which the state meets. The
    chance is summed over the explanations that take one condition, or the best one and one more,
    and so on. It is 1 for an option that was never tried, and falls with each failure in a like
    state.

    Args:
        holds: [N, L]: the conditions that each state meets.
        failed: [O, F, L]: those that each failure met.
        times: [O, F]: how often it was repeated; 0 fills up an option's row.
        prior: [L]: each condition's chance of being needed.
        bad_luck: As for `believe`.
        depth: The most conditions that an explanation takes.
    """

    def by_luck(failures: np.ndarray) -> np.ndarray:
        """That so many in a row were bad luck, for an option whose own chance is not known."""
        return np.float32(bad_luck) / (np.float32(bad_luck) + failures)

    prior = (holds * prior).astype(np.float32)
    left = times[:, None, :].repeat(len(holds), axis=1).astype(np.float32)
    total, so_far = by_luck(left.sum(axis=2)), np.ones(left.shape[:2], np.float32)
    options, states = np.ogrid[: len(failed), : len(holds)]
    for _ in range(depth):
        still_left = left @ failed
        gains = by_luck(still_left) - by_luck(left.sum(axis=2, keepdims=True))
        total += so_far * np.minimum((prior * gains).sum(axis=2), 1)
        best = np.where(prior > 0, still_left - prior, np.inf).argmin(axis=2)
        so_far *= prior[states, best]
        left *= failed[options, :, best]
    return np.minimum(total, 1)
