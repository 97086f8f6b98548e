"""The settings of a run once every default is filled in, sorted by the part that uses them."""

import dataclasses
from dataclasses import dataclass
from typing import Any, TypeVar

from ...agents.settings import AgentSettings
from ...store.rundir import RunDir
from .config import Config, make_config
from .parts import Cluster, Replaying, Source, Supervision

Part = TypeVar("Part")


@dataclass(frozen=True)
class Settings(AgentSettings):
    source: Source
    replaying: Replaying
    supervision: Supervision
    cluster: Cluster
    seed: int
    actors: int
    runtime: str

    @property
    def config(self) -> Config:
        """These settings as one flat `Config`, as a user could have typed them."""
        values = {}
        for name, value in vars(self).items():
            values |= vars(value) if dataclasses.is_dataclass(value) else {name: value}
        return Config(
            **{name: value for name, value in values.items() if value != _EMPTY.get(name)}
        )


_EMPTY: dict[str, Any] = {"env_args": {}, "bins": 0, "counts": None, "episode_cap": None}
_EMPTY |= {"as_declared": None, "quantities": None}
_EMPTY |= dict.fromkeys(("start_from", "partition", "account", "time", "memory"), "")


def part_of(config: Config, kind: type[Part]) -> Part:
    """Builds `Settings`, or one of its parts, from the fields of `config` with the same names."""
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
