"""Crafter as a domain: its game, features, options and intents put together."""

from dataclasses import replace
from functools import partial
from typing import Any

from crafter import constants
from gymnasium.wrappers import FilterObservation

from ...affordances import Intent
from ...inputs import UsageError
from ...simulators.custom import from_simulator
from ...simulators.simulator import Simulator
from ...simulators.skills import Skill
from .features import SIZES, Features, achieves, read
from .game import ACHIEVEMENTS, TIME_LIMIT, Game, Memory
from .options import Scripted, all_options
from .skills import play

DISCOUNT = 0.997
EVALUATION = {"eval_episodes": 20, "eval_every": 25_000}
ON_SCREEN = "ground", "things", "inventory", "facing"


def crafter_domain(options: int, length: int) -> Simulator:
    available = all_options()
    if type(options) is not int or not len(ACHIEVEMENTS) <= options <= len(available):
        raise UsageError(
            f"Crafter has {len(ACHIEVEMENTS)} to {len(available)} options, not {options!r}."
        )
    _check_length(length)
    chosen = available[:options]
    simulator = from_simulator(
        lambda: Memory(Game(length)),
        name="crafter",
        features=read,
        sizes=SIZES,
        options={x.name: Skill(partial(play, x.script), x.max_steps) for x in chosen},
        intents={name: _intent(name, chosen) for name in ACHIEVEMENTS},
        achievements=ACHIEVEMENTS,
        recipes={x.name: _recipes()[x.aim] for x in chosen if x.aim},
        discount=DISCOUNT,
        max_steps=length,
    )
    return replace(simulator, default_steps=100_000, defaults=EVALUATION)


def screen_domain(length: int) -> Simulator:
    _check_length(length)
    simulator = from_simulator(
        lambda: FilterObservation(Game(length), ON_SCREEN),
        name="crafter-screen",
        max_steps=length,
    )
    return replace(
        simulator,
        default_steps=1_000_000,
        defaults=EVALUATION,
        achievements=ACHIEVEMENTS,
        achievement_counts=lambda info: info["achievements"],
    )


def _check_length(length: int) -> None:
    if type(length) is not int or not 1 <= length <= TIME_LIMIT:
        raise UsageError(f"Crafter's length is 1 to {TIME_LIMIT:,} steps, not {length!r}.")


def _intent(achievement: str, options: list[Scripted]) -> Intent:
    """The intent to unlock an achievement.

    A skill completes only the intent that it aims at, not one that it meets on the way. An option
    with no aim may complete any.
    """
    happened = achieves(achievement)
    entitled = {option.name for option in options if option.aim in (achievement, None)}

    def completed(before: Features, option: str, after: Features) -> bool:
        return option in entitled and happened(before, after)

    return Intent(completed)


def _recipes() -> dict[str, str]:
    """What each achievement truly needs, from the game's own data. Only the report shows this."""
    rules: Any = constants
    recipes = {
        "eat_cow": "a cow",
        "eat_plant": "a ripe plant",
        "defeat_zombie": "a zombie",
        "defeat_skeleton": "a skeleton",
        "wake_up": "energy below 9",
    }
    for source, rule in rules.collect.items():
        recipes[f"collect_{next(iter(rule['receive']))}"] = ", ".join([*rule["require"], source])
    for verb, table in (("place", rules.place), ("make", rules.make)):
        for name, rule in table.items():
            inputs = [f"{amount} {item}" for item, amount in rule["uses"].items()]
            recipes[f"{verb}_{name}"] = ", ".join(
                inputs + [f"a {x}" for x in rule.get("nearby", [])]
            )
    return recipes
