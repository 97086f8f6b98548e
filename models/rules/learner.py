"""Keeping the rules of all options up to date as their tries come in."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...envs.simulators.experience import NOT_YET, Experience, FeatureTask
from ...store.arrays import Arrays, Stateful, unnest
from ..planning.iteration import below_one
from .belief import Belief
from .change import LEAST_RECORD, RECORD, Change, change_point
from .effects import is_regular
from .history import History, Sample
from .induction import Learned, Tries, learn
from .language import Term, paid, same_rows
from .rewards import find_payments, is_shown, pays_once
from .rulebook import Rulebook

GROWTH = 0.3  # rules are learned anew once their tries have grown by this share, or on a surprise
SURPRISE = 0.1
MOST_POOLED = 4000  # tries from which all options' payments are found
LEVELS = 6  # into which rules divide the rewards above the usual one, and those below
RETRY = 0.2  # what a try counts for after a failure in the same state, whose cause may last
FEW_DRIFTING = 3  # terms, whose changes the outcomes of rules can still state
STREAK = 5  # tries
SELDOM = 0.02  # an option that changes a term in fewer of its tries does not make it drift


class RuleLearner(Stateful):
    """Learns each option's rules from its own tries, and what all options share from all.

    Attributes:
        history: The tries that it learns from.
        rulebook: What it has learned, as of the last `fit`.
        watched: The options that are expected to stay as they are, so that a change is news.
    """

    STATE = ("history", "_text", "_tries", "_fitted", "_pooled", "_large_reward")
    ALIKE = 0.5  # n tries in one state are evidence of n^(1 − ALIKE), as they may share a cause

    def __init__(self, task: FeatureTask, features: Sequence[Term], intents: Sequence[str]) -> None:
        """
        Args:
            task: The sizes.
            features: The terms that the domain has.
            intents: The intents' names; or none, if the state is not to remember any.
        """
        self.watched: Collection[int] = ()
        self._task, self._intents, self.history = task, intents, History(Experience.empty(task))
        self.rulebook = self._blank = Rulebook(tuple(features), (Learned(),) * task.num_options)
        # Each option's tries so far, and those that its rules know of; 0 where they are outdated.
        self._tries, self._fitted = np.zeros((2, task.num_options))
        self._pooled, self._large_reward = 0.0, 1.0  # as of the last look at all options' tries

    @property
    def _text(self) -> bytes:
        return self.rulebook.text

    @_text.setter
    def _text(self, text: bytes) -> None:
        """An empty text stands for no rules yet."""
        self.rulebook = Rulebook.of(text) if text else self._blank

    def add(self, new: Sample) -> list[Change]:
        """Takes in tries. One that the time limit cut short says nothing of its option.

        Returns the changes that they have shown, if it watches for any. An option that has changed
        has lost its earlier tries by then.
        """
        new = new.where(~new.rows.cut)
        self.history.add(new)
        np.add.at(self._tries, option := new.rows.option, 1)
        tries = self._as_tries(new)
        estimate = self.rulebook.estimate_tries(tries.before, option)
        chance, rule_tries = estimate.chance, self.rulebook.tries[estimate.rule]
        is_news = (np.where(tries.completes, chance, 1 - chance) < SURPRISE) | tries.wins
        # A try under a rule that has few outdates it soon, however many the option has in all.
        kept = 1 - np.where(is_news, 4, 0.5) / (rule_tries + 4)
        # A success that the belief has ruled out, or the option's first, outdates it at once.
        has_worked = np.array([x.belief.successes > 0 for x in self.rulebook.learned])[option]
        is_foreseen = (estimate.is_inside & has_worked) | ~tries.completes
        np.multiply.at(self._fitted, option, kept * is_foreseen)
        is_odd = np.where(tries.completes, is_news, chance > 0.3) & (rule_tries >= LEAST_RECORD)
        suspects = (x for x in np.unique(option[is_odd]).tolist() if x in self.watched)
        return [change for x in suspects if self._is_off_course(x) and (change := self._notice(x))]

    def forget(self, keep: np.ndarray) -> None:
        """Each option's tries are to count for `keep` [O] of what they did. Once they have faded
        enough its rules are learned anew, so that a pruned option comes back with no new try."""
        self.history.forget(keep)
        self._fitted = self._fitted * keep

    def start_anew(self, option: int, step: float = np.inf) -> None:
        """Drops an option's tries from before this step, and learns its rules without them."""
        self.history.keep_since(option, step)
        self._tries[option] = len(self.history.of(option).weight)
        self._learn(np.array([option]))

    def _is_off_course(self, option: int) -> bool:
        """A quick look, which spares most tries the test: have its last few all gone alike?"""
        sample = self.history.of(option)
        return len(set(sample.rows.completed[sample.is_first][-STREAK:].any(axis=1).tolist())) == 1

    def _notice(self, option: int) -> Change | None:
        """A change must show under the present rules, and again under rules that have had every
        chance to explain the newest tries by some condition."""
        if self._change(option):
            self._learn(np.array([option]))
            if change := self._change(option):
                self.rulebook = replace(self.rulebook, changes=(*self.rulebook.changes, change))
                self.start_anew(option, change.step)
                return change
        return None

    def _change(self, option: int) -> Change | None:
        book, sample = self.rulebook, self.history.of(option)
        sample = sample.where(sample.is_first)
        tries = self._as_tries(sample)
        rule = book.estimate_tries(tries.before, sample.rows.option).rule
        changed = np.packbits((tries.before != tries.after) & ~book.drifts, axis=1)
        how = np.column_stack([tries.completes, tries.ends, tries.level, changed])
        rule, how = same_rows(rule[:, None]), same_rows(how)
        if not (found := change_point(sample.step, rule, how, sample.weight)):
            return None
        step, shows = found
        parts = [shows & (sample.step < step), shows & (sample.step >= step)]
        figures = tries.completes, sample.rows.reward
        means = (float(np.average(x[y], weights=sample.weight[y])) for x in figures for y in parts)
        return Change(option, step, *means)

    def inherit(self, arrays: Arrays) -> None:
        """Begins with another run's tries. Those of one pair count as `RECORD` tries at most:
        enough to bear out the rules, and few enough for a change of the world to show."""
        other = Rulebook.of(text) if (text := arrays["text"].item()) else self._blank
        bits = other.terms[len(other.terms) - len(other.remembered) :]
        terms = *self.rulebook.terms, *bits
        self.rulebook = replace(self.rulebook, terms=terms, remembered=other.remembered)
        sample = Sample.of(unnest("history", arrays))
        pairs = np.column_stack([sample.rows.features, sample.rows.option])
        pair = same_rows(pairs)
        share = RECORD / np.maximum(np.bincount(pair, sample.weight), RECORD)[pair]
        self.add(sample._replace(weight=sample.weight * share, step=np.full(len(pair), -1)))

    def fit(self, growth: float = GROWTH) -> Rulebook:
        """Learns anew whatever has had this share of new tries."""
        if pools := self._tries.sum() > (1 + growth) * self._pooled:
            self._pool()
        self._learn(np.flatnonzero(self._tries > (1 + growth) * self._fitted))
        if pools and self._intents and self._remember_more():
            return self.fit(growth)
        return self.rulebook

    def _learn(self, options: np.ndarray) -> None:
        if not len(options):
            return
        book, learned = self.rulebook, list(self.rulebook.learned)
        for option in options.tolist():
            tries = self._as_tries(self.history.of(option))
            parts = book.terms, book.candidates, book.drift, book.bad_luck
            learned[option] = learn(option, tries, *parts)
        self._fitted[options] = self._tries[options]
        self.rulebook = replace(book, learned=tuple(learned))

    def _as_tries(self, sample: Sample) -> Tries:
        rows, book, gamma = sample.rows, self.rulebook, below_one(self._task.discount)
        before, after = book.states_of(rows)
        payments, discount = (
            paid(book.payments, before, after),
            gamma ** rows.duration.astype(float),
        )
        own = rows.reward - payments
        # When in a try a payment came is not known, so what is left is spread over its steps.
        spread = own * (1 - discount) / (1 - gamma) / np.maximum(rows.duration, 1)
        value = np.where(payments == 0, rows.discounted_reward, spread)
        level = np.round(LEVELS * (own - book.usual_reward * rows.duration) / self._large_reward)
        figures = np.column_stack([rows.duration, discount, rows.reward, own, value])
        how = rows.completed.any(axis=1), rows.terminal, level.clip(-LEVELS, LEVELS).astype(int)
        wins = (2 * level >= LEVELS) | (rows.terminal & (book.usual_reward < 0) & (level >= 0))
        pair = same_rows(np.column_stack([before, rows.option]))
        evidence = np.minimum(sample.weight, 1) / np.bincount(pair)[pair] ** self.ALIKE
        weight = sample.weight * np.where(sample.is_first, 1, RETRY)
        return Tries(before, after, weight, evidence, *how, wins, figures)

    def _pool(self) -> None:
        """Learns what all options share, and marks the rules that this outdates."""
        self._pooled, old = float(self._tries.sum()), self.rulebook
        rows = self.history.everything().rows
        rows = rows.rows(rows.duration > 0)
        if not rows.size:
            return
        before, after = old.states_of(rows)
        # A step cost is usual if most steps have it, and a step's pay only if nearly all do.
        low, middle = np.quantile(rows.reward / rows.duration, [0.02, 0.5], method="lower")
        usual = float(min(middle, max(low, 0)))
        gain = rows.reward - usual * rows.duration
        gain[np.isclose(rows.reward, usual * rows.duration, rtol=1e-5, atol=0)] = 0
        largest = np.sort(np.abs(gain[gain != 0]))[-3:]  # a single one may be a glitch
        self._large_reward = float(largest[0]) if len(largest) else 1.0
        self.rulebook = new = replace(
            old, usual_reward=usual, **self._shared(rows, before, after, gain)
        )
        change = paid(new.payments, before, after) - paid(old.payments, before, after)
        outdated = np.abs(change) > self._large_reward / (2 * LEVELS)
        flipped = list(dict(new.drifting).keys() ^ dict(old.drifting).keys())
        outdated |= (before != after)[:, flipped].any(axis=1)
        self._fitted[rows.option[outdated]] = 0

    def _shared(
        self, rows: Experience, before: np.ndarray, after: np.ndarray, gain: np.ndarray
    ) -> dict[str, Any]:
        """The fields of the rulebook that hold for all options, from tries and their gains."""
        book, some = self.rulebook, np.concatenate([_spread(gain == 0), _spread(gain != 0)])
        completer = np.where(rows.completed.any(axis=1), rows.option, -1)
        shown = (x[some] for x in (before, after, gain, completer))
        return {
            "payments": find_payments(book.candidates, *shown),
            "drifting": drifting_terms(rows, before, after),
            "bad_luck": bad_luck([x.belief for x in book.learned], book.bad_luck),
        }

    def _remember_more(self) -> bool:
        """Adds a bit to the state for each further intent that pays otherwise the first time."""
        book, sample = self.rulebook, self.history.everything()
        sample = sample.where(sample.rows.completed.any(axis=1) & ~sample.rows.terminal)
        sample = sample.where(_spread(np.ones(sample.rows.size, bool)))
        rows, tries = sample.rows, self._as_tries(sample)
        # Like is compared with like: tries in one state or, if states never recur, under one rule.
        pairs = np.column_stack([tries.before, rows.option])
        group = same_rows(pairs)
        if book.drifting:
            group = book.estimate_tries(tries.before, rows.option).rule
        gain = tries.figures[:, 3] - book.usual_reward * rows.duration
        more = [
            intent
            for intent in range(len(self._intents))
            if intent not in book.remembered
            and (own := rows.completed[:, intent] & (rows.recall[:, intent] != NOT_YET)).any()
            and pays_once(rows.recall[own, intent], group[own], gain[own])
            and not is_shown(book.candidates, tries.before[own], rows.recall[own, intent])
        ]
        if more:
            bits = (Term(f"completed {self._intents[x]!r}", 2) for x in more)
            self.rulebook = replace(
                book,
                terms=(*book.terms, *bits),
                remembered=(*book.remembered, *more),
                learned=(Learned(),) * len(book.learned),
            )
            self._fitted[:], self._pooled = 0, 0.0
        return bool(more)


