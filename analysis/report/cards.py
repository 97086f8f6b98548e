"""A card for each discovered intent, with pictures of it, and the graph of which leads to which."""

import base64
import io
from typing import NamedTuple

import numpy as np
from PIL import Image
from rich.console import Console

from ...models.discovery.abstraction import Discovery
from ..examples import Example
from ..playback import safe_text
from ..survey import Survey, intents_among
from .graph import Graph, laid_out
from .needs import FEW, Need, needs_in


class Picture(NamedTuple):
    """One side of an example, as an image, as coloured text or as a table of numbers."""

    image: str = ""  # a data URL
    spans: tuple[tuple[str, str], ...] = ()  # pieces of text, each with its CSS
    cells: tuple[list[tuple[str, bool]], ...] = ()  # rows of numbers, each with if it is marked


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
    """Needs and the graph refer to cards by their place. With `key`, that makes a card's id."""

    key: str
    cards: list[Card]
    graph: Graph | None  # of those that matter
    arrows: list[Need]  # one for each of its paths


def deck_of(discoveries: tuple[Discovery, ...], survey: Survey, key: str = "intent") -> Deck | None:
    """Of the intents that the survey knows, if any. The commonest and earliest come first."""
    intents = [x for x in intents_among(discoveries) if x.name in survey.names]
    if not intents:
        return None
    first = survey.first[:, [survey.names.index(x.name) for x in intents]]
    order = np.lexsort([np.nan_to_num(first, posinf=0).sum(axis=0), np.isinf(first).sum(axis=0)])
    intents, first = [intents[x] for x in order], first[:, order]
    needs = needs_in(first, survey.lengths, np.array(list(map(_may_lead, intents))))
    mattering = {place for place, x in enumerate(intents) if x.retired is None}
    while more := {x.earlier for x in needs if x.later in mattering} - mattering:
        mattering |= more
    cards, features = [], {x.rule: x.name for x in discoveries}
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
    return Deck(key, cards, graph, arrows)


def _may_lead(intent: Discovery) -> bool:
    """A reward is no state, and so opens no way. What was superseded would double another."""
    return intent.rule.component is not None and (intent.retired is None or intent.useless)


def _history(intent: Discovery) -> str:
    found = f"found at {intent.found:,}" if intent.found else "known from the start"
    return found if intent.retired is None else f"{found}, retired at {intent.retired:,}"


def _evidence(first: np.ndarray, has_needs: bool) -> str:
    count = int(np.isfinite(first).sum())
    if has_needs:
        return f"in all {count:,} episodes that completed it"
    verdict = "too few to tell" if count < FEW else "no other intent"
    return f"{verdict}; completed in {count:,} of {len(first):,} episodes"


def pictures_of(example: Example) -> list[Picture]:
    """The pictures before and after the step: as the environment drew them, or else as numbers."""
    if example.rendered.dtype.kind == "U":
        return [Picture(spans=_spans(text)) for text in example.rendered.tolist()]
    if example.rendered.size:
        return [Picture(image=_url(pixels)) for pixels in example.rendered]
    return [Picture(cells=_cells(values, example.marked)) for values in example.values]


def _url(pixels: np.ndarray) -> str:
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def _spans(text: str) -> tuple[tuple[str, str], ...]:
    """Splits rendered text into pieces with their CSS.

    Colours are kept, as in Taxi they are all that shows where the taxi is.
    """
    segments = safe_text(text).render(Console())
    return tuple((x.text, x.style.get_html_style() if x.style else "") for x in segments)


def _cells(values: np.ndarray, marked: np.ndarray) -> tuple[list[tuple[str, bool]], ...]:
    form = "{:.3g}" if values.dtype.kind == "f" else "{:d}"
    return tuple(
        list(zip(map(form.format, row), marks, strict=True))
        for row, marks in zip(values.tolist(), marked.tolist(), strict=True)
    )
