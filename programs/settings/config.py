"""Every setting of a run, and how presets, TOML files and flags become a `Config`."""

import argparse
import dataclasses
import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from ...envs.arguments import from_stored, read_word, to_stored
from ...envs.inputs import UsageError, read_count, unknown
from ...envs.references import name_of
from ...envs.registry import DEFAULT_ENV, PAPER_ENV, AnyDomain

Parser = Callable[[Any], Any]  # raises ValueError with what it expected


def _count(low: int, high: int = 10**15) -> Parser:
    def parse(value: Any) -> int:
        if (number := read_count(str(value))) is not None and low <= number <= high:
            return number
        most = f"to {high:,}" if high < 10**15 else "up, such as 5000, 5k or 5e3"
        raise ValueError(f"a whole number from {low} {most}")

    return parse


def _number(expected: str, holds: Callable[[float], bool]) -> Parser:
    def parse(value: Any) -> float:
        try:
            number = float(str(value))
        except ValueError:
            number = math.nan
        if not (math.isfinite(number) and holds(number)):
            raise ValueError(expected)
        return number

    return parse


def _text(value: Any) -> str:
    if not isinstance(value, str | Path | int) or not str(value).strip() or value is True:
        raise ValueError("text in quotes")
    return str(value).strip()


def _code(value: Any) -> str:
    """A name, or a domain, function or class itself."""
    return name_of(value) if callable(value) or isinstance(value, AnyDomain) else _text(value)


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(map(_text, value if isinstance(value, list | tuple) else [value]))


def _one_of(*choices: str) -> Parser:
    def parse(value: Any) -> str:
        if (choice := str(value).strip().lower()) not in choices:
            raise ValueError(f"{', '.join(choices[:-1])} or {choices[-1]}")
        return choice

    return parse


def _switch(value: Any) -> bool:
    return _one_of("true", "false")(value) == "true"


def parse_env_args(value: Any) -> dict[str, Any]:
    """A table, or `KEY=VALUE` words."""
    return from_stored(value) if isinstance(value, Mapping) else dict(map(read_word, _texts(value)))


_FRACTION = _number("a number in [0, 1], such as 0.5", lambda x: 0 <= x <= 1)
_DISCOUNT = _number("a number in (0, 1], such as 0.9", lambda x: 0 < x <= 1)
_POSITIVE = _number("a number above 0, such as 0.01", lambda x: x > 0)


class Usual(float):
    """A default that some domains replace, as they do `None`."""


class UsualCount(int):
    """The same, for a whole number."""


def is_unset(value: Any) -> bool:
    return value is None or isinstance(value, Usual | UsualCount)


def _setting(default: Any, parse: Parser, metavar: str, text: str) -> Any:
    metadata = {"parse": parse, "metavar": metavar, "help": text}
    return dataclasses.field(default=default, metadata=metadata)


