"""The Reverb server's four tables, and the client side of each.

No call blocks for good while the server lives. `node.py` sees to a server that has gone. Every
item is sealed with the run's key, and a reader drops and counts any that is not.

`Sender` and `Receiver` get a block and its single steps to the learner, both or neither. These
travel in two tables, as a block may be sampled many times and its steps are needed once. The steps
go first, and both carry the same ticket. So when the learner has a block, its steps are there to be
taken, and no stop, kill or lost server can leave it with steps counted that it never got.
"""

import json
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
import reverb
from reverb import rate_limiters, selectors

from ....envs.transitions import MalformedBlock
from ....store.arrays import Arrays
from ...settings.parts import Replaying
from .sealing import BadItem, Receipts, Seals

BLOCKS, STEPS, GUIDANCE, SNAPSHOTS = "blocks", "steps", "guidance", "snapshots"
UNLIMITED = 2**31 - 1  # items
LONGEST_PAUSE = 0.05  # seconds between two questions to the server

TICKET = "ticket"


class Stopped(BaseException):
    """The program was told to stop. Like Ctrl-C, it passes users' `except Exception`."""


class ReplayLost(Exception):
    """The server is gone or out of reach."""


class Item(NamedTuple):
    arrays: Arrays
    key: int  # Reverb's, by which it can be deleted
    number: int  # its sender's
    fresh: bool  # this reader has not had it before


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
    """Sends and receives named arrays.

    `pause(seconds)` sleeps, and is true once told to stop. `on_drop(count, reason)` hears of items
    that no node of this run has sent.
    """

    def __init__(
        self,
        client: reverb.Client,
        key: bytes,
        pause: Callable[[float], bool],
        on_drop: Callable[[int, str], None],
    ) -> None:
        self._client, self._pause, self._on_drop = client, pause, on_drop
        self._seals = Seals(key)
        self._receipts: dict[tuple[str, bytes], Receipts] = defaultdict(Receipts)
        self._guidance: Arrays | None = None  # the last that this process has published
        self._guidance_inserts = 0  # that it has published, or knows of
        self._calling = self._broken_off = False
        self._writer: Any = None  # kept, as opening one costs more than an item

    def break_off(self) -> None:
        """Raises `Stopped` for a signal's handler, at once or when the present call has returned.

        Reverb runs handlers while it words an error, and segfaults there if one raises.
        """
        self._broken_off = True
        if not self._calling:
            raise Stopped

    def put(self, table: str, arrays: Arrays, least_number: int = 0) -> None:
        """Inserts an item, and returns once the table's rate limiter has let it in."""
        if self._pause(0):  # the server may have been killed by the same signal
            raise Stopped
        sealed = self._seals.seal(table, _packed(arrays), least_number)
        with self._connection():
            writer: Any = self._writer or self._client.trajectory_writer(1)
            self._writer = writer
            writer.append([np.array(sealed, object)])
            writer.create_item(table, 1.0, [column[-1] for column in writer.history])
            while True:
                try:
                    return writer.end_episode(timeout_ms=100)  # which flushes
                except reverb.DeadlineExceededError:  # the item is still on its way
                    if self._pause(0):
                        writer.close()
                        raise Stopped from None

    def get(self, table: str, poll: float) -> Item:
        """Waits for an item. `Client.sample` has no time-out, so this asks first."""
        while True:
            if item := self._take(self.wait(table, _can_sample, poll)):
                return item

    def drain(self, queue: str) -> Iterator[Arrays]:
        """Takes the items that a queue holds now. Only a queue's sole reader may call this."""
        info = self._infos()[queue]
        for _ in range(info.current_size):
            if item := self._take(info):
                yield item.arrays

    def publish(self, guidance: Arrays) -> None:
        """Replaces the actors' guidance. It is numbered as the table counts its inserts."""
        self._guidance, self._guidance_inserts = guidance, self._guidance_inserts + 1
        self.put(GUIDANCE, guidance, self._guidance_inserts)

    def guidance(self, info: Any) -> Arrays | None:
        """The learner's newest guidance, for an actor. `info` is the table's `TableInfo`.

        The result is None while a bad item is in the table, until the learner replaces it. The
        guidance's number shows a repeated old one, even to an actor that has only just started.
        """
        with suppress(BadItem):
            item = self._open(info, self._sample(GUIDANCE))
            return item.arrays if item.number >= inserts(info) else None

    def delete(self, table: str, key: int) -> None:
        with self._connection():
            self._client.mutate_priorities(table, deletes=[key])

    def wait(self, table: str, ready: Callable[[Any], bool], poll: float = 0.01) -> Any:
        """Waits until the table's `TableInfo` is `ready`, and returns it."""
        return self.wait_for_all(lambda infos: ready(infos[table]), poll)[table]

    def wait_for_all(self, ready: Callable[[Any], bool], poll: float) -> Any:
        """Waits until the tables' `TableInfo`s, by name, are `ready`, and returns them."""
        pauses = _pauses(poll)
        while True:
            infos = self._infos()
            if self._guidance is not None:
                self._defend_guidance(infos[GUIDANCE])
            if ready(infos):
                return infos
            self._pause(next(pauses))

    def _take(self, info: Any) -> Item | None:
        """The next item of a table that is known to have one, or None if that was dropped."""
        sample = self._sample(info.name)
        try:
            return self._open(info, sample)
        except BadItem as reason:
            self.delete(info.name, sample.info.key)
            self._on_drop(1, f"Dropped an item of {info.name!r}: {reason}.")
            return None

    def _sample(self, table: str) -> Any:
        with self._connection():
            samples: Any = self._client.sample(table, 1, emit_timesteps=False)
            [sample] = samples
        return sample

    def _open(self, info: Any, sample: Any) -> Item:
        """Unseals and unpacks a sample. Raises `BadItem` if it is foreign or a copy."""
        if [(column.dtype, column.size) for column in sample.data] != [(object, 1)]:
            raise BadItem("it has the wrong form")
        stamp, content = self._seals.open(info.name, sample.data[0].item())
        window = info.max_size if info.sampler_options.uniform else 1
        key, times_sampled = int(sample.info.key), int(sample.info.times_sampled)
        receipts = self._receipts[info.name, stamp.sender]
        fresh = receipts.admit(stamp.number, key, times_sampled, window)
        return Item(_unpacked(content), key, stamp.number, fresh)

    def _defend_guidance(self, info: Any) -> None:
        """Publishes the guidance again if a bad item has displaced it from its table."""
        strange = inserts(info) - self._guidance_inserts
        if self._guidance is not None and (strange or not info.current_size):
            if strange > 0:
                self._on_drop(strange, f"Dropped an item of {GUIDANCE!r}: it is not the learner's.")
            self._guidance_inserts = inserts(info)
            self.publish(self._guidance)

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
    """The pauses between questions to the server, each a tenth of the wait so far.

    They grow because asking costs both sides CPU time.
    """
    began = time.monotonic()
    while True:
        yield min(max((time.monotonic() - began) / 10, shortest), LONGEST_PAUSE)


