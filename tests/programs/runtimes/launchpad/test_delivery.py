"""Blocks and their single steps, through a real Reverb server."""

import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import ROOT, TAPM, rows, summary, tapm, wait_for

from tapm.envs.transitions import MalformedBlock
from tapm.programs import Config
from tapm.programs.machine import load_launchpad
from tapm.programs.settings.defaults import resolve
from tapm.store import checkpoints
from tapm.store.rundir import RunDir

VAULT = f"{ROOT}/tests/support/vault.py:vault"


@pytest.fixture
def serve():
    """Starts a server with the tables of a run that has these settings."""
    load_launchpad(for_node=True)
    import reverb

    from tapm.programs.runtimes.launchpad.replay import Receiver, Replay, Sender, make_tables

    servers = []

    def serve(**settings):
        servers.append(reverb.Server(make_tables(resolve(Config(**settings)).replaying)))
        replay = Replay(servers[-1].localhost_client(), b"key", lambda seconds: False, print)

        def send(sender, number):
            sender.send({"block": np.array(number)}, {"steps": np.array(number)})

        def receive():
            block, _, trajectories = receiver.receive()
            assert list(block) == ["block"] and all(list(x) == ["steps"] for x in trajectories)
            return block["block"].item(), [x["steps"].item() for x in trajectories]

        def sender(actor, restarts=0):
            return Sender(replay, actor, restarts)

        receiver = Receiver(replay)
        return SimpleNamespace(replay=replay, sender=sender, send=send, receive=receive)

    yield serve
    for server in servers:
        server.stop()


def test_each_block_brings_its_own_steps_and_none_of_an_actor_that_was_killed_in_between(serve):
    link = serve(replay="queue", replay_capacity=4)
    for restarts in range(3):
        link.replay.put("steps", {"steps": np.array(-1), "ticket": np.array([0, restarts, 1])})
    one, other = link.sender(0, restarts=3), link.sender(1)
    for number, sender in enumerate([one, other, other, one]):
        link.send(sender, number)
    assert [link.receive() for _ in range(4)] == [(0, [0]), (1, [1]), (2, [2]), (3, [3])]


def test_a_uniform_replay_gives_steps_once_and_also_those_of_a_block_that_it_has_dropped(serve):
    link = serve(replay="uniform", replay_capacity=1, samples_per_insert=2, replay_tolerance=10)
    sender = link.sender(0)
    link.send(sender, 0)
    link.send(sender, 1)
    assert [link.receive(), link.receive()] == [(1, [0, 1]), (1, [])]


def test_steps_without_a_ticket_are_refused(serve):
    link = serve(replay="queue")
    link.replay.put("steps", {"steps": np.array(0)})
    link.send(link.sender(0), 1)
    with pytest.raises(MalformedBlock, match="no ticket"):
        link.receive()


def steps_in(out):
    """Of the newest checkpoint: those counted, those in the learner's buffer, and those waiting."""
    arrays = checkpoints.latest(RunDir(out)).arrays
    counted = arrays["learner/counters"][0] + arrays.get("learner/rest/duration", np.zeros(0)).sum()
    acted = [x for name, x in arrays.items() if name.startswith("traj") and name.endswith("/acted")]
    return counted, arrays["learner/options/buffer/acted"].sum(), sum(x.sum() for x in acted)


@pytest.mark.slow
def test_across_a_stop_and_resumes_the_learner_has_every_step_that_it_has_counted(tmp_path):
    flags = "--runtime launchpad --actors 3 --option-width 32 --step-replays 4 --no-report"
    flags += " --steps 1000 --eval-every 500 --eval-episodes 1"
    flags += " --set discovering.discovery_start=500"
    done = tapm("run", "--env", VAULT, *flags.split(), "--out", out := tmp_path / "run")
    assert done.returncode == 0, done.stderr
    counted, kept, waiting = steps_in(out)
    assert waiting and counted == kept + waiting
    with subprocess.Popen([*TAPM, "resume", out, "--steps", "1M", "--no-report"]) as resumed:
        try:
            wait_for(lambda: rows(out) > 4)
        finally:
            resumed.terminate()
    assert summary(out)["status"] == "interrupted"
    later, kept, waiting = steps_in(out)
    # A stop that comes with a snapshot leaves the rest of that one block uncounted.
    assert (
        later > counted and 0 <= kept + waiting - later < 2 * RunDir(out).settings()["block_size"]
    )
