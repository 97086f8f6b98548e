"""Rules by their names, for people and their programs."""

from collections.abc import Sequence
from dataclasses import dataclass

from .belief import Belief
from .language import ADD, AT_LEAST, AT_MOST, COPY, IS, Condition, Effect, Outcome, Rule, Term
from .rulebook import Rulebook

SURE = 0.95  # a condition that is needed with a smaller chance is said to be in doubt


@dataclass(frozen=True)
class NamedCondition:
    """A test of a feature, such as `wood ≥ 2`.

    Attributes:
        feature: Its name.
        test: One of =, ≠, ≥ and ≤.
        value: A number, the name of a value or, if `of_feature`, the name of another feature.
        of_feature: Whether two features are compared.
        chance: That the option truly needs it; None if it only tells one rule from another.
        is_fact: Whether the feature is a fact about objects that is just true (1) or false (0).
    """

    feature: str
    test: str
    value: int | str
    of_feature: bool = False
    chance: float | None = None
    is_fact: bool = False

    def __str__(self) -> str:
        is_doubtful = self.chance is not None and self.chance < SURE
        if self.is_fact:
            return "not " * (not self.value) + self.feature + "?" * is_doubtful
        return f"{self.feature} {self.test} {self.value}" + "?" * is_doubtful


@dataclass(frozen=True)
class NamedEffect:
    """A change of a feature, such as `wood -2`.

    Attributes:
        feature: Its name.
        kind: "set", "add", or "copy" for taking the value of another feature.
        value: A number, the name of a value, or the name of that other feature.
        is_fact: As for a condition.
    """

    feature: str
    kind: str
    value: int | str
    is_fact: bool = False

    def __str__(self) -> str:
        if self.is_fact:
            return "not " * (not self.value) + self.feature
        return (
            f"{self.feature} {self.value:+}"
            if self.kind == ADD
            else f"{self.feature} → {self.value}"
        )


@dataclass(frozen=True)
class NamedOutcome:
    """One way in which a try can go, with the means of the tries that went so."""

    chance: float
    effects: tuple[NamedEffect, ...]
    completes: bool  # an intent
    ends: bool  # the episode
    duration: float
    reward: float

    @property
    def what(self) -> str:
        """Its effects in words."""
        words = [*map(str, self.effects), *["the episode ends"] * self.ends]
        return ", ".join(words) or ("nothing" if self.duration else "no action")

    def __str__(self) -> str:
        means = f"{self.duration:.3g} steps, reward {self.reward:.3g}"
        chance = f"{self.chance:4.0%}" if self.chance >= 0.01 else " <1%"
        return f"{chance}  {self.what}  ({means})"


@dataclass(frozen=True)
class NamedRule:
    """What an option does where all of some conditions hold, going by so many tries.

    Among objects, `variables` has the facts that define variables which no condition does.
    """

    option: str
    conditions: tuple[NamedCondition, ...]
    outcomes: tuple[NamedOutcome, ...]
    tries: float
    variables: tuple[str, ...] = ()

    @property
    def where(self) -> str:
        """Its conditions in words."""
        return ", ".join(map(str, self.conditions)) or "anywhere"

    def __str__(self) -> str:
        return self.text()

    def text(self, all_tries: float = 0) -> str:
        """With its tries as a share of all that its option has, if those are given."""
        where = f"where {self.where}" if self.conditions else self.where
        where += f"; defined by {', '.join(self.variables)}" * bool(self.variables)
        tries = "1 try" if round(self.tries) == 1 else f"{self.tries:,.0f} tries"
        if all_tries:
            tries = f"{max(self.tries / all_tries, 0.01):.0%} of its tries"
        lines = [f"{self.option}  {where}  ({tries})", *map(str, self.outcomes)]
        return "\n    ".join(lines)


class Rules(list[NamedRule]):
    """A model's rules, each option's commonest first. Where none holds, nothing is known to happen.

    Attributes:
        payments: Each condition that is rewarded whenever it turns true, with that reward.
    """

    payments: list[tuple[NamedCondition, float]]

    def __str__(self) -> str:
        paid = (f"reward {amount:.3g} whenever {x} turns true" for x, amount in self.payments)
        return "\n".join([*map(str, self), *paid])


def described(book: Rulebook, options: Sequence[str]) -> Rules:
    """The rules under which an option does anything. `options` are their names."""
    rules = Rules(
        _rule(rule, name, learned.belief, book.terms)
        for name, learned in zip(options, book.learned, strict=True)
        for rule in sorted(learned.rules, key=lambda x: (-x.tries * x.completes, -x.tries))
        if is_worth_showing(rule, book)
    )
    rules.payments = [(named(x.condition, book.terms), x.amount) for x in book.payments]
    return rules


def is_worth_showing(rule: Rule, book: Rulebook) -> bool:
    """Whether the option does anything under this rule."""
    has_effects = any(x.effects for x in rule.outcomes)
    return bool(rule.completes) or has_effects or _pays_or_ends(rule, book)


def named(
    condition: Condition, terms: Sequence[Term], chance: float | None = None
) -> NamedCondition:
    """A bound that leaves only one value is worded as that value."""
    term, test, value = terms[condition.term], condition.test, condition.value
    if condition.of_term:
        return NamedCondition(term.name, test, terms[value].name, True, chance)
    if (test, value) in ((AT_MOST, 0), (AT_LEAST, term.size - 1)):
        test = IS
    return NamedCondition(
        term.name, test, term.values[value] if term.values else value, False, chance, _is_fact(term)
    )


def _is_fact(term: Term) -> bool:
    return bool(term.prior) and term.size == 2


def _pays_or_ends(rule: Rule, book: Rulebook) -> bool:
    """Whether that is what the rule is about, as most of its tries do so."""
    usual = book.usual_reward
    odd = (
        x
        for x in rule.outcomes
        if x.ends or abs(x.reward - usual * x.duration) > 1e-4 * abs(x.reward)
    )
    return sum(x.chance for x in odd) >= 0.5


def _rule(rule: Rule, option: str, belief: Belief, terms: Sequence[Term]) -> NamedRule:
    needs = {x: round(belief.need(x), 3) for x in belief.conditions}
    conditions = tuple(named(x, terms, needs.get(x)) for x in rule.conditions)
    return NamedRule(
        option, conditions, tuple(_outcome(x, terms) for x in rule.outcomes), rule.tries
    )


def _outcome(outcome: Outcome, terms: Sequence[Term]) -> NamedOutcome:
    effects = tuple(_effect(x, terms) for x in outcome.effects)
    how = outcome.completes, outcome.ends, outcome.duration, outcome.reward
    return NamedOutcome(outcome.chance, effects, *how)


def _effect(effect: Effect, terms: Sequence[Term]) -> NamedEffect:
    term, kind, value = terms[effect.term], effect.kind, effect.value
    if kind == COPY:
        return NamedEffect(term.name, kind, terms[value].name)
    return NamedEffect(
        term.name,
        kind,
        term.values[value] if term.values and kind != ADD else value,
        _is_fact(term),
    )
