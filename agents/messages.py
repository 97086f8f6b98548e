"""What the agents hand each other. Each becomes named arrays only to be sent or stored.

| From | To | Message |
|---|---|---|
| Actor | Learner | A `Block` of tries of options, and the `SingleSteps` of learned ones |
| Learner | Actors | `Guidance` |
| Learner | Evaluator | A `Snapshot` of its `Knowledge` |
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ..envs import Affordances
from ..envs.simulators.trajectory import Trajectory
from ..envs.transitions import check_columns
from ..models.discovery.abstraction import FIXED, Abstraction
from ..models.options.weights import OptionWeights
from ..models.planning.q_function import EpisodePlan
from ..store.arrays import Arrays, flatten, nest, unnest
from .plans import pack, plan_of, unpack

ACHIEVED = "achieved"  # the column of `SingleSteps` that is not the trajectory's


class Block(Protocol):
    """Tries of options, with a row for each."""

    @property
    def size(self) -> int: ...

    @property
    def steps(self) -> np.ndarray:
        """The environment steps that each row cost."""
        ...

    def rows(self, index: slice | np.ndarray) -> "Block": ...

    def _asdict(self) -> Arrays: ...


@dataclass(frozen=True)
class Stamped:
    """A block of a run that discovers, whose actor may have had an earlier abstraction.

    Attributes:
        columns: Those of `Experience`. They mean something only under the actor's abstraction.
        explored: [N]: the tries in which the option explored, which the model is not to count.
        stamp: That of the actor's abstraction.
    """

    columns: Arrays
    explored: np.ndarray
    stamp: int

    @classmethod
    def checked(cls, arrays: Arrays) -> "Stamped":
        """Checks what is read of a block under any abstraction. Raises `MalformedBlock`."""
        expected: dict[str, tuple] = {
            "duration": (np.int32, 0, 2**31),
            "stamp": (np.int64, 0, 2**32),
            "explored": (np.bool_, 0, 1),
        }
        check_columns({name: x for name, x in arrays.items() if name in expected}, expected)
        columns = dict(arrays)
        return cls(columns, columns.pop("explored"), int(columns.pop("stamp")[0]))

    @property
    def size(self) -> int:
        return len(self.steps)

    @property
    def steps(self) -> np.ndarray:
        return self.columns["duration"]

    def rows(self, index: slice | np.ndarray) -> "Stamped":
        columns = {name: x[index] for name, x in self.columns.items()}
        return Stamped(columns, self.explored[index], self.stamp)

    def _asdict(self) -> Arrays:
        stamp = np.full(self.size, self.stamp, np.int64)
        return self.columns | {"explored": self.explored, "stamp": stamp}


@dataclass(frozen=True)
class SingleSteps:
    """The steps of a block, one by one, from which options are learned.

    Attributes:
        trajectory: What was seen and done at each step.
        achieved: [episodes, achievements], for the log, if the features do not show them.
    """

    trajectory: Trajectory
    achieved: np.ndarray | None = None

    def _asdict(self) -> Arrays:
        return self.trajectory.arrays() | flatten({ACHIEVED: self.achieved})


class Guidance(NamedTuple):
    """What actors go by.

    Attributes:
        plan: For actors that play episodes.
        version: Tells one plan from the next, where the learner counts them.
        abstraction: The features and intents that the plan is about.
        options: The weights of the learned options, if there are any.
        affordances: For actors that start anywhere in a table, and need no plan.
    """

    plan: EpisodePlan | None = None
    version: int = 0
    abstraction: Abstraction = FIXED
    options: OptionWeights | None = None
    affordances: Affordances | None = None

    def arrays(self) -> Arrays:
        plan = nest("plan", self.plan.arrays()) if self.plan else {}
        return plan | flatten({"version": self.version}) | _shared_arrays(self)

    @classmethod
    def of(cls, arrays: Arrays) -> "Guidance":
        plan = unnest("plan", arrays)
        return cls(plan_of(plan) if plan else None, int(arrays["version"]), *_shared_parts(arrays))


class Knowledge(NamedTuple):
    """What the evaluator plans with.

    Attributes:
        model: The state of the model, in the form in which that model saves it.
        abstraction: The features and intents that the model is about.
        options: The weights of the learned options, if there are any.
        affordances: The learner's set, in a table.
        notes: What the learner has to tell the user.
    """

    model: Arrays
    abstraction: Abstraction = FIXED
    options: OptionWeights | None = None
    affordances: Affordances | None = None
    notes: tuple[str, ...] = ()


class Snapshot(NamedTuple):
    """What the learner knew after `env_steps` environment steps."""

    env_steps: int
    knowledge: Knowledge

    def arrays(self) -> Arrays:
        knowledge = self.knowledge
        own = {"env_steps": self.env_steps, "learner_notes": knowledge.notes or None}
        return knowledge.model | _shared_arrays(knowledge) | flatten(own)

    @classmethod
    def of(cls, arrays: Arrays) -> "Snapshot":
        others = {"env_steps", "learner_notes", *Knowledge._fields[1:]}
        model = {name: x for name, x in arrays.items() if name.partition("/")[0] not in others}
        notes = tuple(map(str, arrays.get("learner_notes", ())))
        knowledge = Knowledge(model, *_shared_parts(arrays), notes)
        return cls(int(arrays["env_steps"]), knowledge)


def _shared_arrays(message: Guidance | Knowledge) -> Arrays:
    """Of the three parts that both messages have."""
    options = nest("options", message.options.arrays()) if message.options else {}
    affordances = nest("affordances", pack(message.affordances)) if message.affordances else {}
    return message.abstraction.arrays() | options | affordances


def _shared_parts(arrays: Arrays) -> tuple[Abstraction, OptionWeights | None, Affordances | None]:
    options, affordances = unnest("options", arrays), unnest("affordances", arrays)
    return (
        Abstraction.of(arrays),
        OptionWeights.of(options) if options else None,
        unpack(affordances) if affordances else None,
    )
