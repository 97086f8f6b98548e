import json
import signal

import psutil
import pytest
from helpers import alive, contents, metrics, rows, summary, wait_for

from tapm.programs import make_config, run
from tapm.programs.cli import main
from tapm.programs.sweep.driver import SweepOptions, sweep
from tapm.programs.sweep.plan import expand

SMALL = {"env": "gym:FrozenLake-v1", "model": "tabular", "steps": 2000, "eval_every": 1000}
FAULTY = """
import os, pathlib, signal
from tapm.models.counts.tabular import TabularModel

class Faulty(TabularModel):
    def __init__(self, task, training):
        super().__init__(task, training)
        if not pathlib.Path(__file__).with_name("mended").exists():
            if training.seed == 0:
                raise ValueError("no such luck")
            if training.seed == 1:
                os.kill(os.getpid(), signal.SIGKILL)
"""


def carry_out(out, **settings):
    return sweep(expand(SMALL | settings, {}), out, SweepOptions(jobs=2), lambda plan: None)


def planned(out):
    return [out / name for name in json.loads((out / "sweep.json").read_text())["runs"]]


def write_grid(path, **settings):
    path.write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in (SMALL | settings).items()))
    return path


def test_a_sweep_gives_what_single_runs_give_and_a_report(tmp_path):
    out = tmp_path / "mes résultats"
    assert main(["sweep", str(write_grid(tmp_path / "g.toml", seeds=2)), "--out", str(out)]) == 0
    alone = run(make_config(SMALL, {"seed": 1, "runtime": "inline", "out": tmp_path / "alone"}))
    first, second = planned(out)
    assert metrics(second).equals(metrics(alone)) and not metrics(first).equals(metrics(alone))
    assert "2 runs: 2 completed" in (out / "report.html").read_text()
    assert (out / "figures/success_rate.png").exists()


def test_a_changed_grid_reuses_its_runs_and_keeps_the_others(tmp_path, capsys):
    assert carry_out(tmp_path) == 0
    (first,) = planned(tmp_path)
    before = contents(first)

    assert carry_out(tmp_path, threshold=[0.5, 0.25], checkpoint_seconds=5) == 0
    assert "1 finished and skipped, 1 to do" in capsys.readouterr().out
    assert planned(tmp_path)[0] == first

    assert carry_out(tmp_path, steps=1000) == 0  # the first run's name, with other settings
    assert "left out of the report: 2" in capsys.readouterr().out
    assert [summary(path)["env_steps"] for path in planned(tmp_path)] == [1000]
    assert contents(first) == before


def test_failed_runs_are_reported_and_tried_again(tmp_path, capsys):
    (tmp_path / "faulty.py").write_text(FAULTY)
    out, settings = tmp_path / "out", {"model": f"{tmp_path}/faulty.py:Faulty", "seeds": 3}
    assert carry_out(out, **settings) == 1
    assert [summary(path)["status"] for path in planned(out)] == ["failed", "failed", "completed"]
    told = capsys.readouterr().err
    assert "seed=0: failed. ValueError: no such luck" in told
    assert "seed=1: failed. Its process was killed by signal 9" in told

    (tmp_path / "mended").touch()
    assert carry_out(out, **settings) == 0
    assert [summary(path)["launches"] for path in planned(out)] == [2, 2, 1]
    assert "FAILED" not in capsys.readouterr().out


@pytest.mark.slow
def test_any_end_of_the_launcher_checkpoints_all_and_leaves_no_process(tmp_path, start, capsys):
    grid = write_grid(tmp_path / "g.toml", seeds=3, steps="1B", eval_every="10k")
    out = tmp_path / "out"
    runs = [out / "runs" / f"seed={seed}" for seed in range(3)]
    for how, status in ((signal.SIGINT, 130), ("stop", 143), (signal.SIGKILL, -9)):
        goals = {path: rows(path) + 2 for path in runs[:2]}
        launcher = start("sweep", grid, "--out", out, "--jobs", 2)
        wait_for(lambda goals=goals: all(rows(path) >= goal for path, goal in goals.items()))
        assert main(["sweep", str(grid), "--out", str(out)]) == 2
        assert "Another sweep is writing" in capsys.readouterr().err

        children = [child.pid for child in psutil.Process(launcher.pid).children(recursive=True)]
        if how == "stop":
            assert main(["stop", str(out)]) == 0
            assert "The sweep is interrupted" in capsys.readouterr().out
        else:
            launcher.send_signal(how)
        assert launcher.wait() == status
        wait_for(lambda children=children: not any(map(alive, children)))
        for path, goal in goals.items():
            assert summary(path)["status"] == "interrupted" and rows(path) >= goal
            assert list(metrics(path).env_steps) == [10_000 * n for n in range(rows(path))]
        assert not runs[2].exists()


@pytest.mark.parametrize("name", ["report.html", "summary.json", "figures"])
def test_a_directory_with_other_results_is_left_alone(name, tmp_path, capsys):
    grid = write_grid(tmp_path / "g.toml")
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    assert main(["sweep", str(grid), "--out", str(tmp_path)]) == 2
    assert "Choose another --out" in capsys.readouterr().err
    assert contents(tmp_path) == before
