"""Runs on a real Slurm, which docker/slurm-cluster.sh brings up with two compute hosts."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pytest
from helpers import ROOT, alive, metrics, pids, rows, summary, wait_for
from strangers import assert_kept_out

from tapm.models.discovery.abstraction import Abstraction
from tapm.store.arrays import unnest

pytestmark = pytest.mark.cluster

CLUSTER = ["env", f"TAPM_CLUSTER=test{os.getpid()}", str(ROOT / "docker/slurm-cluster.sh")]
TAPM = [sys.executable, "-m", "tapm.programs"]
LOGIN = [*CLUSTER, "exec"]
RUN = ["run", "--runtime=slurm", "--hosts=2"]
# With no periodic checkpoint, any checkpoint is one that was written on a stop.
SHORT = ["--actors=1", "--steps=4M", "--eval-every=100k", "--checkpoint-seconds=1500"]

DOMAIN = """
import json, os, pathlib
import gymnasium
from tapm.envs import Subgoal, from_gymnasium
from tapm.models.counts.tabular import TabularModel

def lake():
    wanted = ("CUDA_VISIBLE_DEVICES", "PJRT_NPROC")
    pathlib.Path(f"{os.getpid()}.json").write_text(json.dumps([os.getenv(x) for x in wanted]))
    lines = pathlib.Path("carte é.txt").read_text().split()
    env = gymnasium.make("FrozenLake-v1", desc=lines, is_slippery=False)
    options = {f"to_{cell}": Subgoal(cell) for cell in (2, 6, 8)}
    return from_gymnasium(env, options=options, intents={"goal": 8}, success=8)
"""


def login(*command, **options):
    words = [*LOGIN, *map(str, command)]
    return subprocess.run(words, capture_output=True, text=True, timeout=300, **options)


def slurm(*command):
    return login(*command, check=True).stdout.strip()


def tapm(*args, **options):
    return login(*TAPM, *args, **options)


def state(run):
    return json.loads(tapm("status", run, "--json").stdout)["state"]


def job_state(run):
    return slurm("squeue", "-h", "--states=all", "--format=%T", "-j", summary(run)["job_id"])


def hosts(run):
    return {node["name"]: node["host"] for node in json.loads((run / "nodes.json").read_text())}


def supervisor(run):
    return json.loads((run / ".live/supervisor.process").read_text())["pid"]


def hold(run, snapshots):
    """Waits for some progress, then pauses the only actor, so that the run cannot get away."""
    wait_for(lambda: rows(run) >= snapshots)
    os.kill(pids(run)["actor-0"], signal.SIGSTOP)


def link(host, how):
    slurm("ip", "link", "set", f"to-{host}", how)


def assert_checkpointed(run):
    newest = max(int(path.stem) for path in (run / "checkpoints").glob("*.npz"))
    assert newest >= metrics(run, "learner").env_steps.max() > 0


def assert_whole(run):
    """The run is complete, and its logs hold each snapshot once, in order."""
    assert (summary(run)["status"], summary(run)["dropped_items"]) == ("completed", 0)
    assert summary(run)["evaluation"]["success_rate"] == 1
    for log in ("evaluator", "learner"):
        assert list(metrics(run, log).env_steps // 100_000) == list(range(41))


@pytest.fixture(scope="module", autouse=True)
def cluster():
    subprocess.run([*CLUSTER, "up"], check=True)
    yield
    subprocess.run([*CLUSTER, "down"], check=True)


@pytest.fixture(autouse=True)
def run(tmp_path):
    """A run's directory, with a name that is awkward for Slurm and for shells."""
    run = tmp_path / "l'été 100%j $HOME"
    yield run
    for log in sorted(run.glob("logs/*.log")):
        print(log.name, log.read_text(), sep="\n")  # shown if the test fails
    link("host2", "up")
    slurm("scancel", "--me")
    wait_for(lambda: not slurm("squeue", "--noheader", "--format=%i"))


