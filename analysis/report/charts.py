"""Line charts: one description, drawn by Plotly in a page and by Matplotlib in files."""

import html
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

# Okabe and Ito's colours, which colour-blind readers can tell apart, and then some of Paul Tol's.
PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#332288", "#882255", "#999933", "#555555"),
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
    """`data` has the columns series, x and y, and may have low and high for a band."""

    name: str
    title: str
    x_label: str
    y_label: str
    data: pd.DataFrame
    log_x: bool = False
    log_y: bool = False
    dashed: tuple[str, ...] = ()
    order: tuple[str, ...] = ()  # charts that list the same series here give them the same look


class _Line(NamedTuple):
    name: str
    colour: str
    dash: str
    points: np.ndarray  # [N, 4]: x, y, low and high

    @property
    def band(self) -> np.ndarray:
        """The x, low and high of the points that have an interval."""
        return self.points[~np.isnan(self.points).any(axis=1)].T[[0, 2, 3]]

    @property
    def marked(self) -> bool:
        return len(self.points) <= (1 if self.dash == "dash" else MAX_MARKED_POINTS)

    def thinned(self) -> "_Line":
        """Evenly spaced points, with the first and the last."""
        count = len(self.points)
        kept = np.linspace(0, count - 1, min(count, MAX_PAGE_POINTS), dtype=int)
        return self._replace(points=self.points[kept])


def plotly_figure(chart: Chart) -> dict[str, Any]:
    """The arguments of plotly.js's `newPlot`. Plotly reads tags in text, so text is escaped."""
    lines = [line.thinned() for line in _lines(chart)]
    traces = [_plotly_band(line) for line in lines if line.band.size]
    traces += [_plotly_line(line) for line in lines]
    layout = {
        "xaxis": _plotly_axis(chart.x_label, chart.log_x),
        "yaxis": _plotly_axis(chart.y_label, chart.log_y),
        "showlegend": len(chart.order) != 1,
    }
    return {"name": chart.name, "data": traces, "layout": layout}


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
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: Any) -> Any:
        formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if formula else cell

    table.map(inert).rename(columns=inert).to_csv(path, index=False)


def _lines(chart: Chart) -> Iterator[_Line]:
    series = chart.data["series"].to_numpy()
    order = list(dict.fromkeys([*chart.order, *series]))
    table = chart.data.reindex(columns=["x", "y", "low", "high"]).to_numpy(float)
    table = np.where(np.isfinite(table), table, np.nan)
    if chart.log_y:  # an interval that reaches below zero has no place on this axis
        table[table[:, 2] <= 0, 2] = np.nan
    for name in dict.fromkeys(series):
        points = table[series == name]
        lap, colour = divmod(order.index(name), len(PALETTE))
        dash = "dash" if name in chart.dashed else UNDASHED[lap % len(UNDASHED)]
        yield _Line(str(name), PALETTE[colour], dash, points[points[:, 0].argsort(kind="stable")])


def _plotly_line(line: _Line) -> dict[str, Any]:
    name = html.escape(line.name, quote=False)
    return {
        "name": name,
        "legendgroup": name,
        "x": _json_numbers(line.points[:, 0]),
        "y": _json_numbers(line.points[:, 1]),
        "mode": "lines+markers" if line.marked else "lines",
        "line": {"color": line.colour, "width": 2, "dash": line.dash},
    }


def _plotly_band(line: _Line) -> dict[str, Any]:
    x, low, high = map(_json_numbers, line.band)
    return {
        "legendgroup": html.escape(line.name, quote=False),
        "x": x + x[::-1],
        "y": high + low[::-1],
        "mode": "none",
        "fill": "toself",
        "fillcolor": line.colour,
        "opacity": BAND_OPACITY,
        "showlegend": False,
        "hoverinfo": "skip",
    }


def _plotly_axis(label: str, log: bool) -> dict[str, Any]:
    return {"title": {"text": html.escape(label, quote=False)}, "type": "log" if log else "linear"}


def _json_numbers(values: Iterable[float]) -> list[float | None]:
    return [float(f"{value:.9g}") if math.isfinite(value) else None for value in values]


def _matplotlib_figure(chart: Chart) -> Any:
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, FuncFormatter, LogLocator

    figure = Figure(figsize=(6.4, 4), dpi=DPI)
    axes = figure.subplots()
    lines = list(_lines(chart))
    for line in lines:
        style = ("o" if line.marked else "") + MATPLOTLIB_DASHES[line.dash]
        axes.plot(*line.points.T[:2], style, color=line.colour, markersize=4)
        axes.fill_between(*line.band, color=line.colour, alpha=BAND_OPACITY, linewidth=0)
    axes.set(title=chart.title, xlabel=chart.x_label, ylabel=chart.y_label)
    axes.set(xscale="log" if chart.log_x else "linear", yscale="log" if chart.log_y else "linear")
    prefixed = EngFormatter(sep="")
    for axis in (axes.xaxis, axes.yaxis):  # the default labels of a log axis need mathtext
        axis.set_major_formatter(FuncFormatter(lambda v, _: prefixed(v) if v >= 1e3 else f"{v:g}"))
        axis.set_minor_formatter("")
        low, high = axis.get_view_interval()
        if axis.get_scale() == "log" and high < 300 * low:  # too few powers of ten to read it by
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 8 * low else "all"))
    if not chart.log_y and (chart.data["y"] == 0).all():
        axes.set_ylim(-0.05, 1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e8e8e8")
    axes.set_axisbelow(True)
    if lines:
        names = [line.name for line in lines]
        columns = max(1, min(4, 64 // (max(map(len, names)) + 6)))
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.16)}
        axes.legend(axes.get_lines(), names, ncols=columns, frameon=False, fontsize=9, **place)
    return figure
