"""Short labels for discoveries, whose own names say how they were found and so may be long."""

import re
from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple

from ...models.discovery.abstraction import Discovery

LONGEST = 24  # characters of a name that needs no label


class Label(NamedTuple):
    """What a page calls a discovery, and the id of the card with its picture, if there is one."""

    name: str
    text: str
    anchor: str = ""


class Labels(dict[str, Label]):
    """By the discovery's name."""

    @classmethod
    def of(cls, discoveries: Sequence[Discovery], names: Mapping[str, str]) -> "Labels":
        """Features and intents are numbered as they were found. `names` has those that the user
        has chosen, by the discovery's name or by its usual label."""
        numbers, labels = {"feature": count(1), "intent": count(1)}, cls()
        for x in discoveries:
            if x.name not in labels:
                kind = "feature" if x.rule.is_feature else "intent"
                usual = f"{kind} {next(numbers[kind])}" if len(x.name) > LONGEST else x.name
                labels[x.name] = Label(x.name, names.get(x.name) or names.get(usual, usual))
        return labels

    def linked(self, discoveries: Sequence[Discovery], cards: Mapping[str, str]) -> "Labels":
        """With anchors. `cards` has that of each intent, and a feature takes its first intent's."""
        anchors, features = dict(cards), {x.rule: x.name for x in discoveries}
        for x in discoveries:
            if x.name in cards and x.rule.feature and x.rule.feature in features:
                anchors.setdefault(features[x.rule.feature], cards[x.name])
        return Labels({name: x._replace(anchor=anchors.get(name, "")) for name, x in self.items()})

    def pieces(self, text: str) -> list[str | Label]:
        """The text, with a label in place of each name."""
        if not self:
            return [text]
        names = "|".join(map(re.escape, sorted(self, key=len, reverse=True)))
        parts = re.split(rf"(?<!\w)({names})(?!\w)", text)
        return [self[x] if n % 2 else x for n, x in enumerate(parts) if x]

    def plain(self, text: str) -> str:
        return "".join(x if isinstance(x, str) else x.text for x in self.pieces(text))
