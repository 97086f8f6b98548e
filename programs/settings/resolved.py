"""The settings of a run once every default is filled in, sorted by the part that uses them."""

import dataclasses
from dataclasses import dataclass
from typing import Any, TypeVar

from ...agents.actor import Acting
from ...agents.learner import Schedule
from ...models.interface import Training
from ...models.options.settings import OptionLearning
from ...models.sets import LEARNED, RANDOM_LIKE_LEARNED
from ...models.settings import Counting, Factoring, Learning, Planning
from ...store.rundir import RunDir
from .config import Config, make_config
from .parts import Cluster as Cluster
from .parts import Replaying as Replaying
from .parts import Source as Source
from .parts import Supervision as Supervision

Part = TypeVar("Part")


@dataclass(frozen=True)
class Settings:
    source: Source
    acting: Acting
    learning: Learning
    training: Training
    schedule: Schedule
    planning: Planning
    counting: Counting
    factoring: Factoring
    options: OptionLearning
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


_EMPTY: dict[str, Any] = {"env_args": {}, "bins": 0, "episode_cap": None}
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
