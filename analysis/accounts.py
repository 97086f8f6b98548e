"""An account of each option of a simulator, from the rules and the belief that the agent holds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..envs.simulators.experience import Experience, FeatureTask
from ..models.objects.schemas import Schema, defining_facts, for_reading
from ..models.rules.belief import Belief
from ..models.rules.described import (
    SURE,
    NamedCondition,
    NamedOutcome,
    NamedRule,
    described,
    is_worth_showing,
    named,
)
from ..models.rules.history import Sample
from ..models.rules.induction import Learned
from ..models.rules.language import AT_LEAST, IS, IS_NOT, Condition, Term, all_hold, simplified
from ..models.rules.learner import RuleLearner
from ..models.rules.rulebook import Rulebook
from ..store.arrays import Arrays, unnest
from .wording import counted, first_few, percent

FEW = 5  # tries, from which nothing follows
LIKELY = 0.1  # a condition that is needed with a smaller chance is not worth a mention
MOST_DOUBTS, MOST_RIVALS, MOST_NAMED = 3, 3, 4
REGULAR = 0.75  # an effect with a smaller chance may be a side effect
MOST_REPEATS, MOST_ROWS, BLOCK = 50, 50_000, 4096  # in learning rules from stored counts


class Account(NamedTuple):
    """What is known of one option.

    Attributes:
        where: In a few words, where it works, or why that is not known.
        evidence: Short lines on its tries, and on what is still in doubt.
        main: The rule that most of its successes fell under, unless it has no regular effect.
        only_if: The conditions that `main` has beyond those of `where`.
        others: Its other rules.
        is_reliable: Whether its rules foretell whole states.
        weight: That of all its tries, if its rules' tries are weights and not counts.
    """

    where: str
    evidence: list[str]
    main: NamedRule | None
    only_if: list[NamedCondition]
    others: list[NamedRule]
    is_reliable: bool
    weight: float = 0


def accounts(policy: Arrays, book: Rulebook) -> Iterator[Account]:
    """For each option of a stored policy, whose rules are `book`."""
    names, tries = policy["option_names"].tolist(), unnest("tries", policy)
    rules, terms = described(book, names), book.terms
    varied = _open_terms(terms, tries["features"], policy["outcomes/next_features"])
    for option, (name, learned) in enumerate(zip(names, book.learned, strict=True)):
        own, belief = [x for x in rules if x.option == name], learned.belief
        weight = sum(x.tries for x in learned.rules)
        if belief.successes and own:
            needs = [named(x, terms, round(belief.need(x), 3)) for x in belief.conditions]
            where, main = ", ".join(map(str, needs)) or "anywhere", own[0]
            evidence = [*_tries_inside(learned), *_doubts(belief, terms)]
            only_if = [x for x in main.conditions if x not in needs]
        elif useful := _with_effect(own, learned.is_reliable):
            main = useful[0]
            only_if = [x for x in main.conditions if any(x not in y.conditions for y in useful)]
            where = ", ".join(str(x) for x in main.conditions if x not in only_if) or "anywhere"
            evidence = ["it completes no intent"]
        else:
            pairs = tries["option"] == option
            states, count = tries["features"][pairs], tries["count"][pairs]
            count = count * policy["totals/tries"][option] / max(count.sum(), 1e-9)  # if they faded
            (where, *evidence), main, only_if = (
                _never_worked(states, count, terms, varied),
                None,
                [],
            )
        others = [x for x in own if x is not main]
        yield Account(where, evidence, main, only_if, others, learned.is_reliable, weight)


def skill_account(schema: Schema, name: str) -> Account:
    """The account of a skill in a world of objects.

    Its `where` has all the conditions of its main rule, as some of them say which objects the
    effects are about.
    """
    book, belief = for_reading(schema), schema.belief
    rules, is_reliable = list(described(book, [name])), book.learned[0].is_reliable
    working = [x for x in rules if any(outcome.completes for outcome in x.outcomes)]
    useful = working or _with_effect(rules, is_reliable)
    if not useful:
        failed = [f"no success in {_tries(belief.failures)}"] if belief.failures else []
        verdict = "not found yet" if belief.failures >= FEW else "too few tries"
        return Account(verdict, failed, None, [], rules, is_reliable)
    main, *further = useful
    remark = "; too few to be sure" * (main.tries < FEW) if working else "; it completes no intent"
    evidence = [f"{_tries(main.tries)} there{remark}"]
    if further:
        places = [f"{x.where} ({_tries(x.tries)})" for x in further]
        evidence.append(f"Also where: {first_few(places, MOST_RIVALS, '; ')}")
    evidence += _doubts(belief, book.terms) if working else []
    stated = {x.feature for x in main.conditions if x.value}
    if unstated := [x for x in _defining_facts(schema) if x not in stated]:
        evidence.append(f"Other variables are defined by: {', '.join(unstated)}")
    others = [x for x in rules if x is not main]
    return Account(main.where, evidence, main, [], others, is_reliable)


def _defining_facts(schema: Schema) -> list[str]:
    """The facts that say which objects are meant by the variables of a skill's rules and doubts."""
    book, belief = schema.book, schema.belief
    shown = [x for rule in book.rules if is_worth_showing(rule, book) for x in rule.conditions]
    shown += [x for doubt in belief.doubts for x, _ in doubt if belief.need(x) >= LIKELY]
    return defining_facts(schema, (x.term for x in shown))


