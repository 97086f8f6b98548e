"""Numbers and users' text, as they are shown to people."""

from typing import Any


def short(count: float) -> str:
    """A count to three digits, such as 1.25M."""
    rounded = float(f"{count:.3g}")
    for size, suffix in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if rounded >= size:
            return f"{rounded / size:g}{suffix}"
    return f"{rounded:g}"


def clock(seconds: float) -> str:
    """A duration, such as 42 s, 3 min 05 s or 2 h 10 min."""
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60:02d} min"
    return f"{minutes} min {rest:02d} s" if minutes else f"{rest} s"


def printable(text: Any) -> str:
    """`text` with control characters spelt out, so that a terminal does not obey them."""
    return "".join(x if x.isprintable() else ascii(x)[1:-1] for x in str(text))
