"""One HTML page that needs no network: titled sections of text, charts and tables."""

import base64
import gzip
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from ...store.files import write_atomically
from .cards import Deck
from .charts import Chart, csv_text, page_data, thinned
from .tables import cell_text, latex, verdicts_in


@dataclass(frozen=True, eq=False)
class Section:
    """Blank lines in `text` separate paragraphs. A cell's later lines are small print.

    Every chart and table gets its downloads, and verdicts such as "holds" their badges.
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

    def as_latex(self) -> str:
        return self.latex or ("" if self.table is None else latex(self.table))


def write_page(path: Path, title: str, sections: Sequence[Section], kind: str = "") -> None:
    """Writes the page in one step. All text is escaped. `is_page` knows the page by its `kind`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters.update(thinned=thinned, page_data=page_data, csv=csv_text, packed=pack)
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
    """Compressed text that the page's `unpack` reads. The quickest level, as a run waits for it."""
    data = content.encode() if isinstance(content, str) else content
    return base64.b64encode(gzip.compress(data, compresslevel=1, mtime=0)).decode()


@cache
def _packed_plotly() -> str:
    """plotly.js at half its size, since every run keeps a copy."""
    return pack((files("plotly") / "package_data" / "plotly.min.js").read_bytes())
