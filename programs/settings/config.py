"""All settings of a run in one place, and how presets and files become a `Config`.

The settings in `DECISIONS` are a user's to make, and have flags. Every other field of a part is an
inner setting, which a user may give as PART.NAME, with no promise that it stays.
"""

import dataclasses
import difflib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import tomli_w

from ...agents.settings import AgentSettings, Given
from ...envs.inputs import UsageError, to_stored, unknown
from ...envs.registry import PAPER_ENV
from ...store.migrations.settings import REPLACED, RETIRED
from ...store.settings import is_unset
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
        for (name, old), new in REPLACED.items():
            if getattr(self, name) == old:
                raise UsageError(
                    f"The {name} {old} is gone: learned rules have replaced the factored networks. "
                    f"Use {spelling(name)} {new}, or leave {spelling(name)} out."
                )

    def to_toml(self) -> str:
        """The text of a run's config.toml.

        It has every setting but `out`, so that `--config` on the file repeats the run elsewhere.
        """
        values = {name: x for name in FIELDS if (x := getattr(self, name)) is not None}
        decided = {x: values[x] for x in FLAGGED if x in values and x not in ("out", "env_args")}
        inner = {name: values[name] for name in INNER if name in values}
        sections = [
            tomli_w.dumps(decided),
            f"# Inner settings, which `tapm run --list-inner` explains\n{tomli_w.dumps(inner)}",
        ]
        if "env_args" in values:  # last, since a table takes in all the lines below it
            sections.append(tomli_w.dumps({"env_args": to_stored(self.env_args)}))
        return "\n".join(sections)


PARTS: tuple[Any, ...] = tuple(x for x in Config.__mro__ if x.__bases__ == (object,))
FIELDS: dict[str, Any] = {field.name: field for part in PARTS for field in dataclasses.fields(part)}
CLUSTER_FIELDS = tuple(field.name for field in dataclasses.fields(Cluster))

# fmt: off
DECISIONS: dict[str, tuple[str, ...]] = {  # under their headings in --help
    "Common settings": (
        "env", "env_args", "steps", "seed", "out", "runtime", "actors", "eval_every",
        "eval_episodes", "model", "affordances", "planner", "start_from",
    ),
    "Reading a simulator": ("counts", "bins", "quantities", "episode_cap"),
    "Models and affordances": (
        "classifier", "threshold", "recovery", "learning_rate", "batch_size", "mlp_width",
    ),
    "Planning": ("plan_affordances", "tolerance", "max_iterations", "search_budget", "backups"),
    "Acting": (
        "starts", "block_size", "exploration", "explorer", "sampling", "intra_option",
        "write_tries",
    ),
    "Learned options": (
        "option_width", "option_depth", "frames", "action_levels", "action_digits",
        "remembered_actions", "step_replays", "step_capacity",
    ),
    "Discovery of features and intents": (
        "discover", "discover_more", "intent_slots", "feature_slots",
    ),
    "Replay": ("replay", "replay_capacity", "samples_per_insert", "replay_tolerance"),
    "Checkpoints and faults": (
        "checkpoint_seconds", "max_restarts", "heartbeat_seconds", "external_nodes",
    ),
    "Slurm, with --runtime slurm": CLUSTER_FIELDS,
}
# fmt: on
FLAGGED = tuple(name for names in DECISIONS.values() for name in names)
INNER_PARTS: dict[str, Any] = {x.name: x.type for x in dataclasses.fields(AgentSettings)}
INNER_PARTS["source"] = Source
INNER = {  # from the name of each inner setting's field to its PART.NAME
    field.name: f"{part}.{field.name}"
    for part, kind in INNER_PARTS.items()
    for field in dataclasses.fields(kind)
    if field.name not in FLAGGED
}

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


def spelling(name: str) -> str:
    """What a user types for a setting: its flag, or else its name after `--set`."""
    return INNER.get(name) or f"--{name.replace('_', '-')}"


def refuse_retired(name: str, typed: str) -> None:
    """Raises `UsageError` if only earlier releases had the setting, which a user has `typed`."""
    if name in RETIRED:
        raise UsageError(f"{typed} is gone: {RETIRED[name]}. Remove it.")


def inner_name(key: str) -> str:
    """The name of the field that `key` stands for, which is an inner setting's PART.NAME."""
    full_name = setting_name(key)
    name = full_name.rpartition(".")[2]
    refuse_retired(name, key)
    if name in FLAGGED:
        raise UsageError(
            f"{name} is no inner setting. Give it as {spelling(name)}, or in a file as {name}."
        )
    if name not in INNER:
        close = difflib.get_close_matches(name, INNER, n=1)
        hint = f"Did you mean {INNER[close[0]]!r}?" if close else "See `tapm run --list-inner`."
        raise UsageError(f"Unknown inner setting {key!r}. {hint}")
    if full_name not in (name, INNER[name]):
        raise UsageError(f"Unknown inner setting {key!r}. Did you mean {INNER[name]!r}?")
    return name


def named_values(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """A file's settings, each with the name of its field. TOML reads PART.NAME as a table PART."""
    for key, value in table.items():
        name = setting_name(key)
        if name in INNER_PARTS and isinstance(value, Mapping):
            yield from ((inner_name(f"{name}.{inside}"), x) for inside, x in value.items())
        elif name.partition(".")[0] in INNER_PARTS and "." in name:
            yield inner_name(name), value
        else:
            yield name, value


def make_config(*layers: Mapping[str, Any]) -> Config:
    """A `Config` from settings as in a TOML file.

    Args:
        layers: Mappings of settings. Later ones win, and all win over a `preset` among them.
    """
    given = {}
    for layer in layers:
        named = list(named_values(layer))
        names = [name for name, _ in named]
        for name in {name for name in names if names.count(name) > 1}:
            raise UsageError(f"The setting {name!r} is given twice, in two spellings. Keep one.")
        new = dict(named)
        if given.get("env_args") and new.get("env_args"):
            new["env_args"] = parse_env_args(given["env_args"]) | parse_env_args(new["env_args"])
        given |= new
    preset = given.pop("preset", None)
    if preset is not None and (preset := str(preset).strip().lower()) not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    for key in given:
        if key not in FIELDS:
            refuse_retired(key.rpartition(".")[2], f"The setting {key}")
            raise unknown("setting", key, [*FIELDS, "preset"])
    return Config(**(PRESETS[preset] if preset else {}) | given)
