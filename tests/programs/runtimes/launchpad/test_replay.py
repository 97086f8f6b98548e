"""The client side of Reverb, against a real server."""

import signal
import threading

import numpy as np
import pytest

from tapm.programs.machine import load_launchpad


def test_a_signal_breaks_off_a_writer_that_waits_for_room():
    load_launchpad()
    import reverb

    from tapm.programs.runtimes.launchpad.replay import Replay, Stopped

    server, told = reverb.Server([reverb.Table.queue("full", 1)]), threading.Event()
    replay, item = Replay(server.localhost_client(), told.wait), {"x": np.zeros(1)}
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
