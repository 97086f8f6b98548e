"""The report on one run or many: what its page holds, and where its files go."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ...envs.inputs import UsageError
from ...store.files import read_json, write_json
from ...store.rundir import RunDir
from ...store.summary import LAST, LIVE, FinalPolicy, has_begun, state_of
from ...store.sweeps import runs_in
from ..findings.ranking import findings
from ..hiding import Hider
from ..runs import Group, Run, differing, group_runs, load_run, settings_of
from ..survey import discoveries_of
from ..wording import NO_FINDING, clock, recipe
from . import curves
from .charts import Chart, export_charts, write_csv
from .curves import check_names, renamed
from .labels import Labels
from .learned import learned_sections
from .option_map import option_maps
from .page import Section, is_page, write_page
from .results import (
    achievement_section,
    explanation,
    results_latex,
    results_of,
    results_table,
    when_solved,
)

KIND = "runs"

MANIFEST = ".report.json"  # the files that a report has put there
NAMES = ".names.json"  # the new names that their curves were given


def write_report(
    paths: Iterable[str | Path],
    out: str | Path | None = None,
    *,
    figures: bool | None = None,
    names: Mapping[str, str] | None = None,
) -> Path:
    """Writes a page on runs, sweeps or folders of them, and returns its path.

    `out` is an .html file or a directory; by default the one directory given, or else the current
    one. `figures` also exports PNG, PDF and CSV files; by default, unless `paths` is one run that
    has none yet. `names` gives curves new names; by default, those that the figures there have.
    """
    folders = [Path(path).expanduser().absolute() for path in paths]
    planned = {run.path.resolve(): run for folder in folders for run in runs_in(folder)}
    hider = Hider()
    runs = hider.runs([load_run(run.path) for run in planned.values() if run.exists()])
    if not runs:
        raise UsageError("There is nothing to report: no run has started yet.")
    page = _page_path(folders, out)
    groups, folder = group_runs(runs), Figures.of(page)
    series = curves.evaluator_series(groups)
    if names is None:
        names = folder.names()
    else:
        labels = [Labels.of(discoveries_of(RunDir(run.path)), {}) for run in runs]
        found = dict.fromkeys(x for each in labels for label in each.values() for x in label[:2])
        check_names(names, [*series], [*curves.learner_series(groups)], others=[*found])
    results = results_of(renamed(series, names))
    overview = _overview(groups, runs, len(planned), results)
    root = os.path.commonpath([run.path for run in runs])
    places = {run: hider.folder(os.path.relpath(run.path, root)) for run in runs}
    sections = [
        overview,
        *_findings(places, page.parent, hider),
        *_curves(groups, names),
        *_details(groups, places),
    ]
    charts = [chart for section in sections for chart in section.figures]
    if figures is None:
        figures = folders != [runs[0].path] or folder.exists() or bool(names)
    if figures:
        folder.claim(charts, names)
    title = hider.folder(folders[0].resolve().name) if len(folders) == 1 else f"{len(runs)} runs"
    write_page(page, title, sections, KIND)
    if figures:
        folder.write(charts, results, overview.latex)
    return page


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
    paragraphs += [when_solved(runs[0])] * (planned == 1)
    table = results_table(results)
    if planned == 1:
        table = table.drop(columns="Seeds").rename(columns={"Runs": "Policy"})
    note = f"{explanation(results)} To rename curves, use tapm report --rename OLD NEW."
    text, latex = "\n\n".join(paragraphs), results_latex(results)
    return Section("Results", text, table=table, note=note, latex=latex)


def _about_one(run: Run) -> str:
    config, summary = run.config, run.summary
    text = (
        f"{recipe(config)}, {summary['runtime']} runtime.\n"
        f"{_state(run).capitalize()} at {_steps(run):,} of {config['steps']:,} steps"
    )
    text += f", after {clock(summary['seconds'])}." if summary["finished"] else "."
    if (final := summary.get("final_policy")) and final["policy"] != LAST:
        text += f" {FinalPolicy(**final).sentence().capitalize()}."
    return f"{text}\n\n{summary['error']}" if summary["error"] else text


def _about_many(runs: Sequence[Run], planned: int) -> str:
    states = pd.Series([*map(_state, runs), *["not started"] * (planned - len(runs))])
    counts = ", ".join(f"{count} {state}" for state, count in states.value_counts().items())
    partly = any(_state(run) != "completed" for run in runs)
    return f"{planned} runs: {counts}." + " Unfinished runs count as far as they got." * partly


def _findings(places: Mapping[Run, str], here: Path, hider: Hider) -> list[Section]:
    """The section on what holds the runs back. `places` has each run's directory, as shown.

    Its commands work from the page's own folder, `here`, so that they give no path away.
    """
    found = {}
    for run in places:
        directory = hider.folder(os.path.relpath(run.path, here))
        found[run] = findings(RunDir(run.path), _state(run) in LIVE, directory)
    if not any(found.values()):
        is_over = len(found) == 1 and _state(next(iter(found))) == "completed"
        return [Section("Findings", f"{NO_FINDING.capitalize()}.")] * is_over
    if len(found) == 1:
        text = "What holds this run back, the most important first."
        text += " Run the commands in this page's folder."
        return [Section("Findings", text, items=next(iter(found.values())))]
    rows = [
        {"Directory": places[run], "Findings": "\n".join(notes)}
        for run, notes in found.items()
        if notes
    ]
    return [Section("Findings", table=pd.DataFrame(rows))]


def _curves(groups: Sequence[Group], names: Mapping[str, str]) -> list[Section]:
    series = renamed(curves.evaluator_series(groups), names)
    learned = renamed(curves.learner_series(groups), names)
    firsts = {
        f"{group.name}, seed {run.config['seed']}".removeprefix(", "): run
        for group in groups
        for run in [run for run in group.runs if len(run.evaluator)][:1]
    }
    firsts = renamed(firsts, names)
    sampled = any(len(run.options) for run in firsts.values())
    truth = "Against what happened" if sampled else "Against the exact model"
    sections = [
        Section("Performance", figures=curves.charts(series, curves.PERFORMANCE)),
        achievement_section(series, learned),
        _maps(groups, firsts),
        *learned_sections(firsts, names),
        Section("Losses", figures=curves.charts(learned, curves.LOSSES)),
        Section(truth, figures=curves.charts(series, curves.ACCURACY)),
        Section("Episodes and planning", figures=curves.charts(series, curves.COSTS)),
    ]
    return [x for x in sections if x.figures or x.maps or x.table is not None or x.facts]


def _maps(groups: Sequence[Group], firsts: Mapping[str, Run]) -> Section:
    maps, notes = option_maps({name: run.path for name, run in firsts.items()}), []
    if any(len(group.runs[0].config["plan_affordances"]) > 1 for group in groups):
        notes.append("Of a run's planning sets, the map shows the first.")
    if sum(len(group.runs) for group in groups) > len(maps):
        notes.append(
            "For the map of a run that is not offered here, make a report of that run alone."
        )
    return Section("Affordances and policy", maps=maps, note=" ".join(notes))


def _details(groups: Sequence[Group], places: Mapping[Run, str]) -> list[Section]:
    runs = list(places)
    settings = {run: settings_of(run) for group in groups for run in group.runs}
    varied = differing(list(settings.values()))
    common = {key: value for key, value in settings[runs[0]].items() if key not in varied}
    if len(runs) == 1:
        return [
            Section("Settings", facts=common),
            Section("Versions", facts=runs[0].summary["versions"]),
        ]
    rows = [
        {
            "Directory": places[run],
            **{key: each.get(key, "–") for key in varied},
            "Steps": _steps(run),
            "State": "\n".join(filter(None, [_state(run), run.summary["error"]])),
        }
        for run, each in settings.items()
    ]
    return [Section("Runs", table=pd.DataFrame(rows)), Section("Settings in common", facts=common)]


def _state(run: Run) -> str:
    """A run's state as the report shows it.

    The summary goes before the lock, as a run that writes its own report has concluded but still
    holds that.
    """
    if run.summary["status"] != "running":
        return run.summary["status"]
    return state_of(RunDir(run.path)) if has_begun(RunDir(run.path)) else "not started"


def _steps(run: Run) -> int:
    return int(run.learner["env_steps"].to_numpy().max(initial=0))


@dataclass(frozen=True)
class Figures:
    """The folder of a report's figures and tables. A report replaces only what one put there."""

    path: Path

    @classmethod
    def of(cls, page: Path) -> "Figures":
        """The folder that belongs to a page. Two pages in one directory get different folders."""
        return cls(page.parent / "figures" / ("" if page.name == "report.html" else page.stem))

    def exists(self) -> bool:
        return (self.path / MANIFEST).exists()

    def names(self) -> dict[str, str]:
        """The names that the last report gave its curves."""
        return read_json(self.path / NAMES) if (self.path / NAMES).exists() else {}

    def claim(self, charts: Sequence[Chart], names: Mapping[str, str]) -> None:
        """Removes the last report's files, and refuses to overwrite any others.

        So no file is stale, even if `write` is cut short.
        """
        files = {f"{chart.name}.{kind}" for chart in charts for kind in ("png", "pdf", "csv")}
        files |= {"results.csv", "results.tex", NAMES}
        ours = read_json(self.path / MANIFEST) if self.exists() else []
        for name in sorted(files):
            if name not in ours and os.path.lexists(self.path / name):
                raise UsageError(
                    f"{self.path / name} is not from a report and would be overwritten. "
                    "Choose another --out."
                )
        self.path.mkdir(parents=True, exist_ok=True)
        for file in self.path.iterdir():
            if file.name in ours:
                file.unlink()
        write_json(self.path / MANIFEST, sorted(files))
        write_json(self.path / NAMES, dict(names))

    def write(self, charts: Sequence[Chart], results: pd.DataFrame, latex: str) -> None:
        """Exports the charts and the results. `latex` is the table of those, if there are any."""
        export_charts(charts, self.path)
        write_csv(results, self.path / "results.csv")
        if latex:
            (self.path / "results.tex").write_text(latex, encoding="utf-8")