def _tries(count: float) -> str:
    return counted(count, "try", "tries")


def _tries_inside(learned: Learned) -> Iterator[str]:
    """The share of an option's tries that met all the conditions that it is believed to need."""
    needs, total = learned.belief.conditions, sum(x.tries for x in learned.rules)
    inside = sum(
        x.tries
        for x in learned.rules
        if simplified([*x.conditions, *needs]) == simplified(x.conditions)
    )
    words = [f"{percent(inside / total, 0)} of its tries were there"] * bool(needs)
    if words := words + ["too few tries to be sure"] * (inside < FEW):
        yield "; ".join(words)


def _doubts(belief: Belief, terms: Sequence[Term]) -> Iterator[str]:
    """The likely conditions that are not sure, each with the rivals that would explain the same
    failures. Then the less likely ones, which it has had whenever it worked."""
    needs = {x: belief.need(x) for doubt in belief.doubts for x, _ in doubt}
    told, lines = {x for x, chance in needs.items() if chance >= SURE}, []
    for doubt in sorted(belief.doubts, key=lambda x: -sum(chance for _, chance in x)):
        rivals = [x for x in sorted(doubt, key=lambda x: -x[1]) if x[1] >= LIKELY][:MOST_RIVALS]
        if rivals and rivals[0][0] in set(belief.conditions) - told:
            told.update(x for x, _ in rivals)
            lines.append(" or ".join(f"{named(x, terms)} ({percent(p, 0)})" for x, p in rivals))
    if lines:
        yield f"In doubt: {first_few(lines, MOST_DOUBTS, '; ')}"
    further = [
        str(named(x, terms))
        for x in sorted(needs, key=lambda x: -needs[x])
        if needs[x] >= LIKELY
        and x not in told
        and simplified([x, *belief.conditions]) != belief.conditions
    ]
    if further:
        yield f"Perhaps also: {first_few(further, MOST_DOUBTS)}"


def _with_effect(rules: Sequence[NamedRule], is_reliable: bool) -> list[NamedRule]:
    """The rules by which an option that completes no intent regularly changes or earns something,
    the commonest first. Where features drift, what happens now and then is not its doing."""

    def acting_tries(rule: NamedRule) -> float:
        acts = (x for x in rule.outcomes if x.effects or (x.reward > 0 and is_reliable))
        chance = max((x.chance for x in acts), default=0)
        return rule.tries * chance * (is_reliable or chance >= REGULAR)

    useful = sorted(filter(acting_tries, rules), key=acting_tries, reverse=True)
    return useful if useful and (is_reliable or acting_tries(useful[0]) >= FEW) else []


def gist(rule: NamedRule) -> list[NamedOutcome]:
    """A rule's outcomes, with its success first. Successes that differ only in side effects, which
    few of them have, are put together."""
    outcomes = sorted(rule.outcomes, key=lambda x: (not x.completes, not x.effects, -x.chance))
    first = outcomes[0]
    alike = [x for x in outcomes if (x.completes, x.ends) == (first.completes, first.ends)]
    least = REGULAR * sum(x.chance for x in alike)
    usual = tuple(
        x for x in first.effects if sum(y.chance for y in alike if x in y.effects) >= least
    )
    joined = [x for x in alike if set(usual) <= set(x.effects)] if usual else [first]
    chance = sum(x.chance for x in joined)
    duration = sum(x.chance * x.duration for x in joined) / chance
    reward = sum(x.chance * x.reward for x in joined) / chance
    figures = {"chance": chance, "duration": duration, "reward": reward}
    rest = sorted((x for x in outcomes if x not in joined), key=lambda x: -x.chance)
    return [replace(first, effects=usual or first.effects, **figures), *rest]


def _open_terms(terms: Sequence[Term], starts: np.ndarray, ends: np.ndarray) -> list[int]:
    """The features that could differ where an option starts: all but those that have changed only
    as an episode ended."""
    if not len(starts):
        return []
    only_ends = (starts == starts[0]).all(axis=0) & (ends != starts[0]).any(axis=0)
    return [x for x in np.flatnonzero(~only_ends).tolist() if terms[x].size > 1]


