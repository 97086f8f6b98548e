"""Killing, freezing and stopping real processes."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest
from helpers import TAPM, alive, metrics, pids, rows, summary, tapm, wait_for

from tapm.analysis.status import status_of
from tapm.programs.cli import main

EVERY = 10_000
ENDLESS = "--preset fast --steps 500M --eval-every 10k --no-report"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def launch(start, out):
    def launch(words):
        launcher = start(*words.split(), "--out", out)
        wait_for(lambda: rows(out) >= 3 or launcher.poll() is not None)
        assert launcher.poll() is None, launcher.communicate()[0]
        return launcher

    return launch


def assert_whole(out, steps, logs=("evaluator", "learner")):
    for log in logs:
        assert metrics(out, log).env_steps.tolist() == list(range(0, steps + 1, EVERY))
    assert metrics(out, "learner").transitions.is_monotonic_increasing
    assert 1 <= len(list((out / "checkpoints").glob("*.npz"))) <= 2


def strike(out, node, how=signal.SIGKILL):
    """Returns once the node has been replaced and the run has moved on."""
    victim = pids(out)[node]
    os.kill(victim, how)
    wait_for(lambda: pids(out).get(node, victim) != victim)
    seen = rows(out)
    wait_for(lambda: rows(out) > seen)


def test_each_node_is_restarted_up_to_a_bound_and_a_killed_launcher_leaves_nothing(
    launch, start, out
):
    launcher = launch(ENDLESS + " --checkpoint-seconds 0.5 --max-restarts 1")
    victims = ["actor-0", "evaluator", "learner", "replay"]
    for node in victims:
        strike(out, node)
    nodes = pids(out)
    os.kill(nodes["actor-0"], signal.SIGKILL)
    told = launcher.communicate()[0]
    assert told.count("killed by SIGKILL; restarting") == 4
    assert [restart["node"] for restart in summary(out)["restarts"]] == victims
    assert "actor-0 was killed by SIGKILL, and max_restarts = 1" in told
    assert (launcher.returncode, summary(out)["status"]) == (1, "failed")
    assert not any(map(alive, nodes.values()))

    launcher, seen = start("resume", out, "--no-report"), rows(out)
    wait_for(lambda: rows(out) > seen + 8)
    launcher.kill()
    wait_for(lambda: not any(map(alive, pids(out).values())), seconds=10)
    wait_for(lambda: status_of(out)["state"] == "dead", seconds=10)

    steps = int(metrics(out, "learner").env_steps.max()) + 3 * EVERY
    config = out / "config.toml"
    config.write_text(config.read_text().replace("500000000", str(steps)))
    assert tapm("resume", out, "--no-report").returncode == 0
    assert_whole(out, steps)


def family(launcher):
    return [psutil.Process(launcher.pid), *psutil.Process(launcher.pid).children(recursive=True)]


def health(out):
    return {node["name"]: node["health"] for node in status_of(out)["nodes"]}


def test_a_frozen_node_or_supervisor_is_noticed_and_a_suspended_run_is_not(launch, out):
    launcher = launch(ENDLESS + " --heartbeat-seconds 5 --checkpoint-seconds 1000")
    everyone = family(launcher)
    for process in everyone:
        process.suspend()
    time.sleep(11)
    seen = rows(out)
    for process in everyone:  # those who watch wake first
        process.resume()
    wait_for(lambda: rows(out) > seen + 5)
    assert not summary(out)["restarts"]

    strike(out, "actor-0", signal.SIGSTOP)
    nodes = pids(out)
    everyone[1].suspend()
    wait_for(lambda: health(out).get("supervisor") == "silent")
    wait_for(lambda: len(summary(out)["restarts"]) == 2)
    seen = rows(out)
    assert seen and list((out / "checkpoints").iterdir())  # no periodic one is due yet
    wait_for(lambda: rows(out) > seen + 5)
    assert not any(map(alive, nodes.values()))

    family(launcher)[1].suspend()
    launcher.terminate()
    told = launcher.communicate(timeout=20)[0]
    assert "actor-0 sent no heartbeat" in told and "supervisor sent no heartbeat" in told
    assert summary(out)["status"] == "interrupted"
    assert_whole(out, metrics(out).env_steps.max(), ["evaluator"])


def test_stop_ends_a_suspended_run(launch, out):
    launcher = launch(ENDLESS + " --runtime inline")
    launcher.send_signal(signal.SIGSTOP)
    wait_for(lambda: health(out)["learner"] == "silent")
    assert main(["stop", str(out)]) == 0
    assert launcher.wait() == 128 + signal.SIGTERM and list((out / "checkpoints").iterdir())


def test_a_crash_ends_the_run_with_the_nodes_name_and_error(tmp_path, out):
    (tmp_path / "bad.py").write_text(
        "from tapm.models.counts.tabular import TabularModel\n"
        "class Bad(TabularModel):\n"
        "    def predict(self, affordances): raise KeyError('no luck')\n"
    )
    done = tapm(*ENDLESS.split(), "--model", f"{tmp_path}/bad.py:Bad", "--out", out)
    assert done.returncode == 1 and "evaluator crashed: KeyError: 'no luck'" in done.stderr
    assert not any(map(alive, pids(out).values())) and not summary(out)["restarts"]


JUNK = """
from tapm.programs.machine import load_launchpad
load_launchpad(for_node=True)
import reverb
client = reverb.Client(input())
for table in ("blocks", "guidance", "snapshots"):
    client.insert([1.5, 2.5], {table: 1.0})
