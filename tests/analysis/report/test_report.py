import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT
from PIL import Image

from tapm.analysis import Run, load_run
from tapm.analysis.report import curves
from tapm.analysis.report.charts import Chart, _matplotlib_figure, export_charts
from tapm.analysis.report.contents import write_report
from tapm.analysis.report.learned import learned_sections
from tapm.analysis.report.page import Section, latex, write_page
from tapm.analysis.report.results import results_of, results_table
from tapm.analysis.runs import group_runs
from tapm.programs.settings.config import CLUSTER_FIELDS
from tapm.store.rundir import RunDir


@pytest.fixture
def few_charts(monkeypatch):
    """Matplotlib takes a while over each."""
    monkeypatch.setattr(curves, "PERFORMANCE", (curves.SUCCESS,))
    monkeypatch.setattr(curves, "LOSSES", curves.LOSSES[2:3])
    for name in ("ACCURACY", "COSTS"):
        monkeypatch.setattr(curves, name, ())


def test_the_end_of_a_run_writes_only_the_page_and_imports_little(copy):
    run = copy()
    script = (
        "import sys, tapm.analysis.report.contents as r; "
        "r.write_report(sys.argv[1:]); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script, run], text=True).split()
    assert not {"jax", "matplotlib", "plotly.graph_objects"} & set(modules)
    assert (run / "report.html").stat().st_size < 2_500_000 and not (run / "figures").exists()


@pytest.mark.usefixtures("few_charts")
def test_a_sweep_gives_figures_and_intervals_as_worked_by_hand(sweep):
    assert write_report([sweep]) == sweep / "report.html"
    figures = sweep / "figures"
    for name in ("success_rate", "reward_loss"):
        assert Image.open(figures / f"{name}.png").width > 600
        assert (figures / f"{name}.pdf").read_bytes().startswith(b"%PDF")

    curve = pd.read_csv(figures / "success_rate.csv").set_index(["series", "x"])
    margin = 4.3027 * 0.1 / 3**0.5  # the seeds have 0.2, 0.3 and 0.4
    expected = {"y": 0.3, "low": 0.3 - margin, "high": 0.3 + margin, "seeds": 3}
    assert curve.loc["threshold=0.25", 100].to_dict() == pytest.approx(expected, abs=1e-4)
    assert curve["high"].max() == 1

    results = pd.read_csv(figures / "results.csv").set_index(["series", "result"])
    assert results.loc["threshold=0.25", "steps_to_100"]["mean"] == pytest.approx(700 / 3)
    assert results.loc["threshold=0.25", "steps_to_90"]["mean"] == 200
    assert results.loc["threshold=0.75", "steps_to_100"].dropna().to_dict() == {
        "seeds": 3,
        "reached": 2,
    }
    page = (sweep / "report.html").read_text()
    table = (figures / "results.tex").read_text().partition(r"\midrule")[2]
    assert r"threshold=0.75 & 3 & -- (2/3) & -- (2/3) & 70.0\% {[}0.0\%, 100.0\%] &" in table
    assert "only 2 of 3 seeds" in page and "7 runs: 6 completed, 1 not started" in page


@pytest.mark.usefixtures("few_charts")
def test_runs_of_different_lengths_and_one_given_twice(copy, command, tmp_path, monkeypatch):
    copy("a", [0, 0.2, 0.6]), copy("b", [0, 0.4], seed=1)
    monkeypatch.chdir(tmp_path)
    command("report", "a", "b", "b/../a")
    curve = pd.read_csv("figures/success_rate.csv")
    assert list(curve["seeds"]) == [2, 2, 1] and list(curve["y"]) == pytest.approx([0, 0.3, 0.6])


@pytest.mark.parametrize(
    ("changes", "names"),
    [
        ({"seed": 1}, [""]),
        ({"seed": 1, "checkpoint_seconds": 5, **dict.fromkeys(CLUSTER_FIELDS, 2)}, [""]),
        ({"model": "mlp", "classifier": "mlp"}, ["model=linear", "model=mlp"]),
        ({"classifier": "mlp"}, ["classifier=linear", "classifier=mlp"]),
        ({"env": "/a/b.py:f"}, ["env=taxi", "env=b.py:f"]),
        ({"env_args": {"x": 1}}, ["env_args.x=–", "env_args.x=1"]),
        ({"threshold": 1.0, "actors": 3}, ["actors=2, threshold=0.5", "actors=3, threshold=1"]),
    ],
)
def test_groups_are_named_by_what_differs(copy, changes, names):
    runs = [load_run(copy("a")), load_run(copy("b", **changes))]
    assert [group.name for group in group_runs(runs)] == names


@pytest.mark.usefixtures("few_charts")
@pytest.mark.parametrize("theirs", ["report.html", "figures/success_rate.png"])
def test_files_of_others_are_not_overwritten(copy, command, theirs):
    run = copy()
    (run / theirs).parent.mkdir(exist_ok=True)
    (run / theirs).write_text("mine")
    before = set(run.rglob("*"))
    assert "would be overwritten" in command("report", run, status=2)
    assert (run / theirs).read_text() == "mine" and set(run.rglob("*")) == before


@pytest.mark.usefixtures("few_charts")
def test_out_is_a_page_or_a_directory_and_can_be_written_again(copy, command, tmp_path):
    run, out = copy(), tmp_path / "à b"
    command("report", run, "--out", out)
    (out / "figures" / "mine.png").touch()
    command("report", run, "--out", out)
    command("report", run, "--out", out / "two.html")
    for name in ("report.html", "two.html", "figures/mine.png", "figures/two/success_rate.pdf"):
        assert (out / name).exists()
    assert "directory or an .html" in command(
        "report", run, "--out", run / "summary.json", status=2
    )
    assert "Not a directory" in command("report", run, "--out", run / "summary.json/x", status=2)


@pytest.mark.usefixtures("few_charts")
def test_a_page_of_another_kind_is_kept(sweep, command):
    write_page(sweep / "report.html", "Claims", [Section("Verdicts")])
    claims = (sweep / "report.html").read_bytes()
    assert str(sweep / "runs.html") in command("report", sweep)
    assert (sweep / "report.html").read_bytes() == claims
    assert [path.name for path in (sweep / "figures").iterdir()] == ["runs"]


def test_a_repeated_seed_is_pointed_out(copy, tmp_path):
    first, other, same = copy("a"), copy("b", seed=1), copy("c")
    assert "the same seed" not in write_report([first, other], tmp_path, figures=False).read_text()
    assert "the same seed" in write_report([first, same], tmp_path, figures=False).read_text()


@pytest.mark.parametrize("ends", [(2, 7), (3.5, 30), (7, 90), (1e-6, 10)])
def test_a_log_axis_has_labels_to_read_it_by(ends):
    data = pd.DataFrame({"series": "a", "x": [1, 2], "y": ends})
    axis = _matplotlib_figure(Chart("c", "", "x", "y", data, log_y=True)).axes[0].yaxis
    assert 3 <= sum(ends[0] <= tick <= ends[1] for tick in axis.get_majorticklocs()) <= 9


def test_names_are_no_formulas_in_exported_files(tmp_path):
    data = pd.DataFrame({"series": ["=1+1", "_$x^$", " @a"], "x": [1, 2, 3], "y": [-1, 2, 3]})
    export_charts([Chart("c", "$x^$", "x", "y", data)], tmp_path)
    assert (tmp_path / "c.csv").read_text() == "series,x,y\n'=1+1,1,-1\n_$x^$,2,2\n' @a,3,3\n"


def test_a_band_that_reaches_zero_runs_to_the_bottom_of_a_log_axis():
    data = pd.DataFrame({"series": "a", "x": [1, 2], "y": [5, 4], "low": [0, -3], "high": 9})
    axes = _matplotlib_figure(Chart("c", "", "x", "y", data, log_y=True)).axes[0]
    heights = axes.collections[0].get_paths()[0].vertices[:, 1]
    assert heights.min() == axes.get_ylim()[0] < 2 and heights.max() == 9


@pytest.mark.parametrize(
    ("seeds", "cell"),
    [
        ([[0, 1, 1, 1]], "100"),
        ([[0, 1, 0.5, 1]], "300\nfirst at 100"),
        ([[0, 1, 1, 0.5]], "first at 100\nended lower"),
        ([[0, 1, 1, None]], "100"),
        ([[0, 0.5, 0.5, 0.5]], "not reached"),
        ([[0, 1, 1, 0.5], [0, 0, 0, 1]], "first at 200\n1 ended lower"),
        ([[0, 1, 1, 0.5], [0, 0, 0, 0]], "only 1 of 2 seeds\n1 ended lower"),
    ],
)
def test_steps_to_success_tell_a_dip_from_never(seeds, cell):
    logs = [pd.DataFrame({"env_steps": [0, 100, 200, 300], "success_rate": x}) for x in seeds]
    assert results_table(results_of({"a": logs}))["Steps to 100% success"].item() == cell


def test_what_is_empty_is_left_out_and_one_seed_keeps_its_own_interval():
    returns = {"mean_return": [1, 5], "mean_return_low": [0, 4], "mean_return_high": [2, 7]}
    log = pd.DataFrame({"env_steps": [0, 100], "success_rate": float("nan"), **returns})
    series = {"one": [log], "two": [log, log.assign(mean_return=[1, 7])]}
    (chart,) = curves.charts(series, curves.PERFORMANCE)
    last = chart.data.query("x == 100")[["y", "low", "high"]].to_numpy().ravel()
    assert last == pytest.approx([5, 4, 7, 6, 6 - 12.706, 6 + 12.706], abs=1e-3)  # t of 2 seeds
    table = results_table(results_of(series))
    assert table.iloc[0].to_dict() == {
        "Runs": "one",
        "Seeds": 1,
        "Return": "5.00\n4.00\xa0to\xa07.00",
    }


@pytest.mark.parametrize(("stored", "cell"), [({}, "1.00"), ({"return_range": [0, 1.5]}, "1.50")])
def test_the_interval_of_a_return_stays_within_those_of_the_episodes(tmp_path, stored, cell):
    RunDir(tmp_path).write_policy(stored)

    def run(seed, end):
        log = {"env_steps": [0, 9], "plan_affordances": "a"}
        log |= {"mean_return": [0, end], "success_rate": [0, end], "score": [0, 10 * end]}
        return Run(tmp_path, {"seed": seed}, {}, pd.DataFrame(log), pd.DataFrame())

    results = results_of(curves.evaluator_series(group_runs([run(0, 0.5), run(1, 0.8)])))
    row = results_table(results, words=False).iloc[0]
    assert (row["Return"], row["Score"]) == (f"0.65 [0.00, {cell}]", "6.5 [0.0, 25.6]")


def test_option_charts_have_every_chosen_option_and_keep_their_gaps(tmp_path):
    run = shutil.copytree(ROOT / "tests/fixtures/format-2/counts", tmp_path / "run")
    rows = [
        {"env_steps": step, "option": f"o{n}", "chosen": n / 200, "successful": 1, "duration": 2}
        for step in (0, 10, 20)
        for n in range(15)
    ]
    log = pd.DataFrame(rows).assign(plan_affordances="learned")
    log.loc[log["env_steps"] == 10, ["chosen", "successful", "duration"]] = 0, None, None
    log.to_csv(run / "options.csv", index=False)
    chart = learned_sections({"": load_run(run)})[0].figures[0]
    assert chart.data["series"].nunique() == 14 and chart.hidden == ("o2", "o1")
    lines = _matplotlib_figure(chart).axes[0].get_lines()
    assert len(lines) == 12 and all(np.isnan(line.get_ydata()[1]) for line in lines)


def test_a_run_without_success_or_numbered_states_has_neither_on_its_page(copy):
    run = copy()
    log = pd.read_csv(run / "evaluator.csv").assign(success_rate=None)
    log.to_csv(run / "evaluator.csv", index=False)
    np.savez(run / "policy.npz", env_steps=1)
    page = write_report([run]).read_text().partition('<script id="plotly.js"')[0]
    assert "<figcaption>Return" in page and not re.search(r"\bsuccess", page.lower())
    assert "Affordances and policy" not in page


@pytest.mark.usefixtures("few_charts")
def test_curves_can_be_renamed(sweep, command):
    command("report", sweep, "--rename", "threshold=0.25", "Ours, 25%")
    for name in ("success_rate", "reward_loss", "results"):
        series = pd.read_csv(sweep / f"figures/{name}.csv")["series"]
        assert set(series) == {"Ours, 25%", "threshold=0.75"}
    assert r"Ours, 25\% & 3 &" in (sweep / "figures/results.tex").read_text()
    for old, new, complaint in [
        ("threshold=0.2", "x", "threshold=0.75"),
        ("threshold=0.25", "threshold=0.75", "would both be called"),
        ("threshold=0.25", " ", "is empty"),
    ]:
        assert complaint in command("report", sweep, "--rename", old, new, status=2)


@pytest.mark.usefixtures("few_charts")
def test_a_resumed_run_renews_its_figures_and_keeps_their_names(own_run, command, tmp_path):
    run = shutil.copytree(own_run, tmp_path / "run")
    command("report", run, "--rename", "planning with learned", "Ours")
    command("resume", run, "--steps", 3000, "--quiet")
    curve = pd.read_csv(run / "figures/success_rate.csv")
    assert curve["x"].max() == 3000 and set(curve["series"]) == {"Ours"}


def test_latex_shows_text_as_it_is():
    table = pd.DataFrame(
        {"ζ ≤ 1": [r"[a_b] & \input{x} 5%", "-1.5\n-2\xa0to\xa0a-1"], "n": [1, 2e3]}
    )
    assert latex(table).splitlines()[1:-2] == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"$\zeta$ $\le$ 1 & n \\",
        r"\midrule",
        r"{[}a\_b] \& \textbackslash{}input\{x\} 5\% & 1 \\",
        r"\begin{tabular}[t]{@{}l@{}}$-$1.5\\{\scriptsize $-$2 to a-1}\end{tabular} & 2,000 \\",
    ]
