"""The Reverb server's four tables, and the client side of each.

No call blocks for good while the server lives. `node.py` sees to a server that has gone.
"""

import json
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import reverb
from reverb import rate_limiters, selectors

from ....envs.transitions import MalformedBlock
from ....models.interface import Arrays
from ...settings.resolved import Replaying

BLOCKS, STEPS, GUIDANCE, SNAPSHOTS = "blocks", "steps", "guidance", "snapshots"
UNLIMITED = 2**31 - 1  # items
LONGEST_PAUSE = 0.05  # seconds between two questions to the server


class Stopped(BaseException):
    """The program was told to stop. Like Ctrl-C, it passes users' `except Exception`."""


class ReplayLost(Exception):
    """The server is gone or out of reach."""


def make_tables(replaying: Replaying) -> list[reverb.Table]:
    def table(name: str, size: int, sampler: Any, limiter: Any) -> reverb.Table:
        return reverb.Table(name, sampler, selectors.Fifo(), size, limiter)

    if replaying.replay == "queue":
        blocks = reverb.Table.queue(BLOCKS, replaying.replay_capacity)
    else:
        ratio = replaying.samples_per_insert, 1, replaying.replay_tolerance
        limiter = rate_limiters.SampleToInsertRatio(*ratio)
        blocks = table(BLOCKS, replaying.replay_capacity, selectors.Uniform(), limiter)
    return [
        blocks,
        # Each item goes just ahead of a block, so the limit on blocks holds for these too.
        reverb.Table.queue(STEPS, UNLIMITED),
        table(GUIDANCE, 1, selectors.Fifo(), rate_limiters.MinSize(1)),
        # A snapshot stays until the evaluator deletes it, so a killed evaluator loses none.
        table(SNAPSHOTS, UNLIMITED, selectors.Fifo(), rate_limiters.MinSize(1)),
    ]


class Replay:
    """Sends and receives named arrays. `pause(seconds)` sleeps, and is true once told to stop."""

    def __init__(self, client: reverb.Client, pause: Callable[[float], bool]) -> None:
        self._client, self._pause = client, pause
        self._calling = self._broken_off = False
        self._writer: Any = None  # kept, as opening one costs more than an item

    def break_off(self) -> None:
        """For a signal's handler. Raises `Stopped`, at once or when the present call has returned.

        Reverb runs handlers while it words an error, and segfaults there if one raises.
        """
        self._broken_off = True
        if not self._calling:
            raise Stopped

    def put(self, table: str, arrays: Arrays) -> None:
        """Returns once the table's rate limiter has let the item in."""
        if self._pause(0):  # the server may have been killed by the same signal
            raise Stopped
        with self._connection():
            writer: Any = self._writer or self._client.trajectory_writer(1)
            self._writer = writer
            writer.append(_packed(arrays))
            writer.create_item(table, 1.0, [column[-1] for column in writer.history])
            while True:
                try:
                    return writer.end_episode(timeout_ms=100)  # which flushes
                except reverb.DeadlineExceededError:  # the item is still on its way
                    if self._pause(0):
                        writer.close()
                        raise Stopped from None

    def get(self, table: str, poll: float) -> tuple[Arrays, Any]:
        """An item and its `SampleInfo`. `Client.sample` has no time-out, so this asks first."""
        self.wait(table, _can_sample, poll)
        return self.sample(table)

    def drain(self, queue: str) -> Iterator[Arrays]:
        """The items that a queue holds now. For its only reader."""
        for _ in range(self._infos()[queue].current_size):
            yield self.sample(queue)[0]

    def delete(self, table: str, key: int) -> None:
        with self._connection():
            self._client.mutate_priorities(table, deletes=[key])

    def wait(self, table: str, ready: Callable[[Any], bool], poll: float = 0.01) -> Any:
        """The table's `TableInfo`, once it is `ready`."""
        return self.wait_for_all(lambda infos: ready(infos[table]), poll)[table]

    def wait_for_all(self, ready: Callable[[Any], bool], poll: float) -> Any:
        """The `TableInfo` of each table by its name, once together they are `ready`."""
        pauses = _pauses(poll)
        while not ready(infos := self._infos()):
            self._pause(next(pauses))
        return infos

    def sample(self, table: str) -> tuple[Arrays, Any]:
        """As `get`, from a table that is known to have an item."""
        with self._connection():
            items: Any = self._client.sample(table, 1, emit_timesteps=False)
            [item] = items
        return _unpacked(table, item.data), item.info

    def _infos(self) -> Any:
        while not self._pause(0):
            with self._connection(), suppress(reverb.DeadlineExceededError):
                return self._client.server_info(timeout=1)
        raise Stopped

    @contextmanager
    def _connection(self) -> Iterator[None]:
        self._calling = True
        try:
            yield
        except RuntimeError as error:  # how Reverb reports gRPC's failures
            raise ReplayLost(str(error)) from error
        finally:
            self._calling = False
        if self._broken_off:
            raise Stopped


def inserts(info: Any) -> int:
    return info.rate_limiter_info.insert_stats.completed


def samples(info: Any) -> int:
    return info.rate_limiter_info.sample_stats.completed


def _pauses(shortest: float) -> Iterator[float]:
    """Asking costs both sides CPU time, so a pause is a tenth of the wait so far."""
    began = time.monotonic()
    while True:
        yield min(max((time.monotonic() - began) / 10, shortest), LONGEST_PAUSE)


def _can_sample(info: Any) -> bool:
    limiter = info.rate_limiter_info
    credit = inserts(info) * limiter.samples_per_insert - samples(info) - 1
    return info.current_size > 0 and credit >= limiter.min_diff


def _packed(arrays: Arrays) -> list[np.ndarray]:
    """Two strings: the arrays' layout, and their bytes.

    Reverb spends time on each column, and a writer fixes its columns' shapes, while ours vary.
    """
    arrays = {name: np.asarray(x) for name, x in arrays.items()}
    layout = json.dumps([(name, x.dtype.str, x.shape) for name, x in arrays.items()])
    content = b"".join(x.tobytes() for x in arrays.values())
    return [np.array(x, object) for x in (layout.encode(), content)]


def _unpacked(table: str, columns: list[np.ndarray]) -> Arrays:
    arrays, start = {}, 0
    try:
        layout, content = (x.item() for x in columns)
        for name, dtype, shape in json.loads(layout):
            array = np.frombuffer(content, dtype, math.prod(shape), start)
            arrays[name], start = array.reshape(shape).copy(), start + array.nbytes
    except (TypeError, ValueError) as error:
        raise MalformedBlock(f"Malformed item in {table!r}: it holds no named arrays.") from error
    return arrays
