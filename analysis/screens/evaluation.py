"""The result of `tapm evaluate`, laid out for a terminal."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from ..wording import amount, percent
from .parts import bullets, table

Format = Callable[[float], str]

FIGURES: dict[str, tuple[str, Format]] = {
    "score": ("score", "{:.1f}".format),
    "success_rate": ("success", percent),
    "mean_return": ("return", amount),
    "episode_length": ("episode length", "{:,.1f}".format),
    "illegal_actions": ("illegal actions", "{:.2f}".format),
}
OF_OPTIONS: dict[str, Format] = {
    "tries": "{:,}".format,
    **dict.fromkeys(("chosen", "affordable", "successful", "capped"), partial(percent, digits=0)),
    "duration": "{:.1f}".format,
}
ACHIEVED = "achieved_"


def evaluation_screen(result: Mapping[str, Any], best: bool) -> RenderableType:
    episodes = f"{result['episodes']:,} fresh episode{'s' * (result['episodes'] > 1)}"
    which = f"The {'best' if best else 'final'} policy, of step {result['env_steps']:,}"
    blocks = (part for block in _blocks(result) for part in (Text(), block))
    return Group(Text(f"{which}, in {episodes} (seed {result['seed']})", "bold"), *blocks)


def _blocks(result: Mapping[str, Any]) -> Iterator[RenderableType]:
    rows = [
        [name, text(result[key]), _interval(result, key, text)]
        for key, (name, text) in FIGURES.items()
        if result.get(key) is not None and (key != "illegal_actions" or result[key])
    ]
    yield table([""], ["mean", "95% interval"], rows)
    if achieved := [key for key in result if key.startswith(ACHIEVED)]:
        rates = [[key.removeprefix(ACHIEVED), percent(result[key])] for key in achieved]
        yield table(["achievement"], ["episodes"], rates)
    chosen = sorted((x for x in result["options"] if x["chosen"]), key=lambda x: -x["chosen"])
    cells = [
        [
            row["option"],
            *(text(row[key]) if key in row else "–" for key, text in OF_OPTIONS.items()),
        ]
        for row in chosen
    ]
    rest = len(result["options"]) - len(chosen)
    others = [Text(f"and {rest:,} that the policy never chose", "dim")] if rest else []
    if len(result["options"]) > 1:
        yield Group(table(["option"], list(OF_OPTIONS), cells), *others)
    if result["notes"]:
        yield bullets(result["notes"])


def _interval(result: Mapping[str, Any], key: str, text: Format) -> str:
    ends = [result.get(f"{key}_{end}") for end in ("low", "high")]
    return " to ".join(text(end) for end in ends if end is not None) or "–"
