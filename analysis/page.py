"""One HTML page that needs no network: titled sections of text, charts and tables."""

import base64
import gzip
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from numbers import Real
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from .charts import Chart, plotly_figure
from .rundir import write_atomically

GENERATOR = '<meta name="generator" content="tapm">'


@dataclass(frozen=True, eq=False)
class Section:
    """Blank lines in `text` separate paragraphs. `maps` come from `option_map.option_map`."""

    title: str
    text: str = ""
    figures: Sequence[Chart] = ()
    table: pd.DataFrame | None = None
    maps: Sequence[dict[str, Any]] = ()


def write_page(path: Path, title: str, sections: Sequence[Section]) -> None:
    """Writes the page in one step. All text is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters.update(plotly=plotly_figure, cell=_cell)
    environment.tests["numeric"] = pd.api.types.is_numeric_dtype
    page = environment.get_template("page.html.jinja")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, page.render(title=title, sections=sections, plotly=_packed_plotly()))


def is_page(path: Path) -> bool:
    """Whether `write_page` wrote this file."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return GENERATOR.encode() in file.read(256)


@cache
def _packed_plotly() -> str:
    """plotly.js at two fifths of its size, since every run keeps a copy."""
    source = (files("plotly") / "package_data" / "plotly.min.js").read_bytes()
    return base64.b64encode(gzip.compress(source, compresslevel=4, mtime=0)).decode()


def _cell(value: Any) -> str:
    if value is None or isinstance(value, bool) or not isinstance(value, Real):
        return "–" if value is None else str(value)
    number = float(value)
    if not math.isfinite(number):
        return "–" if math.isnan(number) else str(number).replace("inf", "∞")
    return f"{number:,.0f}" if 1e3 <= abs(number) < 1e12 else f"{number:.4g}"
