"""Tables for people: the text of a cell, the verdicts in it, and the whole as LaTeX."""

import math
import re
import textwrap
import unicodedata
from numbers import Real
from typing import Any

import pandas as pd

from ..wording import printable

TONES = {  # of the badge that a verdict gets; page.css has their colours
    "holds": "good",
    "does not hold": "bad",
    "counterexample": "bad",
    "exceeded": "doubtful",
    "inconclusive": "open",
    "vacuous": "empty",
}
_GREEK = "αβγδεζηθλμπστφ"
_MATHS = {"<": "<", ">": ">", "|": "|", "−": "-", "×": r"\times", "→": r"\to", "∞": r"\infty"}
_MATHS |= {"≤": r"\le", "≥": r"\ge", "±": r"\pm", "≈": r"\approx"}
_MATHS |= {
    x: "\\" + unicodedata.name(x).split()[-1].lower().replace("lamda", "lambda") for x in _GREEK
}
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"${command}$" for character, command in _MATHS.items()}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"[": "{[}", "*": "{*}", "–": "--"}  # after a row's end, [ and * would be its arguments
)


def cell_text(value: Any) -> str:
    if value is None or isinstance(value, bool) or not isinstance(value, Real):
        return "–" if value is None else str(value)
    number = float(value)
    if not math.isfinite(number):
        return "–" if math.isnan(number) else str(number).replace("inf", "∞")
    return f"{number:,.0f}" if 1e3 <= abs(number) < 1e12 else f"{number:.4g}"


def verdicts_in(text: str) -> list[tuple[str, str]]:
    """Each verdict and its tone, if the text is nothing but a list of verdicts."""
    words = text.split(", ")
    return [(word, TONES[word]) for word in words] if set(words) <= set(TONES) else []


def latex(table: pd.DataFrame, comment: str = "") -> str:
    """A `tabular` for the booktabs package. A cell's small print goes on a line below it."""
    sides = "".join("r" if pd.api.types.is_numeric_dtype(x) else "l" for x in table.dtypes)
    head, *body = [
        " & ".join(map(_latex_cell, row)) + r" \\"
        for row in [table.columns, *table.itertuples(index=False)]
    ]
    comments = [f"% {line}" for line in [r"Needs \usepackage{booktabs}", *textwrap.wrap(comment)]]
    start = [*comments, rf"\begin{{tabular}}{{{sides}}}", r"\toprule"]
    return "\n".join([*start, head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def _latex_cell(value: Any) -> str:
    first, *rest = [
        re.sub(r"(?<![\w-])-(?=\d)", "−", printable(line.replace("\xa0", " "))).translate(_LATEX)
        for line in cell_text(value).split("\n")
    ]
    lines = r"\\".join([first, *(rf"{{\scriptsize {line}}}" for line in rest)])
    return rf"\begin{{tabular}}[t]{{@{{}}l@{{}}}}{lines}\end{{tabular}}" if rest else first