def test_the_main_job_runs_across_both_hosts(run):
    done = tapm(*RUN, "--out", run, "--partition=main", "--time=30", "--memory=4G")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "success 100.0%, mean return 7.93" in done.stdout
    assert set(hosts(run).values()) == {"host1", "host2"}
    assert (job_state(run), state(run), summary(run)["restarts"]) == ("COMPLETED", "completed", [])
    assert not any(map(alive, pids(run).values()))
    (run / "report.html").unlink()
    assert tapm("report", run).returncode == 0 and (run / "report.html").exists()


def test_a_run_outlives_a_preemption_a_cancel_and_a_cut_network(run, background):
    settings = [*SHORT, "--heartbeat-seconds=15", "--no-report"]
    follower = background(*LOGIN, *TAPM, *RUN, *settings, "--out", run)
    hold(run, 3)
    assert_kept_out(run, LOGIN, hosts(run)["replay"], gates=1)
    first_key = (run / ".live/key").read_bytes()
    urgent = ["--partition=urgent", "--nodes=2", "--exclusive", "--output=/dev/null"]
    rival = slurm("sbatch", "--parsable", *urgent, "--wrap=sleep 600")
    wait_for(lambda: "waiting again" in follower.log.read_text())
    assert state(run) == "queued"
    assert_checkpointed(run)
    slurm("scancel", rival)

    hold(run, len(metrics(run, "learner")) + 1)
    assert (state(run), summary(run)["launches"]) == ("running", 2)
    assert (run / ".live/key").read_bytes() != first_key
    slurm("scancel", summary(run)["job_id"])
    wait_for(lambda: job_state(run) == "CANCELLED")
    follower.wait()
    # This cluster signals srun too, as one with SignalChildrenProcesses=yes does.
    assert "srun: forcing job termination" in (run / "logs/slurm.log").read_text()
    assert (state(run), summary(run)["restarts"]) == ("interrupted", [])
    assert not any(map(alive, pids(run).values())) and not (run / "report.html").exists()
    assert_checkpointed(run)

    goal = len(metrics(run, "learner")) + 1
    follower = background(*LOGIN, *TAPM, "resume", run, "--no-report")
    wait_for(lambda: rows(run) >= goal)
    assert hosts(run)["learner"] != hosts(run)["replay"]
    link("host2", "down")
    wait_for(lambda: summary(run)["restarts"])
    link("host2", "up")
    assert follower.wait() == 0
    assert "lost its connection to the replay server; restarting" in follower.log.read_text()
    assert_whole(run)


def checkpointed_steps(run):
    return max((int(path.stem) for path in run.glob("checkpoints/[0-9]*.npz")), default=0)


def newest_checkpoint(run):
    with np.load(max(run.glob("checkpoints/[0-9]*.npz"))) as saved:
        return unnest("learner", dict(saved))


def kill_twice_and_resume(run, *settings):
    """Kills a run's learner, and later its whole job. Returns the checkpoint that this left."""
    pace = ["--actors=1", "--steps=4000", "--eval-every=500", "--checkpoint-seconds=0.1"]
    flags = [*pace, "--eval-episodes=2", "--detach", "--no-report"]
    done = tapm(*RUN, *settings, *flags, "--out", run)
    assert done.returncode == 0, done.stderr
    wait_for(lambda: checkpointed_steps(run) >= 1000)
    assert hosts(run)["learner"] != hosts(run)["replay"]
    os.kill(victim := pids(run)["learner"], signal.SIGKILL)
    wait_for(lambda: pids(run).get("learner", victim) != victim and checkpointed_steps(run) >= 2000)
    for pid in (supervisor(run), *pids(run).values()):
        with suppress(ProcessLookupError):  # a keeper may have been quicker
            os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not slurm("squeue", "--noheader", "--format=%i"))
    assert state(run) == "dead"
    left = newest_checkpoint(run)

    done = tapm("resume", run)
    assert done.returncode == 0, done.stdout + done.stderr
    assert (summary(run)["launches"], job_state(run)) == (2, "COMPLETED")
    assert [restart["node"] for restart in summary(run)["restarts"]] == ["learner"]
    for log in ("evaluator", "learner"):
        assert list(metrics(run, log).env_steps) == list(range(0, 4001, 500))
    if "options/buffer/action" in left:
        kept, last = left["options/buffer/action"], newest_checkpoint(run)
        assert np.array_equal(last["options/buffer/action"][: len(kept)], kept)
        assert last["options/buffer/acted"].sum() > 3500  # a kill loses the steps on their way
    assert (run / "report.html").exists()
    return left


