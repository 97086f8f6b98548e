"""Keeping rules to what their tries support, where no further try can be made.

A learner that acts can test a condition. A log cannot: if nobody in it ever smelted without the
furnace, it does not show whether that would work. So each rule also gets the conditions that held
whenever its option worked, and that no failure has settled. They count as in doubt. A plan that
has no other way drops the upper bounds among them, as `emboldened` says.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .objects.analogy import PLAIN_PRIOR
from .rules.described import SURE, NamedCondition, is_worth_showing, named
from .rules.induction import Learned
from .rules.language import (
    AT_LEAST,
    AT_MOST,
    COPY,
    IS,
    IS_NOT,
    Condition,
    Rule,
    Term,
    all_hold,
    simplified,
)
from .rules.learner import RuleLearner
from .rules.rulebook import Rulebook


def supported(learner: RuleLearner) -> Rulebook:
    """The learner's rulebook, with rules that hold only within what the tries have shown."""
    book, rows = learner.rulebook, learner.history.everything().rows
    if not rows.size:
        return replace(book, is_cautious=True)
    before, after = book.states_of(rows)
    worked = rows.completed.any(axis=1) | (before != after)[:, ~book.drifts].any(axis=1)
    varies, learned = np.ptp(before, axis=0) > 0, []
    for option, known in enumerate(book.learned):
        states = before[worked & (rows.option == option)]
        bounds = list(_bounds(book.terms, states, varies)) if len(states) else []
        learned.append(_within(known, bounds, book))
    return replace(book, learned=tuple(learned), is_cautious=True)


def unsettled(book: Rulebook, option: int) -> list[NamedCondition]:
    """The conditions in doubt that an option's rules keep to, with upper bounds last."""
    belief = book.learned[option].belief
    doubtful = [x for x in belief.conditions if belief.need(x) < SURE]
    doubtful.sort(key=lambda x: (x.test in (AT_LEAST, IS), belief.need(x)), reverse=True)
    return [named(x, book.terms) for x in doubtful]


def _bounds(terms: tuple[Term, ...], states: np.ndarray, varies: np.ndarray) -> Iterator[Condition]:
    """The tightest conditions that all these states meet.

    Facts about objects are too many for that. Those about a skill's arguments count in full, and
    those about other objects if they were true and about just one.
    """
    of_one = max((x.prior for x in terms if x.prior < PLAIN_PRIOR), default=0)
    for index, (term, values) in enumerate(zip(terms, states.T, strict=True)):
        low, high = int(values.min()), int(values.max())
        if term.prior:
            if low and term.prior >= of_one:
                yield Condition(index, AT_LEAST, low)
            elif not high and term.prior >= PLAIN_PRIOR:
                yield Condition(index, AT_MOST, 0)
        elif not varies[index]:
            continue
        elif term.values and term.size > 2:
            unseen = np.setdiff1d(np.arange(term.size), values).tolist()
            tests = [(IS, low)] if low == high else [(IS_NOT, x) for x in unseen]
            yield from (Condition(index, *x) for x in tests)
        else:
            yield from [Condition(index, AT_LEAST, low)] * (low > 0)
            yield from [Condition(index, AT_MOST, high)] * (high < term.size - 1)


def _within(known: Learned, bounds: list[Condition], book: Rulebook) -> Learned:
    rules, added = [], dict.fromkeys(known.belief.conditions)
    for rule in known.rules:
        more = [x for x in bounds if is_worth_showing(rule, book) and _narrows(x, rule, book)]
        rules.append(rule._replace(conditions=(*rule.conditions, *more)))
        added |= dict.fromkeys(more)
    return known._replace(belief=known.belief._replace(conditions=tuple(added)), rules=tuple(rules))


def _narrows(condition: Condition, rule: Rule, book: Rulebook) -> bool:
    """Whether a condition excludes any state in which the rule would change something."""
    if condition in rule.conditions or condition not in simplified([*rule.conditions, condition]):
        return False
    effects = {x for outcome in rule.outcomes for x in outcome.effects}
    if not effects or any(x.term != condition.term or x.kind == COPY for x in effects):
        return True
    values = np.arange(size := book.sizes[condition.term])[:, None]
    outside = values[~all_hold([condition._replace(term=0)], values)]
    return any((x._replace(term=0).result(outside, [size]) != outside[:, 0]).any() for x in effects)
