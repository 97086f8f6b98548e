"""All settings of a run in one place, and how presets, TOML files and flags become a `Config`."""

import argparse
import dataclasses
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import tomli_w

from ...agents.settings import Given
from ...envs.arguments import to_stored
from ...envs.inputs import UsageError, unknown
from ...envs.registry import PAPER_ENV
from ...store.settings import counts, is_unset, switch, texts
from .parts import Cluster, Launching, Replaying, Source, Supervision, parse_env_args


@dataclass(frozen=True)
class Config(Source, Given, Launching, Replaying, Supervision, Cluster):
    """The settings of a run, by keyword. `None` stands for a default that depends on the domain."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if is_unset(value := getattr(self, field.name)) and type(value) is type(field.default):
                continue
            try:
                object.__setattr__(self, field.name, field.metadata["parse"](value))
            except UsageError:
                raise
            except ValueError as expected:
                shown = json.dumps(value, default=str, ensure_ascii=False)
                raise UsageError(f"{field.name} must be {expected}, not {shown}.") from None

    def to_toml(self) -> str:
        """Every setting but `out`, so that `--config` on the file repeats the run elsewhere."""
        values = {name: getattr(self, name) for name in FIELDS if name != "out"}
        values["env_args"] = self.env_args and to_stored(self.env_args)
        return tomli_w.dumps({name: value for name, value in values.items() if value is not None})


PARTS: tuple[Any, ...] = tuple(x for x in Config.__mro__ if x.__bases__ == (object,))
FIELDS: dict[str, Any] = {field.name: field for part in PARTS for field in dataclasses.fields(part)}
CLUSTER_FIELDS = tuple(field.name for field in dataclasses.fields(Cluster))
COMMON = ("env", "env_args", "steps", "seed", "out", "runtime", "actors", "eval_every")
COMMON += ("model", "affordances", "planner", "start_from")

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "env": PAPER_ENV,
        "model": "linear",
        "learning_rate": 1e-4,
        "batch_size": 100,
        "replay": "queue",
        "actors": 1,
        "steps": 50_000_000,
    },
    "fast": {"model": "tabular", "affordances": "learned", "actors": 1},
}


def setting_name(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def make_config(*layers: Mapping[str, Any]) -> Config:
    """A `Config` from settings as in a TOML file.

    Args:
        layers: Mappings of settings. Later ones win, and all win over a `preset` among them.
    """
    given = {}
    for layer in layers:
        names = [setting_name(key) for key in layer]
        for name in {name for name in names if names.count(name) > 1}:
            raise UsageError(f"The setting {name!r} is given twice, in two spellings. Keep one.")
        new = dict(zip(names, layer.values(), strict=True))
        if given.get("env_args") and new.get("env_args"):
            new["env_args"] = parse_env_args(given["env_args"]) | parse_env_args(new["env_args"])
        given |= new
    preset = given.pop("preset", None)
    if preset is not None and (preset := str(preset).strip().lower()) not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    for key in given:
        if key not in FIELDS:
            raise unknown("setting", key, [*FIELDS, "preset"])
    return Config(**(PRESETS[preset] if preset else {}) | given)


def add_flags(parser: Any, names: Iterable[str]) -> None:
    """Adds a flag for each named setting to a parser or argument group."""
    for name in names:
        field: Any = FIELDS[name]
        parse, text = field.metadata["parse"], field.metadata["help"]
        if not is_unset(field.default) and field.default != ():
            shown = " ".join(map(str, field.default)) if parse is counts else field.default
            text += f" (default: {shown:.3g})" if type(shown) is float else f" (default: {shown})"
        options = {"default": argparse.SUPPRESS, "help": text}
        if parse is switch:
            options["action"] = argparse.BooleanOptionalAction
        else:
            options["metavar"] = field.metadata["metavar"]
        if parse in (texts, counts, parse_env_args):
            options |= {"nargs": "+", "action": "extend"}
        parser.add_argument(f"--{name.replace('_', '-')}", **options)


def add_all_flags(parser: argparse.ArgumentParser) -> None:
    """Those that most runs need come first, and then a group for each part."""
    add_flags(parser.add_argument_group("Common settings"), COMMON)
    for part in PARTS:
        if names := [x.name for x in dataclasses.fields(part) if x.name not in COMMON]:
            add_flags(parser.add_argument_group(part.__doc__.partition("\n")[0]), names)


def given_flags(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that were typed."""
    return {name: x for name, x in vars(args).items() if name in FIELDS and x is not None}