def test_discovered_options_over_continuous_actions_outlive_kills(run):
    small = ["--set=discovering.discovery_start=600", "--option-width=32", "--step-replays=4"]
    left = kill_twice_and_resume(run, f"--env={ROOT}/tests/support/vault.py:ring", *small)
    with np.load(run / "policy.npz") as policy:
        before, after = Abstraction.of(left), Abstraction.of(policy)
    assert "observation[2] jumps" in [x.name for x in before.intents]  # the bell
    kept = after.discoveries[: len(before.discoveries)]
    assert [(x.name, x.found, x.slot) for x in kept] == [
        (x.name, x.found, x.slot) for x in before.discoveries
    ]
    logged = metrics(run, "options").query("env_steps == 4000").option
    assert list(logged) == ["reward", *(x.name for x in after.intents)]


@pytest.mark.slow
def test_a_world_of_objects_outlives_kills(run):
    kill_twice_and_resume(run, f"--env={ROOT}/examples/post.py:post")
    assert summary(run)["evaluation"]["success_rate"] == 1


@pytest.mark.slow
def test_the_arms_options_outlive_kills(run):
    pytest.importorskip("gymnasium_robotics")
    kill_twice_and_resume(run, f"--env={ROOT}/examples/arm.py:arm")
    logged = metrics(run, "options").query("env_steps == 4000").option
    assert list(logged) == ["reach", "lift", "place"]


