"""Simulators that crash, hang or dawdle, and kills of runs on them. All are real processes."""

import os
import signal

from helpers import alive, metrics, pids, rows, summary, tapm, wait_for
from small_simulators import FILE

CORRIDOR = ["--env", f"{FILE}:corridor", "--no-report", "--block-size=100"]


def test_a_simulator_that_crashes_or_hangs_is_restarted_and_a_slow_one_is_not(start, tmp_path):
    faults = ["slow", "segfault", "exit", "hang", "judge-segfault", "judge-hang"]
    arguments = ["--env-args", f"fault={' '.join(faults)}", f"folder={tmp_path}"]
    out, settings = tmp_path / "run", "--steps=50M --eval-every=1k --heartbeat-seconds=4"
    launcher = start(*CORRIDOR, *arguments, *settings.split(), "--out", out)
    wait_for(
        lambda: launcher.poll() is not None or (rows(out) and len(summary(out)["restarts"]) >= 5)
    )
    seen = rows(out)
    wait_for(lambda: launcher.poll() is not None or rows(out) > seen + 2)
    os.kill(pids(out)["learner"], signal.SIGKILL)
    wait_for(lambda: len(summary(out)["restarts"]) == 6)
    seen = rows(out)
    wait_for(lambda: rows(out) > seen + 2)
    in_use = [x for x in tmp_path.glob("open-*") if alive(int(x.name.split("-")[1]))]

    assert tapm("stop", out).returncode == 0, launcher.communicate()[0]
    reasons = sorted((x["node"].partition("-")[0], x["reason"]) for x in summary(out)["restarts"])
    assert reasons == [
        ("actor", "ended with status 1"),
        ("actor", "had a simulator that hung"),
        ("actor", "was killed by SIGSEGV"),
        ("evaluator", "had a simulator that hung"),
        ("evaluator", "lost a simulator, which ended its process"),
        ("learner", "was killed by SIGKILL"),
    ]
    assert len(in_use) >= 3 and not any(token.exists() for token in in_use)
    steps = metrics(out).env_steps.tolist()
    assert steps == list(range(0, steps[-1] + 1, 1000)) and metrics(out).success_rate.iloc[-1] == 1
    assert metrics(out, "options").env_steps.tolist()[: 2 * len(steps)] == sorted(2 * steps)


def test_an_inline_run_repeats_bit_for_bit_across_a_kill(start, tmp_path):
    words = [*CORRIDOR, "--runtime=inline", "--steps=30k", "--checkpoint-seconds=0.05"]
    arguments = ["--env-args", f"folder={tmp_path}"]
    assert tapm(*words, *arguments, "--out", tmp_path / "whole").returncode == 0
    assert not list(tmp_path.glob("open-*"))
    killed = tmp_path / "killed"
    launcher = start(*words, "--out", killed)
    wait_for(lambda: rows(killed) >= 5)
    launcher.kill()
    launcher.wait()
    assert rows(killed) < 21 and tapm("resume", killed, "--no-report").returncode == 0
    for log in ("learner", "evaluator", "options"):
        assert metrics(killed, log).equals(metrics(tmp_path / "whole", log))
