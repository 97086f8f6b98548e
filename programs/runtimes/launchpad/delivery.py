"""Getting a block and its single steps from an actor to the learner, both or neither.

They travel in two tables, as a block may be sampled many times and its steps are needed once. The
steps go first, and both carry the same ticket. So when the learner has a block, its steps are there
to be taken, and no stop, kill or lost server can leave it with steps counted that it never got.
"""

from typing import NamedTuple

import numpy as np

from ....envs.transitions import MalformedBlock
from ....store.arrays import Arrays
from .replay import BLOCKS, STEPS, Replay

TICKET = "ticket"


class Ticket(NamedTuple):
    actor: int
    restarts: int
    block: int

    def covers(self, other: "Ticket") -> bool:
        """Also the same process's earlier blocks, which a uniform replay may never hand out."""
        same_sender = (other.actor, other.restarts) == (self.actor, self.restarts)
        return same_sender and other.block <= self.block


class Delivery(NamedTuple):
    block: Arrays
    fresh: bool  # it has not been sampled before
    trajectories: list[Arrays]


class Sender:
    """An actor's end."""

    def __init__(self, replay: Replay, actor: int, restarts: int) -> None:
        self._replay, self._ticket = replay, Ticket(actor, restarts, 0)

    def send(self, block: Arrays, trajectory: Arrays) -> None:
        """`trajectory` is empty where no options are learned."""
        if trajectory:
            self._ticket = self._ticket._replace(block=self._ticket.block + 1)
            ticket = {TICKET: np.array(self._ticket)}
            self._replay.put(STEPS, trajectory | ticket)
            block = block | ticket
        self._replay.put(BLOCKS, block)


class Receiver:
    """The learner's end."""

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
