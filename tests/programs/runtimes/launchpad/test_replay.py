"""The client side of Reverb, against a real server."""

import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

from tapm.programs.machine import load_launchpad

IN_A_NODE = """
import sys
import numpy as np
from tapm.programs.machine import load_launchpad
load_launchpad(for_node=True)
import reverb
from tapm.programs.runtimes.launchpad.replay import Replay

server = reverb.Server([reverb.Table.queue("items", 1)])
replay = Replay(server.localhost_client(), b"key", lambda seconds: False, print)
replay.put("items", {"x": np.arange(3)})
print("tensorflow" in sys.modules)
import tensorflow as tf
print(tf.reduce_sum(replay.get("items", poll=0.01).arrays["x"]).numpy())
"""


def test_a_node_does_without_tensorflow_and_a_users_code_can_still_import_it():
    done = subprocess.run([sys.executable, "-c", IN_A_NODE], capture_output=True, text=True)
    assert done.stdout.split() == ["False", "3"], done.stderr


def test_a_signal_breaks_off_a_writer_that_waits_for_room():
    load_launchpad(for_node=True)
    import reverb

    from tapm.programs.runtimes.launchpad.replay import Replay, Stopped

    server, told = reverb.Server([reverb.Table.queue("full", 1)]), threading.Event()
    replay, item = Replay(server.localhost_client(), b"key", told.wait, print), {"x": np.zeros(1)}
    replay.put("full", item)

    def handle(number, frame):
        told.set()
        replay.break_off()

    before = signal.signal(signal.SIGUSR2, handle)
    try:
        with pytest.raises(Stopped):
            threading.Timer(0.2, signal.raise_signal, [signal.SIGUSR2]).start()
            replay.put("full", item)
        with pytest.raises(Stopped):  # outside Reverb, nothing is waited for
            signal.raise_signal(signal.SIGUSR2)
    finally:
        signal.signal(signal.SIGUSR2, before)
        server.stop()


def test_arrays_of_every_kind_arrive_as_they_were_sent_through_one_writer():
    load_launchpad(for_node=True)
    import reverb

    from tapm.programs.runtimes.launchpad.replay import Replay

    items = [
        {"text": np.array("counts"), "names": np.array(["", "Äpfel\n"]), "flag": np.array(True)},
        {"odd": np.ones(3, np.int8), "by columns": np.arange(6.0).reshape(2, 3).T},
        {"none": np.zeros((0, 4), np.int32), "ends in zeros": np.zeros(5, np.uint8)},
        {"nothing at all": np.zeros(0)},
    ]
    server = reverb.Server([reverb.Table.queue("items", len(items))])
    replay = Replay(server.localhost_client(), b"key", lambda seconds: False, print)
    for item in items:
        replay.put("items", item)
    arrived = list(replay.drain("items"))
    server.stop()
    for sent, got in zip(items, arrived, strict=True):
        assert list(got) == list(sent)
        for name, array in got.items():
            np.testing.assert_array_equal(array, sent[name], strict=True)
            assert array.flags.writeable and array.flags.aligned