def test_a_job_requeues_itself_before_its_time_limit_and_stop_ends_it(run):
    endless = ["--steps=1B", "--time=1", "--heartbeat-seconds=100", "--detach", "--no-report"]
    assert tapm(*RUN, *SHORT, *endless, "--out", run).returncode == 0
    hold(run, 3)
    wait_for(lambda: summary(run)["status"] == "interrupted")
    assert_checkpointed(run)
    before = metrics(run)
    wait_for(lambda: rows(run) > len(before) + 5)
    assert summary(run)["launches"] > 1

    done = tapm("stop", run)
    assert done.returncode == 0 and "interrupted" in done.stdout
    assert job_state(run) == "CANCELLED" and not any(map(alive, pids(run).values()))
    assert_checkpointed(run)
    after = metrics(run)
    assert after[: len(before)].equals(before)
    assert list(after.env_steps // 100_000) == list(range(len(after)))


def test_a_suspended_job_spends_no_restart_and_a_frozen_supervisor_is_replaced(run):
    endless = ["--steps=1B", "--heartbeat-seconds=10", "--detach", "--no-report"]
    assert tapm(*RUN, *SHORT, *endless, "--out", run).returncode == 0
    wait_for(lambda: rows(run) >= 3)
    slurm("scontrol", "suspend", summary(run)["job_id"])
    time.sleep(20)
    seen = rows(run)
    slurm("scontrol", "resume", summary(run)["job_id"])
    wait_for(lambda: rows(run) > seen + 5)
    assert (summary(run)["launches"], summary(run)["restarts"]) == (1, [])

    os.kill(supervisor(run), signal.SIGSTOP)
    wait_for(lambda: summary(run)["status"] == "interrupted")
    assert_checkpointed(run)
    wait_for(lambda: job_state(run) == "PENDING" or summary(run)["launches"] == 2)


def test_a_network_that_stays_cut_fails_the_run(run):
    settings = [*SHORT, "--heartbeat-seconds=15", "--max-restarts=0", "--no-report"]
    assert tapm(*RUN, *settings, "--out", run, "--detach").returncode == 0
    wait_for(lambda: rows(run) >= 3)
    link("host2", "down")
    wait_for(lambda: summary(run)["status"] != "running")
    assert summary(run)["status"] == "failed"
    node, _, reason = summary(run)["error"].partition(" ")
    assert node in pids(run) and reason.startswith("lost its connection to the replay server")
    wait_for(lambda: not any(map(alive, pids(run).values())))


def test_an_own_domain_runs_and_only_its_learner_sees_the_gpu(run, tmp_path):
    (tmp_path / "mon lac é.py").write_text(DOMAIN)
    (tmp_path / "carte é.txt").write_text("SFF FHF FFG")
    (tmp_path / "jax.py").write_text("raise SystemExit('the working directory hides a library')")
    settings = ["--env=mon lac é.py:lake", "--steps=5k", "--actors=1", "--gpus=1", "--cpus=1"]
    settings += ["--model=mon lac é.py:TabularModel", '--sbatch=--comment=a "b" c']
    done = tapm(*RUN, *settings, "--out", run.name, "--no-report", "--quiet", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert "no GPU plugin" in done.stderr
    assert 'Comment=a "b" c' in slurm("scontrol", "show", "job", summary(run)["job_id"])
    assert summary(run)["evaluation"]["success_rate"] == 1
    assert hosts(run)["learner"] == "host2"
    for name in ("learner", "evaluator", "actor-0"):
        seen = json.loads((tmp_path / f"{pids(run)[name]}.json").read_text())
        assert seen == ["0" if name == "learner" else "", "1"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_follower_cancels_the_job(run, background, number):
    heeding = ["env", "--default-signal=INT", *LOGIN]  # a background shell has Ctrl-C ignored
    follower = background(*heeding, *TAPM, *RUN, "--out", run, "--sbatch=--hold")
    wait_for(lambda: "waiting in the queue (reason: JobHeldUser)" in follower.log.read_text())
    follower.send_signal(number)
    assert follower.wait() == 128 + number
    assert (job_state(run), state(run)) == ("CANCELLED", "interrupted")


def test_a_waiting_job_is_known_whatever_the_environment_says(run):
    profile = {**os.environ, "SBATCH_PARTITION": "urgent", "SQUEUE_PARTITION": "urgent"}
    waiting = ["--partition=main", "--sbatch=--hold", "--detach"]
    assert tapm(*RUN, *waiting, "--out", run, env=profile).returncode == 0
    assert slurm("squeue", "--noheader", "--format=%P") == "main"
    refused = tapm("resume", run, env=profile)
    assert refused.returncode == 2 and "still queued" in refused.stderr

    copy = run.with_name("copy")
    subprocess.run(["cp", "-r", run, copy], check=True)
    assert "Nothing to stop" in tapm("stop", copy).stdout

    assert tapm("stop", run, env=profile).returncode == 0
    assert (job_state(run), state(run)) == ("CANCELLED", "interrupted")
    assert tapm("resume", run, "--detach").returncode == 0
    slurm("scancel", summary(run)["job_id"])
    assert state(run) == "dead"


def test_a_job_for_another_cluster_waits_out_its_outage_and_is_found_again(run):
    there = {**os.environ, "SBATCH_CLUSTERS": "annex"}
    words = ["run", "--runtime=slurm", "--out", run, "--detach"]
    assert "No hosts in the partition" in tapm(*words, "--cpus=2", env=there).stderr
    done = tapm(*words, env=there)
    assert done.returncode == 0, done.stderr
    assert summary(run)["job_id"].endswith(";annex") and state(run) == "queued"
    assert tapm("stop", run).returncode == 0
    assert not slurm("squeue", "--clusters=annex", "--noheader")


@pytest.fixture
def limit():
    """Sets limits on the QOS."""

    def limit(*settings):
        slurm("sacctmgr", "--immediate", "modify", "qos", "normal", "set", *settings)
        time.sleep(1)  # for the controller to hear of it

    yield limit
    limit("MaxSubmitJobsPerUser=-1", "MaxWall=-1", "MaxTRESPerJob=cpu=-1", "Flags=-1")


def test_a_refusal_by_the_qos_gets_the_advice_that_fits(run, limit):
    limit("Flags=DenyOnLimit", "MaxWall=60", "MaxTRESPerJob=cpu=5")
    assert "lower --time" in tapm(*RUN, "--out", run, "--time=61").stderr
    told = tapm(*RUN, "--out", run, "--time=5", "--actors=3").stderr
    assert "limits of your account or QOS" in told and "--time" not in told


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--partition=nowhere", "no such partition"),
        ("--hosts=3", "--hosts"),
        ("--memory=1T", "--memory"),
        ("--cpus=5", "--cpus"),
        ("--gpus=2", "--gpus"),
        ("--time=3-0", "partition's limit of 1-00:00:00"),
        ("--sbatch=--frobnicate", "does not know an option"),
    ],
)
def test_refusals_come_in_plain_words_and_leave_nothing(run, flag, words):
    done = tapm(*RUN, "--out", run, flag)
    assert done.returncode == 2 and words in done.stderr, done.stderr
    assert not run.exists()


def test_a_sweep_too_long_for_its_partition_leaves_nothing(run, tmp_path):
    file = tmp_path / "sweep.toml"
    file.write_text('preset = "fast"\n')
    done = tapm("sweep", file, "--out", run, "--runtime=slurm", "--time=3-0")
    assert done.returncode == 2 and "partition's limit" in done.stderr, done.stderr
    assert not run.exists()


def test_a_sweep_packs_its_runs_into_the_jobs_that_it_may_submit(run, tmp_path, limit):
    limit("MaxSubmitJobsPerUser=3")
    slurm("sbatch", "--hold", "--wrap=true")
    file = tmp_path / "sweep.toml"
    file.write_text('preset = "fast"\nsteps = "10k"\neval_every = "5k"\nseeds = [0, 1, 2]\n')
    done = tapm("sweep", file, "--out", run, "--runtime=slurm")
    assert done.returncode == 0, done.stdout + done.stderr
    members = list((run / "runs").iterdir())
    assert [summary(member)["status"] for member in members] == ["completed"] * 3
    assert (run / "report.html").exists()
    assert len(list(run.glob("slurm/*.log"))) == 2

    assert tapm("sweep", file, "--out", run, "--runtime=slurm").returncode == 0
    assert [summary(member)["launches"] for member in members] == [1] * 3


def test_a_sweep_keeps_to_the_clusters_largest_array(run, tmp_path):
    file = tmp_path / "sweep.toml"
    file.write_text('env = "gym:FrozenLake-v1"\nseeds = 35\n')
    done = tapm("sweep", file, "--out", run, "--runtime=slurm", "--sbatch=--hold", "--detach")
    assert done.returncode == 0, done.stderr
    assert (
        len(slurm("squeue", "--noheader", "--array", "--format=%i").splitlines()) == 30
    )  # max_array_tasks


def test_stop_ends_a_detached_sweep(run, tmp_path):
    file = tmp_path / "sweep.toml"
    file.write_text('preset = "fast"\nsteps = "1B"\neval_every = "10k"\nseeds = 2\n')
    in_turn = ["--runtime=slurm", "--jobs=1", "--detach"]
    assert tapm("sweep", file, "--out", run, *in_turn).returncode == 0
    member = run / "runs" / "seed=0"
    wait_for(lambda: rows(member) >= 3)
    assert "Slurm still has" in tapm("sweep", file, "--out", run, "--runtime=slurm").stderr
    assert tapm("stop", run).returncode == 0
    assert summary(member)["status"] == "interrupted" and list((member / "checkpoints").iterdir())
    assert summary(run / "runs" / "seed=1")["launches"] == 0
