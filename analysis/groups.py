"""Sorting runs into groups that differ only in their seed, and naming each group."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..agents.settings import Given
from ..envs.arguments import from_stored
from .runs import Run
from .wording import brief_names

# They say where and how a run is kept going, and do not bear on its results.
INCIDENTAL = (
    *("out", "checkpoint_seconds", "max_restarts", "heartbeat_seconds"),
    *("partition", "account", "time", "hosts", "cpus", "memory", "gpus", "sbatch"),
)
# Their defaults follow other settings, so a name has them only if it would be ambiguous without.
DERIVED = (
    *("steps", "plan_affordances", "classifier", "exploration", "sampling", "intra_option"),
    *("eval_every", "block_size", "replay_capacity", "replay_tolerance", "step_capacity"),
)


@dataclass(frozen=True, eq=False)
class Group:
    name: str  # empty if there is no other group
    runs: list[Run]


def group_runs(runs: Sequence[Run]) -> list[Group]:
    """The groups, in the order in which their first runs were given."""
    members: dict[frozenset, list[Run]] = {}
    for run in runs:
        members.setdefault(frozenset(_of_group(run).items()), []).append(run)
    settings = [_of_group(same[0]) for same in members.values()]
    keys = _telling_keys(settings)
    brief = {key: brief_names(each.get(key, "–") for each in settings) for key in keys}
    return [
        Group(", ".join(f"{key}={brief[key][each.get(key, '–')]}" for key in keys), same)
        for each, same in zip(settings, members.values(), strict=True)
    ]


def differing(settings: Sequence[dict[str, str]]) -> list[str]:
    """The keys whose values are not all the same."""
    keys = dict.fromkeys(key for each in settings for key in each)
    return [key for key in keys if len({each.get(key) for each in settings}) > 1]


def flat_settings(run: Run) -> dict[str, Any]:
    """Each setting, with the arguments of the domain among them as `env_args.NAME`."""
    flat = {key: value for key, value in run.config.items() if key != "env_args"}
    # A run of an earlier format lacks the later settings, and does not differ by that.
    usual = {key: list(x) if isinstance(x, tuple) else x for key, x in vars(Given()).items()}
    flat |= {key: x for key, x in usual.items() if key not in flat and x is not None}
    arguments = from_stored(run.config.get("env_args", {}))
    return flat | {f"env_args.{key}": x for key, x in arguments.items()}


def settings_of(run: Run) -> dict[str, str]:
    """Each of the flat settings as text."""
    texts = {key: _text(value) for key, value in flat_settings(run).items() if value != []}
    return texts | {"seed": str(run.config["seed"])}


def _of_group(run: Run) -> dict[str, str]:
    return {key: x for key, x in settings_of(run).items() if key not in ("seed", *INCIDENTAL)}


def _text(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_text, value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return re.sub(r"\.0$", "", repr(value))
    return f"{value:,}" if isinstance(value, int) else str(value)


def _telling_keys(settings: Sequence[dict[str, str]]) -> list[str]:
    def told_apart(keys: list[str]) -> int:
        return len({tuple(each.get(key) for key in keys) for each in settings})

    keys = [key for key in differing(settings) if key not in DERIVED]
    for key in DERIVED:
        if told_apart([*keys, key]) > told_apart(keys):
            keys.append(key)
    return keys
