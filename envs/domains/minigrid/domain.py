"""One set of intents for all of MiniGrid's tasks. Each has an option, and none is scripted."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from typing import Any

import gymnasium
from minigrid.minigrid_env import MiniGridEnv

from ...inputs import UsageError
from ...intents import Intent
from ...simulators.custom import from_simulator
from ...simulators.simulator import Named, Simulator
from ...simulators.skills import Learned
from ...tables.gym import make_env
from .missions import is_understood
from .senses import KEY, NOTHING, OPENED_BOX, OPENED_DOOR, REWARDED, SIZES, UNLOCKED, Remembering
from .view import speed_up

SAMPLED_MISSIONS = 10


def _drops(before: Named, after: Named) -> bool:
    return before["carrying"] != NOTHING == after["carrying"]


def _finds(before: Named, option: str, after: Named) -> bool:
    """A kind of thing of which none was known. What the agent puts down is no find."""
    kinds = "target", "key", "box", "closed_door", "lock"
    return not _drops(before, after) and any(after[kind] and not before[kind] for kind in kinds)


def _takes_key(before: Named, option: str, after: Named) -> bool:
    return before["carrying"] != KEY == after["carrying"]


def _clears_door(before: Named, option: str, after: Named) -> bool:
    return after["obstacles"] < before["obstacles"]


def _puts_away(before: Named, option: str, after: Named) -> bool:
    return _drops(before, after) and after["obstacles"] <= before["obstacles"]


def _event(event: int) -> Intent:
    return Intent(lambda before, option, after: after["event"] == event)


INTENTS = {
    "find": Intent(_finds),
    "take_key": Intent(_takes_key),
    "clear_door": Intent(_clears_door),
    "put_away": Intent(_puts_away),
    "unlock": _event(UNLOCKED),
    "open_door": _event(OPENED_DOOR),
    "open_box": _event(OPENED_BOX),
    "finish": _event(REWARDED),
}


def minigrid_domain(env_id: str, arguments: Mapping[str, Any]) -> Simulator:
    specs = gymnasium.registry.items()
    if ":" not in env_id and env_id not in gymnasium.registry:
        tasks = [name for name, spec in specs if str(spec.entry_point).startswith("minigrid")]
        close = get_close_matches(env_id, tasks, n=1) or ["MiniGrid-DoorKey-8x8-v0"]
        raise UsageError(f"MiniGrid has no task {env_id!r}. Did you mean {close[0]!r}?")
    make = partial(_make, env_id, arguments)
    with closing(make()) as env:
        env.reset(seed=0)  # some tasks settle their time limit only then
        limit = env.get_wrapper_attr("max_steps")
        notes = _notes_on_missions(env)
        by_mission = not getattr(env.unwrapped, "fixed_max_steps", True)  # as in BabyAI
    simulator = from_simulator(
        make,
        name=f"minigrid:{env_id}",
        features=lambda observation, info: info["features"],
        sizes=SIZES,
        options={name: Learned(name) for name in INTENTS},
        intents=INTENTS,
        success=lambda features: features["event"] == REWARDED,
        max_steps=None if by_mission else limit,
    )
    usual = {"default_steps": 100_000, "defaults": {"block_size": 120}}
    return replace(simulator, **usual, default_cap=limit, notes=notes)


def _notes_on_missions(env: gymnasium.Env) -> tuple[str, ...]:
    for seed in range(SAMPLED_MISSIONS):
        env.reset(seed=seed)
        if not is_understood(mission := env.get_wrapper_attr("mission")):
            return (
                f"The mission {mission!r} is not understood. The features know one target, a goal "
                "square or a thing named by kind and colour, so the agent cannot see all that is "
                "asked. For such tasks, write features of your own with from_simulator.",
            )
    return ()


def _make(env_id: str, arguments: Mapping[str, Any]) -> gymnasium.Env:
    env = make_env(env_id, disable_env_checker=True, **arguments)
    if not isinstance(env.unwrapped, MiniGridEnv):
        raise UsageError(f"{env_id} is no task of MiniGrid. Write gym:{env_id}.")
    speed_up(env.unwrapped)
    return Remembering(env)
