"""One HTML page that needs no network, with sections of text, charts and tables.

Each table can also be had as LaTeX.
"""

import base64
import gzip
import math
import re
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from numbers import Real
from pathlib import Path
from typing import Any, Generic, TypeVar

import jinja2
import pandas as pd

from ...store.files import write_atomically
from ..wording import printable
from .cards import Deck
from .charts import Chart, named_csv, page_data, thinned
from .labels import Labels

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


T = TypeVar("T")


@dataclass(frozen=True)
class Fold(Generic[T]):
    """Items that a page shows only once the reader has clicked their summary."""

    summary: str
    items: Sequence[T]


@dataclass(frozen=True, eq=False)
class Section:
    """One titled part of a page.

    Blank lines in `text` separate paragraphs, and a cell's later lines are small print. Every chart
    and table gets its downloads, and verdicts such as "holds" get badges.
    """

    title: str
    text: str = ""
    figures: Sequence[Chart] = ()
    table: pd.DataFrame | None = None
    maps: Sequence[dict[str, Any]] = ()  # from `option_maps`
    facts: Mapping[str, str] | None = None  # short values by name, set in columns
    note: str = ""  # small print at the end
    items: Sequence[str] = ()  # a numbered list, after the text
    latex: str = ""  # the table's download, where a paper wants it otherwise than the page has it
    deck: Deck | None = None  # of discovered intents, before the table
    row_details: Mapping[int, Fold[str]] = field(default_factory=dict)  # by the row's place
    folded_rows: Fold[int] | None = None  # the places of rows that go into a table of their own
    labels: Labels = field(default_factory=Labels)  # that stand for names in its text and table

    def as_latex(self) -> str:
        return self.latex or ("" if self.table is None else latex(self._labelled()))

    def _labelled(self) -> pd.DataFrame:
        assert self.table is not None
        return self.table.map(lambda x: self.labels.plain(x) if isinstance(x, str) else x)


def write_page(path: Path, title: str, sections: Sequence[Section], kind: str = "") -> None:
    """Writes the page in one step. All text is escaped. `is_page` knows the page by its `kind`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters.update(thinned=thinned, page_data=page_data, csv=named_csv, packed=pack)
    environment.filters.update(cell=cell_text, verdicts=verdicts_in)
    environment.tests["numeric"] = pd.api.types.is_numeric_dtype
    page = environment.get_template("page.html.jinja")
    path.parent.mkdir(parents=True, exist_ok=True)
    content = page.render(title=title, sections=sections, kind=kind, plotly=_packed_plotly())
    write_atomically(path, content)


def is_page(path: Path, kind: str = "") -> bool:
    """Whether `write_page` wrote this file, and with this `kind` if one is given."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return f'<meta name="generator" content="tapm" data-kind="{kind}'.encode() in file.read(256)


def pack(content: bytes | str) -> str:
    """Compresses content for the page's `unpack`, at the quickest level as a run waits for it."""
    data = content.encode() if isinstance(content, str) else content
    return base64.b64encode(gzip.compress(data, compresslevel=1, mtime=0)).decode()


@cache
def _packed_plotly() -> str:
    """Plotly's JavaScript, compressed to half its size, since every run keeps a copy."""
    return pack((files("plotly") / "package_data" / "plotly.min.js").read_bytes())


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
