"""Rules as JSON, in the form that docs/logs-and-export.md describes."""

import json
from collections.abc import Sequence
from typing import Any

from ...models.rules.language import ADD, AT_LEAST, AT_MOST, IS, IS_NOT, Term
from .operators import Operator, Subject

VERSION = 1
TESTS = {IS: "=", IS_NOT: "!=", AT_LEAST: ">=", AT_MOST: "<="}


def as_json(name: str, features: Sequence[Term], operators: Sequence[Operator]) -> str:
    """The text of a file with the features and the rules of the domain with this name."""
    values = [{"name": x.name, "size": x.size, "values": x.values or None} for x in features]
    rules = [_rule(x, features) for x in operators]
    document = {"version": VERSION, "domain": name, "features": values, "rules": rules}
    return json.dumps(document, indent=2) + "\n"


def _rule(operator: Operator, features: Sequence[Term]) -> dict[str, Any]:
    def about(subject: Subject) -> dict[str, Any]:
        return (
            {"feature": features[subject].name} if isinstance(subject, int) else {"fact": subject}
        )

    def value(subject: Subject, number: int, other: Subject | None) -> Any:
        names = features[subject].values if isinstance(subject, int) else ()
        return about(other) if other is not None else names[number] if names else number

    conditions = [
        about(x.subject)
        | {"test": TESTS[x.test], "value": value(x.subject, x.value, x.other), "need": x.need}
        for x in operator.tests
    ]
    outcomes = []
    for way in operator.ways:
        effects = [
            about(subject)
            | {"kind": kind, "value": number if kind == ADD else value(subject, number, other)}
            for subject, kind, number, other in way.changes
        ]
        figures = {"ends": way.ends, "duration": way.duration, "reward": way.reward}
        outcomes.append({"chance": way.chance, "effects": effects, **figures})
    return {
        "option": operator.option,
        "parameters": operator.parameters,
        "others": operator.others,
        "absent": operator.absent,
        "conditions": conditions,
        "outcomes": outcomes,
        "tries": operator.tries,
    }
