"""Line charts: one description, drawn by Plotly in a page and by Matplotlib in files."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...envs.inputs import cell_of

# Okabe and Ito's colours, which colour-blind readers can tell apart, and then some of Paul Tol's.
PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#332288", "#882255", "#999933", "#555555"),
)
DARK_PALETTE = (  # the same hues, light enough for a dark page
    *("#3D9BE0", "#F07A26", "#1FBF93", "#E08FBC", "#F2C230", "#9AD8FA"),
    *("#9485F0", "#E0567F", "#B5B54A", "#B0B0B0"),
)
UNDASHED = ("solid", "dot", "dashdot")  # for each time round the palette
MATPLOTLIB_DASHES = {"solid": "-", "dot": ":", "dashdot": "-.", "dash": "--"}
# Journals refuse the default kind of PDF font. A title in a fixed place saves measuring the axes.
MATPLOTLIB_STYLE = {"text.parse_math": False, "pdf.fonttype": 42, "axes.titley": 1.0}
MAX_MARKED_POINTS = 15
MAX_PAGE_POINTS = 1000  # of a line; files hold them all
BAND_OPACITY = 0.16
DPI = 150


@dataclass(frozen=True, eq=False)
class Chart:
    """The description of a line chart.

    `data` has the columns series, x and y, and may have low and high for a band. A row without a y
    is a gap in its line.
    """

    name: str
    title: str
    x_label: str
    y_label: str
    data: pd.DataFrame
    log_x: bool = False
    log_y: bool = False
    dashed: tuple[str, ...] = ()
    order: tuple[str, ...] = ()  # charts that list the same series here give them the same look
    hidden: tuple[str, ...] = ()  # series that are not drawn, until a reader asks for them


class _Line(NamedTuple):
    name: str
    colour: int  # of the palette
    dash: str
    points: np.ndarray  # [N, 4]: x, y, low and high

    def band(self, floor: float | None) -> np.ndarray:
        """[3, N]: x, low and high, cut off at `floor`. NaN where there is no interval."""
        x, _, low, high = np.where(np.isnan(self.points).any(axis=1), np.nan, self.points.T)
        return np.array([x, *np.clip([low, high], floor, np.inf)])

    def outline(self, floor: float | None) -> np.ndarray:
        """[2, M]: the x and y of a polygon round each stretch of the band, with NaN after each."""
        x, low, high = self.band(floor)
        stretches = np.ma.clump_unmasked(np.ma.masked_invalid(x))
        ways = [
            [np.r_[x[at], x[at][::-1], np.nan], np.r_[high[at], low[at][::-1], np.nan]]
            for at in stretches
        ]
        return np.hstack([np.empty((2, 0)), *ways])

    @property
    def marked(self) -> np.ndarray:
        """[N]: which points get a marker: all of a short line, and any between two gaps."""
        there = np.pad(~np.isnan(self.points[:, 1]), 1)
        is_short = len(self.points) <= (1 if self.dash == "dash" else MAX_MARKED_POINTS)
        return there[1:-1] & (is_short | ~(there[:-2] | there[2:]))


def thinned(chart: Chart) -> Chart:
    """The chart with evenly spaced points of each long line, the first and the last among them."""
    kept = []
    for rows in chart.data.groupby("series", sort=False).indices.values():
        kept.extend(rows[np.linspace(0, len(rows) - 1, min(len(rows), MAX_PAGE_POINTS), dtype=int)])
    return replace(chart, data=chart.data.iloc[sorted(kept)])


def page_data(chart: Chart) -> dict[str, Any]:
    """The chart as the JSON data from which the page's `chart.js` draws it."""
    floor = _floor(chart)
    lines = [
        {
            "name": line.name,
            "colours": {"light": PALETTE[line.colour], "dark": DARK_PALETTE[line.colour]},
            "dash": line.dash,
            "marked": line.marked.astype(int).tolist(),
            **dict(zip(("x", "y", "low", "high"), map(_json_numbers, line.points.T), strict=True)),
            "band": list(map(_json_numbers, line.outline(floor))),
        }
        for line in _lines(chart)
    ]
    return {
        "name": chart.name,
        "title": chart.title,
        "x": {"label": chart.x_label, "log": chart.log_x},
        "y": {"label": chart.y_label, "log": chart.log_y, "floor": floor},
        "lines": lines,
        "legend": len(chart.order) != 1,
        "hidden": list(chart.hidden),
        "opacity": _opacity(len(lines) - len(chart.hidden)),
    }


def export_charts(charts: Iterable[Chart], directory: Path) -> None:
    """Writes NAME.png, NAME.pdf and NAME.csv for each chart."""
    import matplotlib  # slow to import, and the page at the end of a run does not need it

    directory.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context(MATPLOTLIB_STYLE):
        for chart in charts:
            figure = _matplotlib_figure(chart)
            box = figure.get_tightbbox().padded(0.1)
            for suffix in ("png", "pdf"):
                figure.savefig(directory / f"{chart.name}.{suffix}", dpi=DPI, bbox_inches=box)
            write_csv(chart.data, directory / f"{chart.name}.csv")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    path.write_text(csv_text(table), encoding="utf-8")


