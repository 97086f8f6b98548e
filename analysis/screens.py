"""What `tapm status` and `tapm evaluate` show in a terminal."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from ..store.logs import ACHIEVED, Row
from ..store.summary import LIVE
from .status import Status
from .wording import amount, brief_names, clock, dropped_note, percent, printable, recipe, short

BAR_WIDTH = 24
FIGURES_WIDTH = 51  # what a sweep's table needs beside the names
SWEEP_LINES = 7  # of a sweep's screen, beside its runs
MOST_URGENT = ("running", "failed", "unreadable", "dead", "queued", "interrupted", "pending")
STYLES = {
    **dict.fromkeys(("completed", "alive"), "green"),
    **dict.fromkeys(("running", "starting"), "cyan"),
    **dict.fromkeys(("queued", "interrupted", "silent"), "yellow"),
    **dict.fromkeys(("failed", "dead", "unreadable"), "red"),
}
FIGURES = {
    "success": ("success_rate", percent),
    "return": ("mean_return", amount),
    "set size": ("affordance_set_size", "{:,}".format),
}

Format = Callable[[float], str]

EVALUATED: dict[str, tuple[str, Format]] = {
    "score": ("score", "{:.1f}".format),
    "success_rate": ("success", percent),
    "mean_return": ("return", amount),
    "episode_length": ("episode length", "{:,.1f}".format),
    "illegal_actions": ("illegal actions", "{:.2f}".format),
}
OF_OPTIONS: dict[str, Format] = {
    "tries": "{:,}".format,
    **dict.fromkeys(("chosen", "affordable", "successful", "capped"), partial(percent, digits=0)),
    "duration": "{:.1f}".format,
}


def status_screen(status: Status, width: int, height: int | None = None) -> RenderableType:
    """Lays out the status of a run or a sweep.

    Given a `height`, a sweep lists only as many of its runs as fit.
    """
    title = Text.assemble((printable(status["path"]), "bold"), ": ", _state(status["state"]))
    return Group(
        title, *(_run(status) if status["kind"] == "run" else _sweep(status, width, height))
    )


def headline(status: Status) -> str:
    """A status as one line, for following a run where the screen cannot be redrawn."""
    if status["kind"] == "sweep":
        return f"{status['state']}: {_counts(status)}"
    line = f"{status['state']}: {short(status['env_steps'])}/{short(status['steps'])} steps"
    for row in status["evaluations"][:1]:
        line += (
            ", " if row["env_steps"] == status["env_steps"] else f"; at {short(row['env_steps'])}: "
        )
        line += ", ".join(f"{x} {text}" for x, text in zip(FIGURES, _figures(row), strict=True))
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
    if status["notes"]:
        yield Text()
        yield Text("Findings" + " so far" * (status["state"] in LIVE), "bold")
        yield bullets(status["notes"])
    if status["state"] == "running" and status["nodes"]:
        yield Text()
        yield _nodes(status["nodes"])
    if notes := list(_notes(status)):
        yield Text()
        yield from (Text(printable(note)) for note in notes)


def _progress(status: Status) -> str:
    text = f"{short(status['env_steps'])}/{short(status['steps'])} steps"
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
    return table(["planning set"], ["at step", *FIGURES, "sweeps"], cells)


def _nodes(nodes: list[Status]) -> Table:
    cells = []
    for node in nodes:
        health = _state(node["health"])
        if node["health"] == "silent":
            health.append(f" for {clock(node['heartbeat_age'])}")
        cells.append([node["name"], health, node["host"], node["pid"], node["restarts"]])
    return table(["node", "health", "host"], ["pid", "restarts"], cells)


def _notes(status: Status) -> Iterator[str]:
    for restart in status["restarts"][-3:]:
        yield f"Restarted at {restart['time']}: {restart['node']} {restart['reason']}."
    if status["dropped_items"]:
        yield dropped_note(status["dropped_items"])
    yield from (status["error"] or "").splitlines()
    if status["state"] == "dead" and status["job_id"]:
        yield f"Its job left the queue without concluding. See {status['path']}/logs/slurm.log."
    elif status["state"] == "dead":
        yield "Its process ended without concluding: it was killed, or its machine went down."
    if status["state"] not in (*LIVE, "completed"):
        yield f"Continue with: tapm resume {shlex.quote(status['path'])}"


def _sweep(status: Status, width: int, height: int | None) -> Iterator[RenderableType]:
    runs = status["runs"]
    done = sum(run["env_steps"] / run["steps"] for run in runs if "steps" in run)
    yield _bar(done / max(len(runs), 1)) + _counts(status)
    yield Text()
    heading, names = _names([run["path"] for run in runs], width - FIGURES_WIDTH)
    cells, shown = [], runs
    if height is not None:
        lines = -(-max(map(len, names.values()), default=1) // max(width - FIGURES_WIDTH, 1))
        shown = _most_urgent(runs, max((height - SWEEP_LINES) // lines, 1))
    for run in shown:
        steps = f"{short(run['env_steps'])}/{short(run['steps'])}" if "steps" in run else ""
        figures = _figures(run["evaluations"][0]) if run.get("evaluations") else []
        cells.append([names[run["path"]], _state(run["state"]), steps, *figures])
    yield table([heading, "state"], ["steps", *FIGURES], cells)
    if len(shown) < len(runs):
        yield Text(f"and {len(runs) - len(shown):,} more", "dim")
    if height is None and (noted := sum(bool(run.get("notes")) for run in runs)):
        yield Text(f"Runs with findings: {noted:,}. The status of each shows them.", "dim")
    if errors := [f"{run['name']}: {run['error']}" for run in runs if run.get("error")]:
        yield Text()
        yield from (Text(printable(error.splitlines()[0])) for error in errors)


def _names(paths: list[str], room: int) -> tuple[str, dict[str, str]]:
    """A heading for the column of a sweep's runs, and a name for each path.

    If the names are too long for the `room`, the keys that they share move to the heading.
    """
    folder = os.path.commonpath([os.path.dirname(path) for path in paths] or [""])
    names = {path: os.path.relpath(path, folder) for path in paths}
    if all(len(name) <= room for name in names.values()):
        return "run", names
    key = re.compile(r"(\w+)=")
    keys = {", ".join(key.findall(name)) for name in names.values()}
    names = {path: name.replace(",", ", ") for path, name in names.items()}  # a place to fold
    if len(keys) > 1 or keys == {""}:
        return "run", names
    return keys.pop(), {path: key.sub("", name) for path, name in names.items()}


def _most_urgent(runs: list[Status], count: int) -> list[Status]:
    """The `count` runs whose states most need attention, in the order of `runs`."""
    rank = {state: index for index, state in enumerate(MOST_URGENT)}
    urgent = sorted(range(len(runs)), key=lambda index: rank.get(runs[index]["state"], len(rank)))
    return [runs[index] for index in sorted(urgent[:count])]


def _counts(status: Status) -> str:
    counts = ", ".join(f"{count} {state}" for state, count in status["counts"].items())
    return f"{len(status['runs'])} run{'s' * (len(status['runs']) != 1)} ({counts})"


def _figures(row: Row) -> list[str]:
    return ["–" if row[key] is None else text(row[key]) for key, text in FIGURES.values()]


def _state(name: str) -> Text:
    return Text(printable(name), STYLES.get(name, "dim"))


def _bar(share: float) -> Text:
    full = int(BAR_WIDTH * min(share, 1))
    return Text.assemble(
        ("█" * full, "cyan"), ("░" * (BAR_WIDTH - full), "dim"), f" {percent(share, 0)}  "
    )


def evaluation_screen(result: Mapping[str, Any], best: bool) -> RenderableType:
    """Lays out the result of `tapm evaluate`."""
    episodes = f"{result['episodes']:,} fresh episode{'s' * (result['episodes'] > 1)}"
    which = f"The {'best' if best else 'final'} policy, of step {result['env_steps']:,}"
    blocks = (part for block in _blocks(result) for part in (Text(), block))
    return Group(Text(f"{which}, in {episodes} (seed {result['seed']})", "bold"), *blocks)


def _blocks(result: Mapping[str, Any]) -> Iterator[RenderableType]:
    rows = [
        [name, text(result[key]), _interval(result, key, text)]
        for key, (name, text) in EVALUATED.items()
        if result.get(key) is not None and (key != "illegal_actions" or result[key])
    ]
    yield table([""], ["mean", "95% interval"], rows)
    if achieved := [key for key in result if key.startswith(ACHIEVED)]:
        rates = [[key.removeprefix(ACHIEVED), percent(result[key])] for key in achieved]
        yield table(["achievement"], ["episodes"], rates)
    chosen = sorted((x for x in result["options"] if x["chosen"]), key=lambda x: -x["chosen"])
    cells = [
        [
            row["option"],
            *(text(row[key]) if key in row else "–" for key, text in OF_OPTIONS.items()),
        ]
        for row in chosen
    ]
    rest = len(result["options"]) - len(chosen)
    others = [Text(f"and {rest:,} that the policy never chose", "dim")] if rest else []
    if len(result["options"]) > 1:
        yield Group(table(["option"], list(OF_OPTIONS), cells), *others)
    if result["notes"]:
        yield bullets(result["notes"])


def _interval(result: Mapping[str, Any], key: str, text: Format) -> str:
    ends = [result.get(f"{key}_{end}") for end in ("low", "high")]
    return " to ".join(text(end) for end in ends if end is not None) or "–"


def table(words: Sequence[str], numbers: Sequence[str], rows: Iterable[Sequence[Any]]) -> Table:
    """A table with columns of words on the left, and of numbers on the right.

    Cells are shown as plain text, so a user's names cannot act as markup.
    """
    shown = Table(box=None, pad_edge=False, header_style="dim")
    for name in words:
        shown.add_column(name, overflow="fold", no_wrap=name != words[0])
    for name in numbers:
        shown.add_column(name, justify="right", no_wrap=True)
    for row in rows:
        shown.add_row(*(x if isinstance(x, Text) else Text(printable(x)) for x in row))
    return shown


def bullets(sentences: Iterable[str]) -> Table:
    """A list whose long lines fold under their beginning."""
    shown = Table.grid(padding=(0, 1))
    shown.add_column(no_wrap=True)
    shown.add_column(overflow="fold")
    for sentence in sentences:
        shown.add_row("-", Text(printable(sentence)))
    return shown
