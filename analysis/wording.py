"""Numbers and users' text, as they are shown to people."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any

NO_FINDING = "nothing was found that holds this run back"


def short(count: float) -> str:
    """A count to three digits, such as 1.25M."""
    rounded = float(f"{count:.3g}")
    for size, suffix in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if rounded >= size:
            return f"{rounded / size:g}{suffix}"
    return f"{rounded:g}"


def amount(value: float) -> str:
    """A return, with two decimals, or with three digits if that would hide most of it."""
    return f"{value:.3g}" if 0 < abs(value) < 0.1 else f"{value:.2f}"


def percent(share: float, digits: int = 1) -> str:
    """A share such as 99.9%. Only the whole is shown as 100%."""
    most = 1 if share >= 1 - 1e-9 else 1 - 10 ** -(digits + 2)  # rates are sums of probabilities
    return f"{min(share, most):.{digits}%}"


def on_held_out(row: Mapping[str, Any]) -> str:
    """How well the rules of a log's run predict, from a row of its evaluations."""
    if not (row.get("held_out_tries") or 0) > 0:
        return "there are too few tries to hold any out"
    best, covered, same = (
        percent(row[f"held_out_{x}"]) for x in ("predicted", "covered", "unchanged")
    )
    return (
        f"of {counted(row['held_out_tries'], 'held-out try', 'held-out tries')}, the rules predict "
        f"{best} and allow for {covered}; {same} changed nothing"
    )


def counted(count: float, one: str, several: str) -> str:
    """Such as "1 try" or "1,200 tries"."""
    return f"{count:,.0f} {one if round(count) == 1 else several}"


def first_few(words: Sequence[str], most: int, separator: str = ", ") -> str:
    """A list such as "a, b and 5 more"."""
    return separator.join(words[:most]) + f" and {len(words) - most} more" * (len(words) > most)


def clock(seconds: float) -> str:
    """A duration, such as 42 s, 3 min 05 s or 2 h 10 min."""
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60:02d} min"
    return f"{minutes} min {rest:02d} s" if minutes else f"{rest} s"


def brief_names(names: Iterable[str]) -> dict[str, str]:
    """Each name without its folders if it is a file's, unless two would then look alike."""
    brief = {name: PurePath(name).name if name.startswith("/") else name for name in names}
    return brief if len(set(brief.values())) == len(brief) else {name: name for name in brief}


def recipe(settings: Mapping[str, Any]) -> str:
    """One line with the settings that say most about a run."""
    names = [settings[key] for key in ("env", "model", "affordances")]
    env, model, affordances = map(brief_names(names).get, names)
    return f"{env}, {model} model, {affordances} affordances, seed {settings['seed']}"


def printable(text: Any) -> str:
    """`text` with control characters spelt out, so that a terminal does not obey them."""
    return "".join(x if x.isprintable() else ascii(x)[1:-1] for x in str(text))


def dropped_note(count: int) -> str:
    return (
        f"Items dropped: {count:,}. They did not come from this run's nodes, but from another "
        "program on the replay server's host. Nothing was learned from them."
    )
