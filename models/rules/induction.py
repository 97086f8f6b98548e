"""Learning an option's rules from its tries.

The rules are the leaves of a decision tree. Its first tests are the conditions that the option is
believed to need. Below those, a group of tries is split in two for as long as some condition tells
enough about their effects, endings, rewards or durations to be worth stating.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from .belief import Belief, Candidates, believe
from .effects import Reading, is_idle, own_terms, read_effects, used_up
from .language import Condition, Outcome, Rule, Term, all_hold, applied, same_rows, simplified

MOST_RULES, MOST_OUTCOMES = 32, 6  # of an option; of a rule
CUT_SHORT = 0.25  # what a failure counts for if the episode's end may have caused it
NEARLY_ALL = 0.9
MARGIN = 1.0  # nats by which a split must pay, beyond the cost of naming its condition


class Tries(NamedTuple):
    """N tries of one option, in the terms that rules speak of.

    Attributes:
        before: [N, T]
        after: [N, T]
        weight: How many tries each row stands for.
        evidence: What it counts for in telling which conditions matter. That is at most 1, and less
            where a state was tried again and again, since one hidden cause may be behind them all.
        completes: Whether it completed an intent.
        ends: Whether it ended the episode.
        level: A small whole number for the size of its own reward, which is 0 for a usual one.
        wins: Whether it won a prize: a large reward of its own, or an ending where steps cost.
        figures: [N, 5]: the last five fields of `Outcome`.
    """

    before: np.ndarray
    after: np.ndarray
    weight: np.ndarray
    evidence: np.ndarray
    completes: np.ndarray
    ends: np.ndarray
    level: np.ndarray
    wins: np.ndarray
    figures: np.ndarray

    def where(self, index: np.ndarray) -> "Tries":
        return Tries(*(column[index] for column in self))


class Learned(NamedTuple):
    """All that is known of one option.

    Attributes:
        belief: About where it works.
        rules: No two of them hold in the same state, and in some states none does.
        is_reliable: Whether the rules foretell whole states, and as well as each state's own tries
            would. If not, the world follows no short rule, or it drifts.
    """

    belief: Belief = Belief()
    rules: tuple[Rule, ...] = ()
    is_reliable: bool = True

    @classmethod
    def of(cls, data: Sequence[Any]) -> "Learned":
        """From the nested lists that JSON makes of one."""
        belief, rules, is_reliable = data
        return cls(Belief.of(belief), tuple(map(Rule.of, rules)), is_reliable)


def learn(
    option: int,
    tries: Tries,
    terms: Sequence[Term],
    candidates: Candidates,
    drift: np.ndarray,
    bad_luck: float,
) -> Learned:
    """An option's belief and rules.

    It has *worked* if it completed an intent and did anything at all: changed one of its own terms,
    ended the episode or earned something.

    Args:
        option: Its index.
        tries: Its tries.
        terms: Those of the tries' columns.
        candidates: The conditions to choose from.
        drift: [T]: how far each term moves in a step whatever is done, which for most is 0.
        bad_luck: As for `believe`.
    """
    if not len(tries.weight):
        return Learned()
    own, sizes = (
        own_terms(tries.before, tries.after, tries.completes, tries.figures[:, 0], drift),
        [x.size for x in terms],
    )
    acts = (tries.before != tries.after)[:, own].any(axis=1) | tries.ends | (tries.level != 0)
    cut_short = tries.ends & (tries.figures[:, 0] > 1)

    def belief_in(worked: np.ndarray) -> tuple[Belief, np.ndarray]:
        """It also says which tries could have shown the usual effects, and so are evidence."""
        usual = read_effects(terms, own, tries.before, tries.after, worked).usual
        telling = acts | ~is_idle(usual, tries.before, sizes)
        weight = tries.evidence * np.where(cut_short & ~worked, CUT_SHORT, 1)
        shown = tries.before[telling], worked[telling], weight[telling]
        return believe(candidates, *shown, used_up(usual, terms), bad_luck), telling

    belief, telling = guide, _ = belief_in(tries.completes & acts)
    if (
        not belief.successes
        and (changes := (tries.before != tries.after)[:, own].any(axis=1)).any()
    ):
        guide, telling = belief_in(changes)  # it completes no intent, but has its uses all the same
    tree = _Tree(option, terms, own, candidates)
    path, rest = tree.narrow([], tries.where(telling | tries.completes), guide)
    if rest.wins.any() and not rest.wins.all():  # a prize has conditions of its own
        shown = rest.completes | rest.wins
        of_prize = believe(candidates, rest.before[shown], rest.wins[shown], rest.evidence[shown])
        path, rest = tree.narrow(path, rest, of_prize)
    tree.add(path, rest)
    rules, foretold = zip(*tree.grown(), strict=True)
    is_reliable = sum(foretold) >= NEARLY_ALL * sum(x.tries for x in rules)
    return Learned(belief, rules, bool(is_reliable))


class _Leaf(NamedTuple):
    path: list[Condition]
    tries: Tries
    reading: Reading
    gain: float  # of its best split, in nats
    split: Condition | None


class _Tree:
    """Grows an option's tree, by always making the split that gains the most."""

    def __init__(
        self, option: int, terms: Sequence[Term], own: Sequence[int], candidates: Candidates
    ) -> None:
        self._option, self._terms, self._own, self._candidates = option, terms, own, candidates
        self._sizes, self._leaves = [x.size for x in terms], list[_Leaf]()

    def add(self, path: list[Condition], tries: Tries) -> None:
        """Makes a leaf of the tries that meet these conditions, if there are any."""
        if len(tries.weight):
            acted = (tries.before != tries.after)[:, self._own].any(axis=1)
            acted |= tries.completes | tries.ends
            reading = read_effects(self._terms, self._own, tries.before, tries.after, acted)
            self._leaves.append(_Leaf(path, tries, reading, *self._best_split(tries, reading)))

    def narrow(
        self, path: list[Condition], tries: Tries, belief: Belief
    ) -> tuple[list[Condition], Tries]:
        """Tests each of a belief's conditions in turn, and makes a leaf of the tries that miss it.
        Returns the path past them all, and the tries that are left."""
        for condition in sorted(belief.conditions, key=belief.need, reverse=True):
            holds = all_hold([condition], tries.before)
            self.add([*path, condition.negated()], tries.where(~holds))
            path, tries = [*path, condition], tries.where(holds)
        return path, tries

    def grown(self) -> Iterator[tuple[Rule, float]]:
        """The rules, each with the weight of the tries that it foretells reliably."""
        while len(self._leaves) < MOST_RULES:
            best = int(np.argmax([leaf.gain for leaf in self._leaves]))
            path, tries, _, gain, split = self._leaves[best]
            if split is None or gain < MARGIN:
                break
            del self._leaves[best]
            holds = all_hold([split], tries.before)
            self.add([*path, split], tries.where(holds))
            self.add([*path, split.negated()], tries.where(~holds))
        return map(self._rule, self._leaves)

    def _best_split(self, tries: Tries, reading: Reading) -> tuple[float, Condition | None]:
        """The condition that tells the most about any one aspect of the tries, and its log odds."""
        slowness = np.log(np.maximum(tries.figures[:, 0], 1 / 3) * 1.1) // np.log(3)
        aspects = [*reading.values.T, tries.completes, tries.ends, tries.level]
        telling = {x.tobytes(): x for x in map(_numbered, aspects) if x.any()}
        is_timed = bool(reading.kinds or tries.completes.any()) and np.ptp(slowness) > 0
        classes = [*telling.values(), *[_numbered(slowness)] * bool(is_timed)]
        holds = self._candidates.checks(tries.before) if classes else np.zeros((1, 0), bool)
        (varying,) = (holds.any(axis=0) & ~holds.all(axis=0)).nonzero()
        if not len(varying):
            return -np.inf, None
        holds, prior = holds[:, varying].T.astype(np.float32), self._candidates.prior[varying]
        odds = []
        for aspect in classes:
            members = np.eye(aspect.max() + 1, dtype=np.float32)[aspect] * tries.evidence[:, None]
            whole, inside = members.sum(axis=0), holds @ members.astype(np.float32)
            odds.append(
                _evidence(inside) + _evidence(np.maximum(whole - inside, 0)) - _evidence(whole)
            )
        if is_timed:  # that two terms agree may go with a duration, but is seldom its cause
            odds[-1][self._candidates.compares[varying]] = -np.inf
        gains = np.logaddexp.reduce(odds) + np.log(prior / prior.sum() / len(odds))
        return float(gains.max()), self._candidates.conditions[varying[gains.argmax()]]

    def _rule(self, leaf: _Leaf) -> tuple[Rule, float]:
        """Rare sets of effects are left out. Their chance goes to the commonest outcome that is
        like them in completing an intent, in ending and in reward."""
        tries, reading = leaf.tries, leaf.reading
        marks = np.column_stack([tries.completes, tries.ends, tries.level, tries.figures[:, 0] > 0])
        _, first, seen = np.unique(
            np.hstack([marks, reading.values]), axis=0, return_index=True, return_inverse=True
        )
        kinds, seen = same_rows(marks)[first], seen.ravel()
        stands_for, leaders = np.arange(len(first)), dict[int, int]()
        for rank, x in enumerate(
            np.argsort(-np.bincount(seen, tries.weight), kind="stable").tolist()
        ):
            leader = leaders.setdefault(int(kinds[x]), x)
            stands_for[x] = x if rank < MOST_OUTCOMES else leader
        outcomes, is_exact, total = [], np.zeros(len(seen), bool), tries.weight.sum()
        for x in np.unique(stands_for):
            rows, row = stands_for[seen] == x, first[x]
            effects, weight = reading.effects(reading.values[row]), tries.weight[rows]
            figures = (weight @ tries.figures[rows] / weight.sum()).tolist()
            how = bool(tries.completes[row]), bool(tries.ends[row])
            outcomes.append(Outcome(float(weight.sum() / total), effects, *how, *figures))
            foretold = applied(effects, tries.before[rows], self._sizes)
            is_exact[rows] = (foretold == tries.after[rows]).all(axis=1)
        outcomes.sort(key=lambda x: -x.chance)
        rule = Rule(self._option, simplified(leaf.path), tuple(outcomes), float(total))
        return rule, tries.weight[is_exact].sum() * (not _differs_by_state(tries, seen))


