"""A card for each discovered intent, and the graph of which leads to which."""

from typing import NamedTuple

import numpy as np

from ...models.discovery.abstraction import Finding
from ..accounts import FEW
from ..survey import Survey, intents_among
from .graph import Graph, laid_out
from .needs import Need, needs_in
from .pictures import Picture, pictures_of


class Card(NamedTuple):
    name: str
    in_use: bool
    matters: bool  # it is in use, or leads to one that is
    history: str
    feature: str  # in which it leaves its mark
    pictures: list[Picture]
    caption: str
    needs: list[Need]
    evidence: str  # for the needs


class Deck(NamedTuple):
    """Needs and the graph refer to cards by their place."""

    cards: list[Card]
    graph: Graph | None  # of those that matter
    arrows: list[Need]  # one for each of its paths


def deck_of(findings: tuple[Finding, ...], survey: Survey) -> Deck | None:
    """Of the intents that the survey knows, if any. The commonest and earliest come first."""
    intents = [x for x in intents_among(findings) if x.name in survey.names]
    if not intents:
        return None
    first = survey.first[:, [survey.names.index(x.name) for x in intents]]
    order = np.lexsort([np.nan_to_num(first, posinf=0).sum(axis=0), np.isinf(first).sum(axis=0)])
    intents, first = [intents[x] for x in order], first[:, order]
    needs = needs_in(first, survey.lengths, np.array(list(map(_may_lead, intents))))
    mattering = {place for place, x in enumerate(intents) if x.retired is None}
    while more := {x.earlier for x in needs if x.later in mattering} - mattering:
        mattering |= more
    cards, features = [], {x.rule: x.name for x in findings}
    for place, intent in enumerate(intents):
        example, own = survey.examples.get(intent.name), [x for x in needs if x.later == place]
        caption = example.caption if example else "No step that completes it is at hand."
        if example and not example.rendered.size:
            caption = f"{example.place}; {caption}"
        card = Card(
            name=intent.name,
            in_use=intent.retired is None,
            matters=place in mattering,
            history=_history(intent),
            feature=features.get(intent.rule.feature, "") if intent.rule.feature else "",
            pictures=pictures_of(example) if example else [],
            caption=caption,
            needs=own,
            evidence=_evidence(first[:, place], bool(own)),
        )
        cards.append(card)
    arrows = [x for x in needs if x.later in mattering]
    graph = laid_out([(x.earlier, x.later) for x in arrows]) if arrows else None
    return Deck(cards, graph, arrows)


def _may_lead(intent: Finding) -> bool:
    """A reward is no state, and so opens no way. What was superseded would double another."""
    return intent.rule.component is not None and (intent.retired is None or intent.useless)


def _history(intent: Finding) -> str:
    found = f"found at {intent.found:,}" if intent.found else "known from the start"
    return found if intent.retired is None else f"{found}, retired at {intent.retired:,}"


def _evidence(first: np.ndarray, has_needs: bool) -> str:
    count = int(np.isfinite(first).sum())
    if has_needs:
        return f"in all {count:,} episodes that completed it"
    verdict = "too few to tell" if count < FEW else "no other intent"
    return f"{verdict}; completed in {count:,} of {len(first):,} episodes"
