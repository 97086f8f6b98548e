"""Runs one node of the program in this process. Local runs, Slurm and containers all enter here."""

import os
import socket
import sys
import threading
import time
import traceback
from typing import Any, NoReturn

from ....envs.simulators.faults import CannotMake, Pulse, SimulatorLost
from ....store.files import is_disk_full
from ....store.rundir import RunDir
from ...machine import load_launchpad, tune, warm_up_blas
from ...settings.domains import check_domain
from ...settings.resolved import Settings
from .processes import (
    CRASHED,
    DISK_FULL,
    REPLAY_LOST,
    SIMULATOR_DIED,
    TERMINATED,
    Silence,
    exit_on_hang,
)

BEAT_SECONDS = 0.5
CHECKPOINT_GRACE = 5.0  # seconds that the learner has for its checkpoint on a stop
ONE_OF_SEVERAL = (
    "\nThe launcher could make this environment, but every node makes one of its own. If only one "
    "can be open on a machine, use --runtime inline, where the agents take turns on it."
)


def node_names(actors: int) -> list[str]:
    return ["replay", "learner", "evaluator", *(f"actor-{n}" for n in range(actors))]


def run_node(run: RunDir, settings: Settings, name: str, key: bytes, spread: bool) -> NoReturn:
    """Runs the node `name`, and exits with one of the statuses in `processes.py`.

    If the run is `spread`, its nodes may be on other hosts, and talk through tunnels.
    """
    status = CRASHED
    try:
        log = os.open(run.output(name), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        os.dup2(log, 1)
        os.dup2(log, 2)
        print(time.strftime("%F %T"), name, f"starts as {os.getpid()} on {socket.gethostname()}")
        sys.stdout.flush()
        route = (
            _Tunnelled(run, key, name) if spread else _Direct(run)
        )  # it forks, so before threads
        threading.Thread(target=_beat, args=[run, name], daemon=True).start()
        status = _run(run, settings, name, key, route)
    except BaseException as error:
        if is_disk_full(error):
            status = DISK_FULL
        traceback.print_exc()
        unmade = any(isinstance(x, CannotMake) for x in (error, error.__cause__))
        run.live.error(name).write(f"{type(error).__name__}: {error}{ONE_OF_SEVERAL * unmade}")
        sys.stdout.flush()
    finally:
        os._exit(status)  # a normal exit would wait for Reverb's threads


def _run(run: RunDir, settings: Settings, name: str, key: bytes, route: "_Direct") -> int:
    tune(settings.cluster.cpus)
    load_launchpad(for_node=True)
    import launchpad as lp
    from absl import flags
    from launchpad.launch.worker_manager import WorkerManager

    from ...program import build
    from .replay import ReplayLost

    if name != "learner":
        _leave_the_gpu_alone()
    # Without this flag, an alarm kills the process ten seconds after any request to stop.
    flags.FLAGS([name, "--lp_termination_notice_secs=-1"])
    if name != "replay":
        warm_up_blas()
        _build_domain(run, settings)
    stop = WorkerManager(register_in_thread=True).stop_event()
    group, _, index = name.partition("-")
    nodes: Any = build(run, settings, key).groups
    node = nodes[group][int(index or 0)]
    node.launch_context.initialize(lp.LaunchType.LOCAL_MULTI_PROCESSING, None, lambda: None)
    patience = settings.supervision.heartbeat_seconds
    try:
        if name == "replay":
            node.announce = route.announce
        else:
            address = route.find(patience, stop)
            nodes["replay"][0].reverb_address.bind(_Address(address))
            threading.Thread(target=_watch_replay, args=[address, patience], daemon=True).start()
        node.function()
    except (ReplayLost, TimeoutError):
        traceback.print_exc()
        return REPLAY_LOST
    except (SimulatorLost, SystemExit):
        traceback.print_exc()
        return SIMULATOR_DIED
    if name == "replay":
        # Slurm signals all nodes at once. A learner in mid-call would wait for ever on a server
        # that has gone, and never checkpoint.
        time.sleep(CHECKPOINT_GRACE)
    return TERMINATED if stop.is_set() else 0


def _leave_the_gpu_alone() -> None:
    os.environ.update(CUDA_VISIBLE_DEVICES="", JAX_PLATFORMS="cpu")
    if jax := sys.modules.get("jax"):  # it has read the variable already
        jax.config.update("jax_platforms", "cpu")


def _build_domain(run: RunDir, settings: Settings) -> None:
    """Builds and checks the domain under watch, since making an environment may hang."""
    pulse = Pulse()
    if settings.acting.in_episodes:
        pulse.watch(settings.supervision.heartbeat_seconds, exit_on_hang)
    pulse.beat(0)
    check_domain(run, settings.source)
    pulse.rest(0)


class _Address:
    """A Launchpad address builder for an address that is already known."""

    def __init__(self, address: str) -> None:
        self.build = lambda: address


class _Direct:
    """How the nodes reach the replay server on one machine."""

    def __init__(self, run: RunDir) -> None:
        self._run = run

    def announce(self, port: int) -> None:
        self._run.live.publish_address(f"127.0.0.1:{port}")

    def find(self, patience: float, stop: threading.Event) -> str:
        """Returns the server's address once it listens there.

        Calling sooner would be slow, as gRPC backs off for a second after a refusal.
        """
        while (address := self._run.live.address()) is None:
            if stop.wait(0.01):
                os._exit(TERMINATED)
        waited = Silence()
        host, _, port = address.rpartition(":")
        while True:
            try:
                socket.create_connection((host, int(port)), timeout=1).close()
                return address
            except OSError as error:
                if stop.wait(0.01) or waited.seconds() > patience:
                    raise TimeoutError(f"No replay server answers at {address}.") from error


class _Tunnelled(_Direct):
    """How the nodes reach the replay server from any host: through a tunnel to its gate."""

    def __init__(self, run: RunDir, key: bytes, name: str) -> None:
        from .tunnel import open_tunnel

        super().__init__(run)
        self._key = key
        self._entrance = (
            "" if name == "replay" else open_tunnel(key, lambda: run.live.address() or "")
        )

    def announce(self, port: int) -> None:
        from .tunnel import open_gate

        self._run.live.publish_address(f"{socket.gethostname()}:{open_gate(self._key, port)}")

    def find(self, patience: float, stop: threading.Event) -> str:
        super().find(patience, stop)
        return self._entrance


def _beat(run: RunDir, name: str) -> None:
    while True:
        run.live.beat(name)
        time.sleep(BEAT_SECONDS)


def _watch_replay(address: str, patience: float) -> None:
    """Asks the server every second, and ends this node if it does not answer.

    A cut network would otherwise leave Reverb's calls blocked in silence.
    """
    import reverb

    client = reverb.Client(address)
    try:
        while True:
            try:
                client.server_info(timeout=round(patience))
            except reverb.DeadlineExceededError:
                # Maybe all were suspended. And a frozen server is for the supervisor to notice.
                client.server_info(timeout=5)
            time.sleep(1)
    except (reverb.DeadlineExceededError, RuntimeError):
        print("The replay server does not answer.", flush=True)
        os._exit(REPLAY_LOST)