def _spread(rows: np.ndarray) -> np.ndarray:
    """The indices of these rows, or of evenly spaced ones if they are many."""
    (index,) = rows.nonzero()
    return index[:: len(index) // MOST_POOLED + 1]


def drifting_terms(
    rows: Experience, before: np.ndarray, after: np.ndarray
) -> tuple[tuple[int, float], ...]:
    """The terms that a third of all steps may change in no regular way, whichever option takes
    them, each with how far those options move it in a step."""
    steps, moves = np.zeros((2, before.shape[1]))
    for option in np.unique(rows.option):
        own = rows.option == option
        if (moved := own & (before != after).any(axis=1)).any():
            changes = (before[own] != after[own]).mean(axis=0) >= SELDOM
            is_irregular = changes & ~is_regular(before[moved], after[moved])
            steps += is_irregular * rows.duration[own].sum()
            moves += is_irregular * np.abs(after[own] - before[own]).sum(axis=0)
    terms = np.flatnonzero(3 * steps > rows.duration.sum()).tolist()
    return tuple((x, float(moves[x] / steps[x])) for x in terms if len(terms) > FEW_DRIFTING)


def bad_luck(beliefs: Sequence[Belief], so_far: float) -> float:
    """The failures for each success of options that have all that they need, as a prior for each.

    `so_far` is the figure that these beliefs were formed with.
    """
    worked = [x for x in beliefs if x.successes]
    successes, chance = np.reshape([(x.successes, x.chance) for x in worked], (-1, 2)).T
    unlucky = np.maximum((successes + 1) / chance - successes - 1 - so_far, 0)
    weights = np.minimum(successes, 10)
    odds = (weights @ np.minimum(unlucky / successes, 1) + 0.5) / (weights.sum() + 2)
    return float(np.clip(odds, 0.01, 1))