def _never_worked(
    states: np.ndarray, count: np.ndarray, terms: Sequence[Term], varied: Sequence[int]
) -> list[str]:
    """A verdict and its evidence, which tell an option that does nothing from one that may yet
    need something. It was tried `count` [N] times in each of the `states` [N, F]."""
    if (total := count.sum()) < FEW:
        return ["too few tries", f"no success in {total:,.0f}"] if total else ["not tried"]
    tried, untried = [], []
    for term in varied:
        usual = int(np.bincount(states[:, term], count).argmax())
        other = _other_than(term, usual, terms[term])
        times = count @ all_hold([other], states)
        # Options mostly need to have things, so it takes more tries to rule that out.
        is_enough = times >= (1 if usual else FEW / 2)
        # Named first are things that can be had, and of those the ones that were nearly enough.
        rank = other.test == IS_NOT, abs(times - FEW / 2)
        (tried if is_enough else untried).append((rank, str(named(other, terms))))
    failed = f"no success in {total:,.0f} tries"
    if not untried:
        return ["never works", failed + ", in which every feature varied" * bool(tried)]
    lines = ["not found yet", failed]
    for lead, found in (("Tried with", tried), ("Hardly or never with", untried)):
        words = [x for _, x in sorted(found, key=lambda x: x[0])]
        lines += [f"{lead}: {first_few(words, MOST_NAMED)}"] * bool(words)
    return lines


def _other_than(index: int, value: int, term: Term) -> Condition:
    """That a term has any other value, in the plainest words."""
    if term.size == 2:
        return Condition(index, IS, 1 - value)
    return (
        Condition(index, IS_NOT, value) if value or term.values else Condition(index, AT_LEAST, 1)
    )


def rulebook_of(policy: Arrays) -> Rulebook | None:
    """The agent's own rules. For a policy of format 3 or 4, which has none, they are learned from
    its stored tries. A table's policy gives None, and so does one of format 2."""
    if "rulebook" in policy:
        return Rulebook.of(policy["rulebook"].item())
    if "tries/option" not in policy:
        return None
    sizes, values = policy["feature_sizes"].tolist(), unnest("value_names", policy)
    terms = [
        Term(name, size, tuple(map(str, values.get(name, ()))))
        for name, size in zip(policy["feature_names"].tolist(), sizes, strict=True)
    ]
    task = FeatureTask(tuple(sizes), len(policy["option_names"]), 1, float(policy["discount"]), 1)
    learner, sample = RuleLearner(task, terms, intents=()), _stored_tries(policy)
    for start in range(0, sample.rows.size, BLOCK):
        learner.add(sample.where(slice(start, start + BLOCK)))
    return learner.fit(growth=0)


def _stored_tries(policy: Arrays) -> Sample:
    """Single tries that agree with a policy's counts.

    The counts say how many of a pair's tries completed an intent, but not which. Those that changed
    something are taken to have done so first. Nor do the counts say which tries ended an episode.
    """
    tries, outcomes = unnest("tries", policy), unnest("outcomes", policy)
    pair, count = outcomes["pair"], outcomes["count"].astype(float)
    before, after = tries["features"][pair], outcomes["next_features"]
    moved, pairs = (before != after).any(axis=1), len(tries["count"])
    of_moved, of_rest = (np.bincount(pair, count * x, pairs)[pair] for x in (moved, ~moved))
    completions = (tries["completions"] / np.maximum(tries["count"], 1e-12))[pair]
    completions = completions * (of_moved + of_rest) - of_moved * ~moved
    share = np.clip(completions / np.maximum(np.where(moved, of_moved, of_rest), 1e-12), 0, 1)
    weight = np.r_[count * share, count * (1 - share)]  # the completing tries, and then the others
    # The networks stored a sample, in which a row was seen once however many tries it stands for.
    most = 1 if policy["kind"] == "networks" else min(MOST_REPEATS, MOST_ROWS // (len(pair) + 1))
    repeats = np.minimum(np.ceil(weight - 1e-6), max(most, 1)).astype(int)
    source = np.arange(len(weight)).repeat(repeats)
    row, no = source % max(len(pair), 1), np.zeros(len(source), bool)
    rows = Experience(
        features=before[row].astype(np.int32),
        option=tries["option"][pair][row],
        duration=outcomes["duration"][row],
        reward=outcomes["reward"][row],
        discounted_reward=outcomes["reward"][row],
        next_features=after[row].astype(np.int32),
        terminal=no,
        truncated=no,
        cut=no,
        completed=(source < len(pair))[:, None],
        recall=np.zeros((len(source), 1), np.int8),
    )
    return Sample(rows, weight[source] / repeats[source], ~no, np.zeros(len(source), np.int64))