def _differs_by_state(tries: Tries, outcome: np.ndarray) -> bool:
    """Whether each state having chances of its own explains the outcomes far better than one set
    of chances for all. Only tries that are repeated in a state can show that."""
    if not outcome.any():
        return False
    state, weight = same_rows(tries.before), np.minimum(tries.weight, 1)
    shares = np.bincount(outcome, weight) / weight.sum()
    cells, cell = np.unique(state * len(shares) + outcome, return_inverse=True)
    counts, prior = np.bincount(cell, weight), shares[cells % len(shares)]
    apart = (gammaln(prior + counts) - gammaln(prior)).sum()
    apart -= gammaln(1 + np.bincount(state, weight)).sum()
    return bool(apart > counts @ np.log(prior) + 3 * MARGIN)


def _evidence(counts: np.ndarray) -> np.ndarray:
    """The log marginal likelihood of counts [..., classes] under Jeffreys' prior."""
    classes = counts.shape[-1]
    within = (gammaln(counts + 0.5) - gammaln(0.5)).sum(axis=-1)
    return within + gammaln(classes / 2) - gammaln(counts.sum(axis=-1) + classes / 2)


def _numbered(values: np.ndarray) -> np.ndarray:
    """[N]: the values' classes, numbered as they first appear. Beyond a few, the rare are one."""
    _, first, which, times = np.unique(
        values, return_index=True, return_inverse=True, return_counts=True
    )
    rank = np.lexsort((first, -times)).argsort()
    return np.minimum(rank, 2 * MOST_OUTCOMES)[which]
