"""A status, laid out for a terminal."""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from .runs import Row
from .status import LIVE, Status
from .wording import brief_names, clock, printable, recipe, short

BAR_WIDTH = 24
STYLES = {
    **dict.fromkeys(("completed", "alive"), "green"),
    **dict.fromkeys(("running", "starting"), "cyan"),
    **dict.fromkeys(("queued", "interrupted", "silent"), "yellow"),
    **dict.fromkeys(("failed", "dead", "unreadable"), "red"),
}
FIGURES = {
    "success": ("success_rate", "{:.1%}"),
    "return": ("mean_return", "{:.2f}"),
    "set size": ("affordance_set_size", "{:,}"),
}


def status_screen(status: Status) -> RenderableType:
    title = Text.assemble((printable(status["path"]), "bold"), ": ", _state(status["state"]))
    return Group(title, *(_run(status) if status["kind"] == "run" else _sweep(status)))


def headline(status: Status) -> str:
    """One line, for following where the screen cannot be redrawn."""
    if status["kind"] == "sweep":
        return f"{status['state']}: {_counts(status)}"
    line = f"{status['state']}: {short(status['env_steps'])}/{short(status['steps'])} steps"
    for row in status["evaluations"][:1]:
        line += "".join(f", {x} {text}" for x, text in zip(FIGURES, _figures(row), strict=True))
    silent = [node["name"] for node in status["nodes"] if node["health"] == "silent"]
    return printable(line + (f"; silent: {', '.join(silent)}" if silent else ""))


def _run(status: Status) -> Iterator[RenderableType]:
    yield Text(printable(f"{recipe(status['settings'])}, {status['runtime']} runtime"))
    if status["job_id"]:
        said = f": {status['job_state']}" if status["job_state"] else ""
        yield Text(printable(f"Slurm job {status['job_id']}{said}"))
    yield _bar(status["env_steps"] / status["steps"]) + _progress(status)
    yield Text()
    yield _evaluations(status["evaluations"]) if status["evaluations"] else "No evaluation yet."
    if status["state"] == "running" and status["nodes"]:
        yield Text()
        yield _nodes(status["nodes"])
    if notes := list(_notes(status)):
        yield Text()
        yield from (Text(printable(note)) for note in notes)


def _progress(status: Status) -> str:
    text = f" {short(status['env_steps'])}/{short(status['steps'])} steps"
    if rate := status["steps_per_second"]:
        return f"{text}, {short(rate)}/s, {clock(status['seconds_left'])} left"
    return f"{text} in {clock(status['seconds'])}" if status["finished"] else text


def _evaluations(rows: list[Row]) -> Table:
    names = brief_names(row["plan_affordances"] for row in rows)
    cells = [
        [
            names[row["plan_affordances"]],
            short(row["env_steps"]),
            *_figures(row),
            f"{row['planning_iterations']:,}" + " (cap)" * (row.get("planning_converged") == 0),
        ]
        for row in rows
    ]
    return _table(["planning set"], ["at step", *FIGURES, "sweeps"], cells)


def _nodes(nodes: list[Status]) -> Table:
    cells = []
    for node in nodes:
        health = _state(node["health"])
        if node["health"] == "silent":
            health.append(f" for {clock(node['heartbeat_age'])}")
        cells.append([node["name"], health, node["host"], node["pid"], node["restarts"]])
    return _table(["node", "health", "host"], ["pid", "restarts"], cells)


def _notes(status: Status) -> Iterator[str]:
    for restart in status["restarts"][-3:]:
        yield f"Restarted at {restart['time']}: {restart['node']} {restart['reason']}."
    yield from (status["error"] or "").splitlines()
    if status["state"] == "dead" and status["job_id"]:
        yield f"Its job left the queue without concluding. See {status['path']}/logs/slurm.log."
    elif status["state"] == "dead":
        yield "Its process ended without concluding: it was killed, or its machine went down."
    if status["state"] not in (*LIVE, "completed"):
        yield f"Continue with: tapm resume {shlex.quote(status['path'])}"


def _sweep(status: Status) -> Iterator[RenderableType]:
    runs = status["runs"]
    done = sum(run["env_steps"] / run["steps"] for run in runs if "steps" in run)
    yield _bar(done / max(len(runs), 1)) + f" {_counts(status)}"
    yield Text()
    cells, folder = [], os.path.commonpath([os.path.dirname(run["path"]) for run in runs] or [""])
    for run in runs:
        steps = f"{short(run['env_steps'])}/{short(run['steps'])}" if "steps" in run else ""
        figures = _figures(run["evaluations"][0]) if run.get("evaluations") else []
        cells.append([os.path.relpath(run["path"], folder), _state(run["state"]), steps, *figures])
    yield _table(["run", "state"], ["steps", *FIGURES], cells)
    if errors := [f"{run['name']}: {run['error']}" for run in runs if run.get("error")]:
        yield Text()
        yield from (Text(printable(error.splitlines()[0])) for error in errors)


def _counts(status: Status) -> str:
    counts = ", ".join(f"{count} {state}" for state, count in status["counts"].items())
    return f"{len(status['runs'])} runs ({counts})"


def _figures(row: Row) -> list[str]:
    return ["–" if row[key] is None else text.format(row[key]) for key, text in FIGURES.values()]


def _state(name: str) -> Text:
    return Text(printable(name), STYLES.get(name, "dim"))


def _bar(share: float) -> Text:
    full = int(BAR_WIDTH * min(share, 1))
    return Text.assemble(("█" * full, "cyan"), ("░" * (BAR_WIDTH - full), "dim"), f" {share:.0%} ")


def _table(words: Sequence[str], numbers: Sequence[str], rows: Iterable[Sequence[Any]]) -> Table:
    """Columns of words on the left, and of numbers on the right."""
    table = Table(box=None, pad_edge=False, header_style="dim")
    for name in words:
        table.add_column(name, overflow="fold", no_wrap=name != words[0])
    for name in numbers:
        table.add_column(name, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*(x if isinstance(x, Text) else Text(printable(x)) for x in row))
    return table
