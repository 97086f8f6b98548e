"""Simulators that crash, hang or dawdle, and kills of runs on them. All are real processes."""

import os
import signal
import sys

from helpers import alive, metrics, pids, rows, summary, tapm, wait_for
from small_simulators import FILE

from tapm.analysis.status import status_of
from tapm.programs.cli import main

CORRIDOR = ["--env", f"{FILE}:corridor", "--no-report", "--block-size=100"]


def test_a_simulator_that_crashes_or_hangs_is_restarted_and_a_slow_one_is_not(start, tmp_path):
    faults = ["slow", "segfault", "exit", "hang", "judge-segfault", "judge-hang"]
    arguments = ["--env-args", f"fault={' '.join(faults)}", f"folder={tmp_path}"]
    arguments += ["pause=0.001"]  # or it would fill both cores while we wait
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
    words = [*CORRIDOR, "--runtime=inline", "--steps=8k", "--eval-every=400", "--eval-episodes=10"]
    arguments = ["--env-args", f"folder={tmp_path}"]
    assert main([*words, *arguments, "--out", str(tmp_path / "whole")]) == 0
    assert not list(tmp_path.glob("open-*"))
    killed = tmp_path / "killed"
    launcher = start(*words, "--checkpoint-seconds=0.05", "--out", killed)
    wait_for(lambda: rows(killed) >= 5)
    launcher.kill()
    launcher.wait()
    assert rows(killed) < 21 and tapm("resume", killed, "--no-report").returncode == 0
    for log in ("learner", "evaluator", "options"):
        assert metrics(killed, log).equals(metrics(tmp_path / "whole", log))


HELPED = """
import multiprocessing, os, pathlib, subprocess, time
import gymnasium, jax
from small_simulators import Corridor

class Helped(Corridor):
    def __init__(self, folder):
        super().__init__("exit", folder, after=150)
        self.forked = multiprocessing.get_context("fork").Process(target=time.sleep, args=[300])
        self.forked.start()
        self.spawned = subprocess.Popen(["sleep", "300"])
        for pid in (self.forked.pid, self.spawned.pid):
            pathlib.Path(folder, f"helper-{pid}").touch()
        self.same = jax.jit(lambda x: x)
        self.same(0)

    def step(self, action):
        return super().step(int(self.same(action)))

    def close(self):
        self.forked.terminate()
        self.forked.join()
        self.spawned.kill()

gymnasium.register("Helped-v0", Helped, max_episode_steps=30)
"""


def test_an_environment_may_use_jax_and_its_helpers_end_with_their_node(tmp_path):
    (tmp_path / "helped.py").write_text(HELPED)
    variables = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    words = "--env gym:helped:Helped-v0 --actors 1 --steps 600 --eval-episodes 2 --no-report"
    out, folder = tmp_path / "run", f"--env-args=folder={tmp_path}"
    done = tapm(
        *words.split(), "--eval-every=600", folder, "--out", out, env=variables, timeout=200
    )
    assert done.returncode == 0, done.stderr
    assert [restart["node"] for restart in summary(out)["restarts"]] == ["actor-0"]
    helpers = [int(path.name.split("-")[1]) for path in tmp_path.glob("helper-*")]
    assert len(helpers) >= 6 and not any(map(alive, helpers))
    assert status_of(out)["state"] == "completed"
