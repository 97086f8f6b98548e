"""The number of today's format, and the settings of earlier ones."""

from typing import Any

FORMAT_VERSION = 5

# The settings that came after each format, with the values that its runs had in effect.
_IMPLIED: dict[int, dict[str, Any]] = {
    1: {"starts": "anywhere", "planner": "value-iteration", "eval_episodes": 30}
    | {"backups": 2000, "step_replays": 16, "step_capacity": 250_000},
    2: {"episode_cap": 0}  # which stands for the cap that release 1.0 gave the domain
    | {"explorer": "bonus"}
    | {"option_width": 128, "option_depth": 2, "frames": 1, "action_levels": 5}
    | {"intent_discount": 0.9, "return_steps": 3, "completion_share": 0.375}
    | {"random_actions": 0.05, "exploration_steps": 5000, "exploration_completions": 20}
    | {"intent_steps": 1, "hindsight_goals": 0, "remembered_actions": 0},
    3: {"jump_ratio": 0.0, "discover_more": False}  # in its first runs, whose settings lack them
    | {"action_digits": 1, "as_declared": True, "quantities": False},
    4: {},
    5: {},
}
READABLE = tuple(_IMPLIED)

_OF_NETWORKS = """
    hidden depth option_discount action_gap updates sparsity value_rate averaging detours history
    inherited_weight round_rows round_growth averaged_part classifier_prior model_prior value_prior
    direct_gain largest_change inertia goal_sweeps summary_width branches greedy_share probes
"""
_OF_COUNTS = """
    prior_tries shared_tries prior_precision most_tries fit_iterations first_fits paired_features
    bonus_sweeps pruned_bonus fading kept_tries inherited_share
"""
_OF_OPTIONS = """
    linear_range grid_cells window_cells cell_channels window_channels cell_values intent_prior
    target_rate value_scale_rate completion_lead longest_hold least_events move_share above_noise
    lasting_change lasting_return jump_share twin_overlap hysteresis option_temperature
    repeat_penalty novelty_penalty persistence idle_penalty undoing_penalty
"""
RETIRED = {  # the settings that earlier releases had, each with why it is not needed
    "isolate": "every run is closed to other hosts",
    "saved_megabytes": "a checkpoint holds all the steps that are kept",
    "sparse_rewards": "frequent rewards do not turn discovery off, and --no-discover does",
    "first_time_share": "the model learns which rewards come only once in an episode",
    **dict.fromkeys(_OF_NETWORKS.split(), "learned rules have replaced the factored networks"),
    **dict.fromkeys(_OF_COUNTS.split(), "learned rules give the affordances and guide exploration"),
    **dict.fromkeys(_OF_OPTIONS.split(), "it is a constant now, or its rule is gone"),
}
REPLACED = {  # the choices that earlier releases had, each with the one that takes its place
    ("model", "factored"): "rules",
    ("classifier", "factored"): "rules",
    ("planner", "fitted"): "value-iteration",
}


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
    """The settings of a stored `config.toml` that still exist, with choices that still do."""
    kept = {name: value for name, value in settings.items() if name not in RETIRED}
    return {name: REPLACED.get((name, str(value)), value) for name, value in kept.items()}
