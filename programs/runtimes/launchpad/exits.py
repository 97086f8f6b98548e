"""The exit statuses by which a node tells the supervisor what happened. 0 means done."""

import faulthandler
import multiprocessing
import os
import signal
from typing import NoReturn

# A simulator may end its process with any status, so ours avoid the usual ones.
CRASHED = 70  # with an exception, which a restart would repeat
SIMULATOR_DIED = 71
SIMULATOR_HUNG = 72
DISK_FULL = 74
REPLAY_LOST = 75
TERMINATED = 128 + signal.SIGTERM

REASONS = {
    SIMULATOR_DIED: "lost a simulator, which ended its process",
    SIMULATOR_HUNG: "had a simulator that hung",
    REPLAY_LOST: "lost its connection to the replay server",
}


def exit_on_hang() -> NoReturn:
    print("A simulator hangs. If it is only slow, raise --heartbeat-seconds.", flush=True)
    faulthandler.dump_traceback()
    for player in multiprocessing.active_children():
        player.kill()
    os._exit(SIMULATOR_HUNG)
