"""The settings of a run once every default is filled in, sorted by the part that uses them."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from ...agents.actor import Acting
from ...agents.learner import Schedule
from ...models.interface import Training
from ...models.sets import LEARNED, RANDOM_LIKE_LEARNED
from ...store.rundir import RunDir
from .config import Config, make_config

Part = TypeVar("Part")


@dataclass(frozen=True)
class Source:
    """What the domain is built from."""

    env: str
    env_args: Mapping[str, Any]
    bins: int  # 0 if no Box is cut


@dataclass(frozen=True)
class Learning:
    model: str
    classifier: str
    affordances: str
    threshold: float
    start_from: str  # or empty


@dataclass(frozen=True)
class Planning:
    planner: str
    backups: int
    depth: int
    option_discount: float
    plan_affordances: tuple[str, ...]
    tolerance: float
    max_iterations: int


@dataclass(frozen=True)
class Replaying:
    replay: str
    replay_capacity: int
    samples_per_insert: float
    replay_tolerance: float
    step_replays: int
    step_capacity: int


@dataclass(frozen=True)
class Supervision:
    checkpoint_seconds: float
    max_restarts: int
    heartbeat_seconds: float
    isolate: bool
    external_nodes: bool


@dataclass(frozen=True)
class Cluster:
    """What to ask of Slurm. Empty text leaves the choice to it."""

    partition: str
    account: str
    time: str
    hosts: int
    cpus: int
    memory: str
    gpus: int
    sbatch: tuple[str, ...]


@dataclass(frozen=True)
class Settings:
    source: Source
    acting: Acting
    learning: Learning
    training: Training
    schedule: Schedule
    planning: Planning
    replaying: Replaying
    supervision: Supervision
    cluster: Cluster
    seed: int
    actors: int
    eval_episodes: int
    runtime: str

    @property
    def classifies(self) -> bool:
        """Whether any of its sets needs a classifier."""
        sets = {self.learning.affordances, *self.planning.plan_affordances}
        return bool(sets & {LEARNED, RANDOM_LIKE_LEARNED})

    @property
    def config(self) -> Config:
        """The same, as a user could have typed it."""
        values = {}
        for name, value in vars(self).items():
            values |= vars(value) if dataclasses.is_dataclass(value) else {name: value}
        return Config(
            **{name: value for name, value in values.items() if value != _EMPTY.get(name)}
        )


_EMPTY: dict[str, Any] = {"env_args": {}, "bins": 0}
_EMPTY |= dict.fromkeys(("start_from", "partition", "account", "time", "memory"), "")


def part_of(config: Config, kind: type[Part]) -> Part:
    """`Settings` or one of its parts, whose fields are named as those of `config`."""
    values = {}
    for field in dataclasses.fields(kind):  # pyright: ignore[reportArgumentType]
        if isinstance(field.type, type) and dataclasses.is_dataclass(field.type):
            values[field.name] = part_of(config, field.type)
        else:
            value = getattr(config, field.name)
            values[field.name] = _EMPTY[field.name] if value is None else value
    return kind(**values)


def stored_config(run: RunDir) -> Config:
    return make_config(run.settings())


def stored_settings(run: RunDir) -> Settings:
    return part_of(stored_config(run), Settings)
