"""The number of today's format, and the settings of earlier ones."""

from typing import Any

FORMAT_VERSION = 4

# The settings that came after each format, with the values that its runs had in effect.
_IMPLIED: dict[int, dict[str, Any]] = {
    1: {"starts": "anywhere", "planner": "value-iteration", "eval_episodes": 30}
    | {"backups": 2000, "depth": 4, "option_discount": 1.0}
    | {"step_replays": 16, "step_capacity": 250_000},
    2: {"episode_cap": 0}  # which stands for the cap that release 1.0 gave the domain
    | {"explorer": "bonus", "action_gap": 0.0}
    | {"option_width": 128, "option_depth": 2, "frames": 1, "action_levels": 5}
    | {"intent_discount": 0.9, "return_steps": 3, "completion_share": 0.375}
    | {"random_actions": 0.05, "exploration_steps": 5000, "exploration_completions": 20}
    | {"intent_steps": 1, "hindsight_goals": 0, "remembered_actions": 0, "shared_tries": 0.0},
    3: {"jump_ratio": 0.0, "discover_more": False}  # in its first runs, whose settings lack them
    | {"action_digits": 1, "as_declared": True, "quantities": False},
    4: {},
}
READABLE = tuple(_IMPLIED)
# Settings that earlier runs have stored, and that no longer exist.
_RETIRED = {"isolate", "saved_megabytes", "sparse_rewards"}
_RETIRED |= {"linear_range", "grid_cells", "window_cells", "cell_channels", "window_channels"}
_RETIRED |= {"cell_values", "intent_prior", "target_rate", "value_scale_rate", "completion_lead"}
_RETIRED |= {"longest_hold", "least_events", "move_share", "above_noise", "lasting_change"}
_RETIRED |= {"lasting_return", "jump_share", "twin_overlap", "hysteresis", "option_temperature"}
_RETIRED |= {"repeat_penalty", "novelty_penalty", "persistence", "idle_penalty", "undoing_penalty"}


def current_settings(settings: dict[str, Any], version: Any) -> dict[str, Any]:
    later = [each for since, each in _IMPLIED.items() if version in _IMPLIED and since >= version]
    implied = {name: value for each in later for name, value in each.items()}
    in_episodes = settings.get("starts") == "episodes"
    if version in (1, 2) and in_episodes and settings["env"].startswith("gym:"):
        implied["bins"] = 2  # these runs always counted. Any number asks for that, and cuts no more
    if version in (1, 2, 3) and in_episodes and settings["env"].startswith("gym:"):
        implied["counts"] = True  # wherever the space allowed it, with no probe
    missing = {name: value for name, value in implied.items() if name not in settings}
    return without_retired(settings | missing)


def without_retired(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings of a stored `config.toml` that still exist."""
    return {name: value for name, value in settings.items() if name not in _RETIRED}