# fmt: off
@dataclass(frozen=True, kw_only=True)
class Config:
    """The settings of a run. `None` stands for a default that depends on the domain or model."""

    env: str = _setting(DEFAULT_ENV, _code, "NAME",
        "taxi, taxi-paper, taxi-rainy, taxi-N, four-rooms, crafter, minigrid:ID, MAP.txt, "
        "gym:ID or FILE.py:FUNCTION")
    env_args: Mapping[str, Any] | None = _setting(None, parse_env_args, "KEY=VALUE",
        "arguments of the domain, such as rainy_probability=0.7")
    bins: int | None = _setting(None, _count(2, 1000), "N",
        "cells for each number of a Box observation of gym:ID (default: about 2,500 in all)")
    starts: str | None = _setting(None, _one_of("anywhere", "episodes"), "WHERE",
        "anywhere (a table's default), or only where episodes lead")
    model: str | None = _setting(None, _code, "NAME",
        "linear, mlp, tabular, factored or FILE.py:CLASS (default: the domain's choice)")
    classifier: str | None = _setting(None, _code, "NAME",
        "linear, mlp, tabular, factored or FILE.py:CLASS (default: like the model)")
    affordances: str = _setting("learned", _text, "SET",
        "the set to collect and learn with: learned, everything, one of the domain's, random, "
        "random:N, random:SET, zeta:X or FILE.npz")
    plan_affordances: tuple[str, ...] | None = _setting(None, _texts, "SET",
        "the sets to plan with (default: the same)")
    planner: str | None = _setting(None, _code, "NAME",
        "value-iteration, fitted, q-learning or FILE.py:CLASS (default: fitted if factored)")
    backups: int = _setting(2000, _count(0, 1_000_000), "N",
        "Bellman backups in each sweep over a network's values; with 0, options are random")
    depth: int = _setting(4, _count(1, 100), "N", "options that `fitted` imagines in a row")
    option_discount: float = _setting(Usual(1.0), _DISCOUNT, "X",
        "a further discount for each option, in a network's values (default: 1, or the domain's)")
    threshold: float = _setting(Usual(0.5), _FRACTION, "K",
        "a learned pair is affordable above this (default: 0.5; on a simulator 0.1)")
    learning_rate: float = _setting(3e-3, _POSITIVE, "X", "Adam's step size")
    batch_size: int = _setting(100, _count(1, 100_000), "N", "transitions in an Adam update")
    exploration: float | None = _setting(None, _FRACTION, "X",
        "the share of options tried outside a learned set (default: 0.2; 0 if linear; in "
        "episodes 0.1, or 0.3 if factored)")
    sampling: str | None = _setting(None, _one_of("uniform", "least-tried"), "HOW",
        "uniform or least-tried (default: least-tried if tabular)")
    intra_option: bool | None = _setting(None, _switch, "",
        "learn from every state that an option passes through (default: if tabular)")
    start_from: str | None = _setting(None, _text, "DIR",
        "begin with that run's model, affordances and learned options")
    steps: int | None = _setting(None, _count(1), "N",
        "the budget of environment steps (default: follows domain and model)")
    eval_every: int | None = _setting(None, _count(1), "N",
        "environment steps between snapshots (default: a fiftieth of the budget)")
    eval_episodes: int = _setting(UsualCount(30), _count(1, 1_000_000), "N",
        "episodes that judge each snapshot of a simulator (default: 30, or the domain's)")
    seed: int = _setting(0, _count(0, 2**32 - 1), "N", "drives weights, actors and random sets")
    tolerance: float = _setting(1e-4, _POSITIVE, "X", "planning stops below this change")
    max_iterations: int = _setting(10_000, _count(1), "N", "or after this many sweeps")

    actors: int = _setting(2, _count(1, 256), "N", "the number of actors")
    block_size: int | None = _setting(None, _count(1, 1_000_000), "N",
        "options, or in episodes steps, in each of an actor's blocks (default: follows the budget)")
    replay: str = _setting("queue", _one_of("queue", "uniform"), "KIND",
        "queue (each transition used once) or uniform")
    replay_capacity: int | None = _setting(None, _count(1, 100_000), "N",
        "blocks that the replay holds (default: 2 in a queue, 64 if uniform)")
    samples_per_insert: float = _setting(4.0, _number("a number", math.isfinite), "X",
        "how often a uniform replay hands out a block, on average")
    replay_tolerance: float | None = _setting(None, _number("a number", math.isfinite), "X",
        "by how many samples it may stray from that (default: twice the least that works)")
    step_replays: int = _setting(16, _count(1, 1000), "N",
        "how often learned options train on a single step, on average")
    step_capacity: int = _setting(UsualCount(250_000), _count(1, 10**8), "N",
        "the most single steps kept for that (default: 250k, or what fits 64 MB)")

    runtime: str | None = _setting(None, _one_of("launchpad", "slurm", "inline"), "NAME",
        "launchpad, slurm or inline (default: launchpad where it is installed)")
    out: str | None = _setting(None, _text, "DIR", "the run's directory (default: under runs/)")
    checkpoint_seconds: float = _setting(30.0, _POSITIVE, "X", "time between checkpoints")
    max_restarts: int = _setting(3, _count(0, 1000), "N", "how often each node may be restarted")
    heartbeat_seconds: float = _setting(30.0, _number("2 or more", lambda x: x >= 2), "X",
        "a node that is silent or cut off for this long is restarted")
    isolate: bool = _setting(True, _switch, "", "give a local run a network of its own")
    external_nodes: bool = _setting(False, _switch, "",
        "start no nodes; wait for `tapm node` commands, as in containers")

    partition: str | None = _setting(None, _text, "NAME", "Slurm partition")
    account: str | None = _setting(None, _text, "NAME", "Slurm account")
    time: str | None = _setting(None, _text, "LIMIT", "Slurm time limit, such as 1:00:00")
    hosts: int = _setting(1, _count(1, 259), "N", "hosts to spread the nodes over")
    cpus: int = _setting(1, _count(1, 1024), "N", "CPUs for each node")
    memory: str | None = _setting(None, _text, "SIZE", "memory for each host, such as 8G")
    gpus: int = _setting(0, _count(0, 64), "N", "GPUs for the learner")
    sbatch: tuple[str, ...] = _setting((), _texts, "OPTION",
        "more sbatch options, as in --sbatch=--qos=high")
    # fmt: on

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
        values = dataclasses.asdict(dataclasses.replace(self, out=None))
        values["env_args"] = self.env_args and to_stored(self.env_args)
        return tomli_w.dumps({name: value for name, value in values.items() if value is not None})


FIELDS = {field.name: field for field in dataclasses.fields(Config)}
CLUSTER_FIELDS = ("partition", "account", "time", "hosts", "cpus", "memory", "gpus", "sbatch")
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
    """A `Config` from settings as in a TOML file. Later layers win, and all win over `preset`."""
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
        field = FIELDS[name]
        parse, text = field.metadata["parse"], field.metadata["help"]
        if not is_unset(field.default) and field.default != ():
            text += f" (default: {field.default})"
        options = {"default": argparse.SUPPRESS, "help": text}
        if parse is _switch:
            options["action"] = argparse.BooleanOptionalAction
        else:
            options["metavar"] = field.metadata["metavar"]
        if parse in (_texts, parse_env_args):
            options |= {"nargs": "+", "action": "extend"}
        parser.add_argument(f"--{name.replace('_', '-')}", **options)


def given_flags(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that were typed."""
    return {name: x for name, x in vars(args).items() if name in FIELDS and x is not None}
