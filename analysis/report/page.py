"""One HTML page that needs no network: titled sections of text, charts and tables."""

import base64
import gzip
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from numbers import Real
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from ...store.rundir import write_atomically
from .charts import Chart, plotly_figure


@dataclass(frozen=True, eq=False)
class Section:
    """Blank lines in `text` separate paragraphs. A cell's later lines are small print."""

    title: str
    text: str = ""
    figures: Sequence[Chart] = ()
    table: pd.DataFrame | None = None
    maps: Sequence[dict[str, Any]] = ()  # from `option_maps`
    facts: Mapping[str, str] | None = None  # short values by name, set in columns
    note: str = ""  # small print at the end


def write_page(path: Path, title: str, sections: Sequence[Section], kind: str = "") -> None:
    """Writes the page in one step. All text is escaped. `is_page` knows the page by its `kind`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters.update(plotly=plotly_figure, cell=_cell)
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


def pack(content: bytes) -> str:
    """Compressed text that the page's `unpack` reads. The quickest level, as a run waits for it."""
    return base64.b64encode(gzip.compress(content, compresslevel=1, mtime=0)).decode()


@cache
def _packed_plotly() -> str:
    """plotly.js at half its size, since every run keeps a copy."""
    return pack((files("plotly") / "package_data" / "plotly.min.js").read_bytes())


def _cell(value: Any) -> str:
    if value is None or isinstance(value, bool) or not isinstance(value, Real):
        return "–" if value is None else str(value)
    number = float(value)
    if not math.isfinite(number):
        return "–" if math.isnan(number) else str(number).replace("inf", "∞")
    return f"{number:,.0f}" if 1e3 <= abs(number) < 1e12 else f"{number:.4g}"