try:
    print("saved to", client.checkpoint())
except RuntimeError:
    pass
"""


def test_bad_items_are_dropped_and_counted_and_the_run_goes_on(launch, background, out):
    sender = background(sys.executable, "-c", JUNK, stdin=subprocess.PIPE)  # it imports meanwhile
    launcher = launch(ENDLESS)
    sender.communicate((out / ".live" / "replay.address").read_bytes())
    assert sender.returncode == 0 and "saved" not in sender.log.read_text()
    wait_for(lambda: status_of(out)["dropped_items"] == 3)
    seen = rows(out)
    wait_for(lambda: rows(out) > seen + 5)
    launcher.terminate()
    assert "Items dropped: 3." in launcher.communicate()[0]
    assert (summary(out)["dropped_items"], summary(out)["restarts"]) == (3, [])
    assert status_of(out)["dropped_items"] == 3


@pytest.mark.parametrize(
    ("how", "runtime"), [(signal.SIGINT, "launchpad"), (signal.SIGTERM, "inline")]
)
def test_a_signal_checkpoints_and_ends_every_node(launch, out, how, runtime, capsys):
    launcher = launch(f"{ENDLESS} --runtime {runtime}")
    assert main(["resume", str(out)]) == 2 and "still running" in capsys.readouterr().err
    launcher.send_signal(how)
    assert launcher.wait(10) == 128 + how
    assert summary(out)["status"] == "interrupted" and not any(map(alive, pids(out).values()))
    (checkpoint,) = sorted((out / "checkpoints").iterdir())[-1:]
    assert np.load(checkpoint)["env_steps"] >= summary(out)["env_steps"] > 0


def test_the_server_outlives_a_hang_up_of_all_so_that_the_learner_checkpoints(launch, out):
    launcher = launch(ENDLESS)
    nodes = pids(out)
    os.kill(nodes["replay"], signal.SIGTERM)
    time.sleep(1)
    assert alive(nodes["replay"])
    launcher.send_signal(signal.SIGHUP)
    for pid in nodes.values():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
    assert launcher.wait(10) == 128 + signal.SIGHUP
    assert summary(out)["status"] == "interrupted" and not any(map(alive, nodes.values()))
    checkpoint = max((out / "checkpoints").iterdir())
    assert np.load(checkpoint)["env_steps"] >= summary(out)["env_steps"] > 0


@pytest.mark.parametrize(
    "model",
    [
        pytest.param("linear --steps 2M --eval-every 100k", marks=pytest.mark.slow),
        "tabular --steps 120k --eval-every 12k",
    ],
)
def test_a_killed_inline_run_resumes_to_the_same_metrics(launch, out, tmp_path, model, capsys):
    words = f"--model {model} --runtime inline --max-iterations 20 --no-report"
    launcher = launch(words + " --checkpoint-seconds 0.1")
    wait_for(lambda: len(list((out / "checkpoints").glob("*.npz"))) >= 2)
    launcher.kill()
    launcher.wait()
    assert summary(out)["status"] == "running"
    newest = max((out / "checkpoints").glob("[0-9]*.npz"))
    newest.write_bytes(newest.read_bytes()[:-999])
    with (out / "evaluator.csv").open("a") as log:
        log.write("99999,lear")

    assert main(["resume", str(out), "--no-report"]) == 0
    assert f"{newest.name} is damaged" in capsys.readouterr().err
    assert main([*words.split(), "--out", str(tmp_path / "unbroken")]) == 0
    for log in ("evaluator", "learner"):
        assert metrics(out, log).equals(metrics(tmp_path / "unbroken", log))


@pytest.mark.parametrize("runtime", ["launchpad", "inline"])
def test_a_full_disk_is_named_and_leaves_the_checkpoint_whole(tmp_path, runtime):
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs a mount namespace, for a small disk of its own")
    script = """
        mount -t tmpfs -o size=20m small disk
        "$@" --out disk/run &
        until ls disk/run/checkpoints/0* 2> /dev/null; do sleep 0.1; done
        while kill -0 $! 2> /dev/null; do
            cat /dev/zero >> disk/filler 2> /dev/null; sleep 0.02
        done
        wait $!; status=$?
        cp -r disk/run run
        exit $status
    """
    (tmp_path / "disk").mkdir()
    words = [*ENDLESS.split(), "--runtime", runtime, "--checkpoint-seconds", "0.3"]
    command = ["unshare", "-rm", "bash", "-c", script, "bash", *TAPM, *words]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=200)
    assert done.returncode == 1 and "the disk is full" in done.stderr
    assert "Traceback" not in done.stderr
    checkpoints = list((tmp_path / "run" / "checkpoints").glob("[0-9]*"))
    assert checkpoints and all(dict(np.load(path)) for path in checkpoints)