def _can_sample(info: Any) -> bool:
    limiter = info.rate_limiter_info
    credit = inserts(info) * limiter.samples_per_insert - samples(info) - 1
    return info.current_size > 0 and credit >= limiter.min_diff


def _packed(arrays: Arrays) -> bytes:
    """Packs arrays into one string of bytes: a line with their layout, and then their content.

    Reverb spends time on each column, and a writer fixes its columns' shapes, while ours vary.
    """
    arrays = {name: np.asarray(x) for name, x in arrays.items()}
    layout = json.dumps([(name, x.dtype.str, x.shape) for name, x in arrays.items()])
    return b"".join([layout.encode(), b"\n", *(x.tobytes() for x in arrays.values())])


def _unpacked(content: bytes) -> Arrays:
    arrays, start = {}, content.index(b"\n") + 1
    for name, dtype, shape in json.loads(content[:start]):
        array = np.frombuffer(content, dtype, math.prod(shape), start)
        arrays[name], start = array.reshape(shape).copy(), start + array.nbytes
    return arrays


class Ticket(NamedTuple):
    """Names one block of one actor's process, and ties the single steps to that block."""

    actor: int
    restarts: int
    block: int

    def covers(self, other: "Ticket") -> bool:
        """Whether the steps with the `other` ticket are due with this block.

        Those of the same process's earlier blocks are due too, as a uniform replay may never hand
        such a block out.
        """
        same_sender = (other.actor, other.restarts) == (self.actor, self.restarts)
        return same_sender and other.block <= self.block


class Delivery(NamedTuple):
    """A block as the learner receives it, with the single steps that are due with it."""

    block: Arrays
    fresh: bool  # it has not been sampled before
    trajectories: list[Arrays]


class Sender:
    """Sends an actor's blocks, each behind its single steps."""

    def __init__(self, replay: Replay, actor: int, restarts: int) -> None:
        self._replay, self._ticket = replay, Ticket(actor, restarts, 0)

    def send(self, block: Arrays, trajectory: Arrays) -> None:
        """Sends a block and its steps. `trajectory` is empty where no options are learned."""
        if trajectory:
            self._ticket = self._ticket._replace(block=self._ticket.block + 1)
            ticket = {TICKET: np.array(self._ticket)}
            self._replay.put(STEPS, trajectory | ticket)
            block = block | ticket
        self._replay.put(BLOCKS, block)


class Receiver:
    """Receives the learner's blocks, each with its single steps."""

    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self._early: dict[Ticket, Arrays] = {}  # steps whose blocks are still to come

    def receive(self) -> Delivery:
        """Waits for a block. Raises `MalformedBlock`."""
        block, _, _, fresh = self._replay.get(BLOCKS, poll=0.002)
        trajectories = self._steps_for(_take_ticket(block)) if TICKET in block else []
        return Delivery(block, fresh, trajectories)

    def _steps_for(self, ticket: Ticket) -> list[Arrays]:
        for trajectory in self._replay.drain(STEPS):
            self._early[_take_ticket(trajectory)] = trajectory
        return [self._early.pop(x) for x in list(self._early) if ticket.covers(x)]


def _take_ticket(item: Arrays) -> Ticket:
    ticket = item.pop(TICKET, np.zeros(0))
    if ticket.shape != (len(Ticket._fields),) or ticket.dtype.kind != "i":
        raise MalformedBlock("Malformed item: no ticket ties its steps to their block.")
    return Ticket(*ticket.tolist())