def named_csv(chart: Chart, run: str) -> str:
    """A chart's points as CSV that stands alone: with the run, and the logs' names for columns."""
    x = "env_steps" if chart.x_label == "environment steps" else chart.x_label
    ends = {end: f"{chart.name}_{end}" for end in ("low", "high")}
    table = chart.data.rename(columns={"x": x, "y": chart.name, **ends})
    return csv_text(table.assign(run=run).reindex(columns=["run", *table.columns]))


def csv_text(table: pd.DataFrame) -> str:
    """A table as CSV, with an apostrophe before text that a spreadsheet would run as a formula."""
    return table.map(cell_of).rename(columns=cell_of).to_csv(index=False)


def _numbers(chart: Chart) -> np.ndarray:
    """[N, 4]: x, y, low and high, with NaN for what is missing or infinite."""
    table = chart.data.reindex(columns=["x", "y", "low", "high"]).to_numpy(float)
    return np.where(np.isfinite(table), table, np.nan)


def _floor(chart: Chart) -> float | None:
    """The bottom of a log axis on which some band reaches zero. Such a band is drawn down to it."""
    values = _numbers(chart)[:, 1:]
    if chart.log_y and (values[:, 1] <= 0).any() and (values > 0).any():
        return float(values[values > 0].min() / 3)
    return None


def _opacity(lines: int) -> float:
    """The opacity of a band, which is lower for many lines so that the bands do not hide them."""
    return min(BAND_OPACITY, 1 / max(lines, 1))


def _lines(chart: Chart) -> Iterator[_Line]:
    series, table = chart.data["series"].to_numpy(), _numbers(chart)
    order = list(dict.fromkeys([*chart.order, *series]))
    for name in dict.fromkeys(series):
        points = table[series == name]
        lap, colour = divmod(order.index(name), len(PALETTE))
        dash = "dash" if name in chart.dashed else UNDASHED[lap % len(UNDASHED)]
        yield _Line(str(name), colour, dash, points[points[:, 0].argsort(kind="stable")])


def _json_numbers(values: Iterable[float]) -> list[float | None]:
    return [float(f"{value:.9g}") if math.isfinite(value) else None for value in values]


def _against_zero(values: np.ndarray) -> tuple[float, float] | None:
    """A range from zero for an axis that has a single value, or None if it has several."""
    if len(distinct := np.unique(values[~np.isnan(values)])) != 1:
        return None
    low, high = sorted([0, distinct[0] or 1])
    return low - 0.05 * (high - low), high + 0.05 * (high - low)


def _matplotlib_figure(chart: Chart) -> Any:
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, FuncFormatter, LogLocator

    figure = Figure(figsize=(6.4, 4), dpi=DPI)
    axes = figure.subplots()
    lines, floor = [x for x in _lines(chart) if x.name not in chart.hidden], _floor(chart)
    for line in lines:
        style = "o" * bool(line.marked.any()) + MATPLOTLIB_DASHES[line.dash]
        marks = {"markersize": 4, "markevery": line.marked.tolist()}
        axes.plot(*line.points.T[:2], style, color=PALETTE[line.colour], **marks)
        axes.fill_between(
            *line.band(floor), color=PALETTE[line.colour], alpha=_opacity(len(lines)), lw=0
        )
    axes.set(title=chart.title, xlabel=chart.x_label, ylabel=chart.y_label)
    axes.set(xscale="log" if chart.log_x else "linear", yscale="log" if chart.log_y else "linear")
    if floor:
        axes.set_ylim(bottom=floor)
    prefixed = EngFormatter(sep="")
    for axis in (axes.xaxis, axes.yaxis):  # the default labels of a log axis need mathtext
        axis.set_major_formatter(FuncFormatter(lambda v, _: prefixed(v) if v >= 1e3 else f"{v:g}"))
        axis.set_minor_formatter("")
        low, high = axis.get_view_interval()
        if axis.get_scale() == "log" and high < 300 * low:  # too few powers of ten to read it by
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 8 * low else "all"))
    numbers = _numbers(chart)
    if not chart.log_x:
        axes.set_xlim(_against_zero(numbers[:, 0]))
    if not chart.log_y:
        axes.set_ylim(_against_zero(numbers[:, 1:]))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e8e8e8")
    axes.set_axisbelow(True)
    if lines:
        names = [line.name for line in lines]
        columns = max(1, min(4, 64 // (max(map(len, names)) + 6)))
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.16)}
        if chart.hidden:
            place["title"] = f"{len(lines)} of {len(lines) + len(chart.hidden)} curves"
        axes.legend(axes.get_lines(), names, ncols=columns, frameon=False, fontsize=9, **place)
    return figure
