"""The report on one run or many: what its page holds, and where its files go."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from ...envs.inputs import UsageError
from ...store.rundir import RunDir, read_json, write_json
from ..groups import Group, differing, group_runs, settings_of
from ..runs import Run, load_run, runs_in
from ..status import has_begun, state_of
from ..wording import clock, recipe
from . import curves
from .charts import export_charts, write_csv
from .option_map import option_maps
from .page import Section, is_page, write_page

KIND = "runs"
MANIFEST = ".report.json"  # among the figures: the files that a report has put there


def write_report(
    paths: Iterable[str | Path], out: str | Path | None = None, *, figures: bool | None = None
) -> Path:
    """Writes a page on runs, sweeps or folders of them, and returns its path.

    `out` is an .html file or a directory; by default the one directory given, or else the current
    one. `figures` also exports PNG, PDF and CSV files; by default, unless `paths` is one run.
    """
    folders = [Path(path).expanduser().absolute() for path in paths]
    planned = {run.path.resolve(): run for folder in folders for run in runs_in(folder)}
    runs = [load_run(run.path) for run in planned.values() if run.exists()]
    if not runs:
        raise UsageError("There is nothing to report: no run has started yet.")
    page = _page_path(folders, out)
    groups = group_runs(runs)
    series = curves.evaluator_series(groups)
    results = curves.results(series)
    sections = [
        _overview(groups, runs, len(planned), results),
        *_curves(groups, series),
        *_details(groups, runs),
    ]
    if figures or (figures is None and folders != [runs[0].path]):
        _export(sections, results, figures_of(page))
    title = folders[0].resolve().name if len(folders) == 1 else f"{len(runs)} runs"
    write_page(page, title, sections, KIND)
    return page


def figures_of(page: Path) -> Path:
    """Where the figures of a page go. Pages in one directory do not share any."""
    return page.parent / "figures" / ("" if page.name == "report.html" else page.stem)


def _page_path(folders: list[Path], out: str | Path | None) -> Path:
    default = folders[0] if len(folders) == 1 else Path()
    page = Path(out or default).expanduser().absolute()
    if page.is_dir() or page.suffix.lower() not in (".html", ".htm"):
        if page.is_file() or (out and page.suffix.lower() in (".png", ".pdf", ".csv")):
            raise UsageError(f"--out must be a directory or an .html file, not {out}.")
        page /= "report.html"
        if is_page(page) and not is_page(page, KIND):  # that of a reproduction, for one
            page = page.with_name("runs.html")
    if page.exists() and not is_page(page, KIND):
        raise UsageError(f"{page} is no report and would be overwritten. Choose another --out.")
    return page


def _export(sections: Sequence[Section], results: pd.DataFrame, directory: Path) -> None:
    charts = [chart for section in sections for chart in section.figures]
    names = {f"{chart.name}.{kind}" for chart in charts for kind in ("png", "pdf", "csv")}
    names.add("results.csv")
    ours = read_json(directory / MANIFEST) if (directory / MANIFEST).exists() else []
    for name in sorted(names):
        if name not in ours and os.path.lexists(directory / name):
            raise UsageError(
                f"{directory / name} is not from a report and would be overwritten. "
                "Choose another --out."
            )
    directory.mkdir(parents=True, exist_ok=True)
    for file in directory.iterdir():
        if file.name in ours:
            file.unlink()
    write_json(directory / MANIFEST, sorted(names))
    export_charts(charts, directory)
    write_csv(results, directory / "results.csv")


def _overview(
    groups: Sequence[Group], runs: Sequence[Run], planned: int, results: pd.DataFrame
) -> Section:
    paragraphs = [_about_one(runs[0]) if planned == 1 else _about_many(runs, planned)]
    if any(len({run.config["seed"] for run in group.runs}) < len(group.runs) for group in groups):
        paragraphs.append(
            "Some runs have the same settings and the same seed. Each counts as a seed here, so "
            "their intervals may be too narrow."
        )
    if results.empty:
        return Section("Results", "\n\n".join([*paragraphs, "There is no evaluation yet."]))
    table = curves.results_table(results)
    legend = (
        "Steps count to the first evaluation from which success stays at that level. The other "
        "columns are from the last evaluation."
    )
    if table["Seeds"].max() > 1:
        legend += (
            " Figures and curves are means over seeds, with 95% Student t intervals wherever seeds "
            "differ."
        )
    elif planned == 1:
        table = table.drop(columns="Seeds").rename(columns={"Runs": "Policy"})
    return Section("Results", "\n\n".join(paragraphs), table=table, note=legend)


def _about_one(run: Run) -> str:
    config, summary = run.config, run.summary
    text = (
        f"{recipe(config)}, {summary['runtime']} runtime.\n"
        f"{_state(run).capitalize()} at {_steps(run):,} of {config['steps']:,} steps"
    )
    text += f", after {clock(summary['seconds'])}." if summary["finished"] else "."
    return f"{text}\n\n{summary['error']}" if summary["error"] else text


def _about_many(runs: Sequence[Run], planned: int) -> str:
    states = pd.Series([*map(_state, runs), *["not started"] * (planned - len(runs))])
    counts = ", ".join(f"{count} {state}" for state, count in states.value_counts().items())
    partly = any(_state(run) != "completed" for run in runs)
    return f"{planned} runs: {counts}." + " Unfinished runs count as far as they got." * partly


def _curves(groups: Sequence[Group], series: curves.Series) -> list[Section]:
    sections = [
        Section("Performance", figures=curves.charts(series, curves.PERFORMANCE)),
        _maps(groups),
        Section("Losses", figures=curves.charts(curves.learner_series(groups), curves.LOSSES)),
        Section("Against the exact model", figures=curves.charts(series, curves.ACCURACY)),
        Section("Episodes and planning", figures=curves.charts(series, curves.COSTS)),
    ]
    return [section for section in sections if section.figures or section.maps]


def _maps(groups: Sequence[Group]) -> Section:
    firsts = {
        f"{group.name}, seed {run.config['seed']}".removeprefix(", "): run.path
        for group in groups
        for run in [run for run in group.runs if len(run.evaluator)][:1]
    }
    maps, notes = option_maps(firsts), []
    if any(len(group.runs[0].config["plan_affordances"]) > 1 for group in groups):
        notes.append("Of a run's planning sets, the map shows the first.")
    if sum(len(group.runs) for group in groups) > len(maps):
        notes.append(
            "For the map of a run that is not offered here, make a report of that run alone."
        )
    return Section("Affordances and policy", maps=maps, note=" ".join(notes))


def _details(groups: Sequence[Group], runs: Sequence[Run]) -> list[Section]:
    settings = {run: settings_of(run) for group in groups for run in group.runs}
    varied = differing(list(settings.values()))
    common = {key: value for key, value in settings[runs[0]].items() if key not in varied}
    if len(runs) == 1:
        return [
            Section("Settings", facts=common),
            Section("Versions", facts=runs[0].summary["versions"]),
        ]
    root = os.path.commonpath([run.path for run in runs])
    rows = [
        {
            "Directory": os.path.relpath(run.path, root),
            **{key: each.get(key, "–") for key in varied},
            "Steps": _steps(run),
            "State": "\n".join(filter(None, [_state(run), run.summary["error"]])),
        }
        for run, each in settings.items()
    ]
    return [Section("Runs", table=pd.DataFrame(rows)), Section("Settings in common", facts=common)]


def _state(run: Run) -> str:
    """A run that writes its own report has concluded, but still holds its lock."""
    if run.summary["status"] != "running":
        return run.summary["status"]
    return state_of(RunDir(run.path)) if has_begun(RunDir(run.path)) else "not started"


def _steps(run: Run) -> int:
    return int(run.learner["env_steps"].to_numpy().max(initial=0))
