import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from rich.console import Console

from tapm.analysis.screens import status_screen
from tapm.analysis.status import status_of
from tapm.store.rundir import RunDir


def test_a_finished_run(finished_run, command):
    status = json.loads(command("status", finished_run, "--json"))
    last = pd.read_csv(finished_run / "evaluator.csv").iloc[-1]
    assert (status["state"], status["env_steps"]) == ("completed", 2_000_000)
    assert status["evaluations"] == [pytest.approx(last.to_dict())]
    screen = command("status", finished_run, "--follow")
    assert "completed" in screen and "2M/2M steps" in screen and f"{last.mean_return:.2f}" in screen


def test_it_imports_nothing_heavy(finished_run):
    script = "import sys, tapm.programs.cli as c; c.main(sys.argv[1:]); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script, "status", finished_run])
    words = set(printed.decode().split())
    assert {"completed", "rich"} <= words
    assert not words & {"jax", "tensorflow", "launchpad", "pandas", "matplotlib", "gymnasium"}


def test_health_comes_from_heartbeats_and_the_rate_from_the_log(copy, command):
    restart = {"node": "actor-0", "reason": "was killed by SIGKILL", "time": "noon"}
    run = RunDir(copy(summary={"status": "running", "runtime": "launchpad", "restarts": [restart]}))
    run.log_file("learner").write_text("env_steps,seconds\n0,1\n500000,11\n")
    for name in ("learner", "actor-0"):
        run.live.beat(name)
    os.utime(run.live.path / "actor-0.beat", (0, 0))
    with run.lock():
        status = json.loads(command("status", run.path, "--json"))
        screen = command("status", run.path)
    nodes = {node["name"]: (node["health"], node["restarts"]) for node in status["nodes"]}
    assert [nodes[name] for name in ("learner", "actor-0", "evaluator")] == [
        ("alive", 0),
        ("silent", 1),
        ("starting", 0),
    ]
    assert "50k/s, 30 s left" in screen and "actor-0 was killed by SIGKILL" in screen


def test_follow_ends_with_the_run(copy, start):
    run = RunDir(copy(summary={"status": "running"}))
    with run.lock():
        process = start("status", run.path, "--follow", "--json")
        assert json.loads(process.stdout.readline())["state"] == "running"
        run.update_summary(status="completed")
    assert json.loads(process.stdout.readlines()[-1])["state"] == "completed"
    assert process.wait() == 0


def test_a_slurm_run_is_not_called_dead_where_nobody_can_tell(copy, command, monkeypatch):
    run = copy(summary={"status": "running", "runtime": "slurm", "job_id": "7"})
    monkeypatch.setenv("PATH", "")
    screen = command("status", run)
    assert ": queued" in screen and "Slurm job 7: unknown: this host has no squeue" in screen


def test_a_diverged_run_gives_strict_json(copy, command):
    run = copy(success=[0, float("inf")])
    assert json.loads(command("status", run, "--json"))["evaluations"][0]["success_rate"] is None


def test_a_sweep_shows_every_run_and_its_trouble(sweep, command):
    RunDir(sweep / "runs/0.25-0").update_summary(status="failed", error="learner crashed: oops")
    RunDir(sweep / "runs/0.25-1").update_summary(status="running")
    RunDir(sweep / "runs/0.25-2").update_summary(status="running", launches=0)
    (sweep / "runs/0.75-0/summary.json").write_text("{")
    status = json.loads(command("status", sweep, "--json"))
    assert status["state"] == "failed"
    assert status["counts"] == {
        "failed": 1,
        "dead": 1,
        "pending": 2,
        "unreadable": 1,
        "completed": 2,
    }
    screen = command("status", sweep)
    assert "0.25-0: learner crashed: oops" in screen and "10.0%" in screen
    with RunDir(sweep).lock():
        assert f"{sweep}: running" in command("status", sweep)


def test_a_followed_sweep_fits_the_terminal_and_keeps_the_running_run_in_view(copy, tmp_path):
    for seed in range(9):
        last = copy(f"affordances=pickup-drop-goal,learning_rate=0.003,seed={seed}")
    with RunDir(last).lock():
        screen = status_screen(status_of(tmp_path), 80, 12)
    with (console := Console(width=80)).capture() as captured:
        console.print(screen)
    lines = captured.get().splitlines()
    assert len(lines) <= 12 and lines[-1] == "and 4 more"
    assert lines[-2].split()[:4] == ["pickup-drop-goal,", "0.003,", "8", "running"]


def test_nearly_all_is_not_rounded_to_all(copy, command):
    assert "99.9%" in command("status", copy("nearly", success=[0, 0.9999]))
    assert "100.0%" in command("status", copy("all", success=[0, 1 - 1e-12]))


def test_a_folder_of_runs_is_shown_like_a_sweep(copy, command, tmp_path):
    copy("a"), copy("b")
    assert "2 runs (2 completed)" in command("status", tmp_path)


def test_markup_stays_text(copy, command, markup):
    run = copy("[red]a run", summary={"status": "failed", "error": markup}, affordances=markup)
    screen = command("status", run)
    assert "\x1b" not in screen and screen.count(markup.replace("\x1b", r"\x1b")) == 2
    assert f"tapm resume '{run}'" in screen
