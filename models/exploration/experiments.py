"""What is worth trying next, by the belief about each option's conditions.

A try is worth the most where it may well work although the rules do not say so yet. An experiment
names such a try by the conditions that it needs, so that an actor can plan its way there.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..rules.belief import unrefuted
from ..rules.induction import Learned
from ..rules.language import Condition, Effect, all_hold, applied, simplified
from ..rules.rulebook import Estimate, Rulebook

NEW = 0.5  # the worth of a first try of an option, or of one under a rule that has none
# The failures that halve the worth of trying an option which has never worked: its own, or if there
# are many such options, its share of all.
GIVING_UP, GIVING_UP_ALL = 100.0, 2000.0
DRIFT_SHARE = 0.2  # of a condition's prior, if it is about a term that no option controls
SEEDS, WALKERS, ROUNDS, STRIDE = 128, 48, 3, 3  # of the states in which experiments are looked for
MOST_EXPERIMENTS, LEAST_WORTH, MATTERS = 24, 0.03, 0.05


class Experiment(NamedTuple):
    """A try of `option` where the conditions hold, which is worth this much."""

    option: int
    conditions: tuple[Condition, ...]
    worth: float


class Worth:
    """How much a try of each option would teach, from 0 to 1."""

    def __init__(self, book: Rulebook, with_drift: bool = True) -> None:
        """Without drift, it counts only the conditions that an actor can bring about."""
        self._book, candidates = book, book.candidates
        beliefs = [x.belief for x in book.learned]
        self._unknown = [option for option, x in enumerate(beliefs) if not x.successes]
        patience = min(GIVING_UP, GIVING_UP_ALL / max(len(self._unknown), 1))
        self._hope = 1 / (1 + np.array([beliefs[x].failures for x in self._unknown]) / patience)
        effects = [_main_effects(x, book.drifts) for x in book.learned]
        twins = Counter(effects)
        self._share = np.array([1 / twins[x] if x else 1 for x in effects])
        prior = candidates.prior * np.where(
            book.drifts[candidates.terms], with_drift * DRIFT_SHARE, 1
        )
        prior *= candidates.is_positive
        self._likely = np.flatnonzero(prior > prior.max(initial=0) / 50)
        self._prior = prior[self._likely]
        most = max((len(beliefs[x].failed_in) for x in self._unknown), default=0)
        failed = np.zeros((len(self._unknown), most, len(book.terms)), np.int32)
        self._times = np.zeros(failed.shape[:2], np.float32)
        for row, option in enumerate(self._unknown):
            for column, (state, times) in enumerate(beliefs[option].failed_in):
                failed[row, column], self._times[row, column] = state, times
        holds = self._holds(failed.reshape(-1, len(book.terms))).astype(np.float32)
        self._failed = holds.reshape(*self._times.shape, len(self._prior))
        self._attained = self._prior * holds.any(axis=0)

    def __call__(self, states: np.ndarray, estimate: Estimate) -> np.ndarray:
        """[N, O], for states of which the rulebook has given this `estimate`.

        Outside its rules, an option's try is worth the chance that it has all it needs anyway.
        Inside, it is worth the more, the fewer tries its rule has. Options with the same effects
        share that worth, since one of them is enough. An option that has never worked
        goes by how little its failures say against the state.
        """
        worth = np.where(
            estimate.is_inside, NEW / (1 + self._book.tries[estimate.rule]), estimate.has_all
        )
        worth *= self._share
        if self._unknown and len(self._prior):
            luck = self._book.bad_luck
            holds = self._holds(states)
            chance = unrefuted(holds, self._failed, self._times, self._prior, luck).T
            # One likely condition that no failure has met gives back half of an option's promise.
            promise = chance / (chance + self._prior.max())
            has_enough = np.exp(-(~holds @ self._attained) / 3)[:, None]
            worth[:, self._unknown] = self._hope * promise * has_enough
        return worth

    def riches(self, state: np.ndarray) -> list[Condition]:
        """The likely conditions of having something or being somewhere that a state meets."""
        (met,) = (self._holds(state[None])[0] & (self._prior > self._prior.max() / 10)).nonzero()
        return [self._book.candidates.conditions[x] for x in self._likely[met]]

    def _holds(self, states: np.ndarray) -> np.ndarray:
        return self._book.candidates.checks(states)[:, self._likely]


def _main_effects(learned: Learned, drifts: np.ndarray) -> frozenset[Effect]:
    """What an option most often does when it completes an intent."""
    ways = [
        (rule.tries * x.chance, x.effects)
        for rule in learned.rules
        for x in rule.outcomes
        if x.completes
    ]
    _, effects = max(ways, default=(0, ()))
    return frozenset(x for x in effects if not drifts[x.term])


def experiments(book: Rulebook, seen: np.ndarray, rng: np.random.Generator) -> list[Experiment]:
    """The best experiment for each option, if it is worth a walk.

    They are looked for in some states that were `seen`, and in those that the rules lead to from
    the most promising ones. So each of them can be reached, if the rules are right.
    """
    if not len(seen):
        return []
    worth_of = Worth(book, with_drift=False)
    states = np.vstack([seen[-SEEDS // 4 :], seen[rng.integers(len(seen), size=3 * SEEDS // 4)]])
    states = np.unique(states, axis=0)
    worth = worth_of(states, book.estimate(states))
    for _ in range(ROUNDS):
        leaders = np.unique(
            [*worth.argmax(axis=0), *np.argsort(-worth.sum(axis=1))[: WALKERS // 4]]
        )
        walkers = states[rng.choice(leaders, WALKERS)]
        for _ in range(STRIDE):
            walkers = _random_step(book, walkers, rng)
        states = np.vstack([states, walkers])
        worth = np.vstack([worth, worth_of(walkers, book.estimate(walkers))])
    best = worth.max(axis=0)
    found = []
    for option in np.argsort(-best, kind="stable")[:MOST_EXPERIMENTS].tolist():
        if best[option] >= LEAST_WORTH:
            conditions = _what_matters(book, worth_of, option, states[worth[:, option].argmax()])
            found.append(Experiment(option, simplified(list(conditions)), float(best[option])))
    return found


def _random_step(book: Rulebook, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Where an option leads from each state if it works. It is drawn among those that may."""
    estimate, after = book.estimate(states), states.copy()
    lots = rng.random(estimate.chance.shape) * (estimate.chance > MATTERS) * (estimate.rule >= 0)
    drawn = estimate.rule[np.arange(len(states)), lots.argmax(axis=1)]
    for index in np.unique(drawn[drawn >= 0]):
        ways = (x for x in book.rules[index].outcomes if x.effects and not x.ends)
        if outcome := next(ways, None):
            after[drawn == index] = applied(outcome.effects, states[drawn == index], book.sizes)
    return after


def _what_matters(
    book: Rulebook, worth_of: Worth, option: int, state: np.ndarray
) -> Iterator[Condition]:
    """The conditions of a state that make a try of the option worth so much there."""
    learned, row = book.learned[option], state[None]
    if not learned.belief.successes:
        yield from worth_of.riches(state)
        return
    if all_hold(learned.belief.conditions, row)[0]:
        rule = book.estimate(row).rule[0, option]
        yield from book.rules[rule].conditions if rule >= 0 else learned.belief.conditions
        return
    for condition in learned.belief.conditions:
        yield condition if all_hold([condition], row)[0] else condition.negated()
    rivals = (x for doubt in learned.belief.doubts for x, chance in doubt if chance >= MATTERS)
    yield from (x for x in rivals if not book.drifts[x.term] and all_hold([x], row)[0])
