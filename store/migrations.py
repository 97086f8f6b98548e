"""Reading what earlier releases stored. Reading changes no file; a resume writes today's format."""

from typing import Any

FORMAT_VERSION = 2

# The settings that each format lacks, with the values that its runs had in effect.
_IMPLIED: dict[int, dict[str, Any]] = {
    1: {"starts": "anywhere", "planner": "value-iteration", "eval_episodes": 30}
    | {"backups": 2000, "depth": 4, "option_discount": 1.0}
    | {"step_replays": 16, "step_capacity": 250_000},
}
READABLE = (*_IMPLIED, FORMAT_VERSION)


def current_settings(settings: dict[str, Any], version: Any) -> dict[str, Any]:
    implied = _IMPLIED.get(version, {})
    return settings | {name: value for name, value in implied.items() if name not in settings}
