"""Finding out whether two instances of an environment can run in one process."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from copy import deepcopy
from typing import Any

import numpy as np

from .faults import SimulatorFault
from .sharing import UNREPEATABLE, same, taking_turns
from .simulator import Simulator
from .skills import Execution
from .world import World

STEPS, SECONDS = 40, 1.0  # of the episodes that are compared


def sharing_if_needed(domain: Any) -> AbstractContextManager:
    """A context in which one process can run several episodes of `domain` side by side."""
    if isinstance(domain, Simulator) and interferes(domain):
        return taking_turns(domain)
    return nullcontext()


def interferes(simulator: Simulator) -> bool:
    """Whether a second instance cannot be made, or changes what happens in the first.

    The latter shows only where the same seed and actions give the same episode.
    """
    with closing(World(simulator)) as world, closing(World(simulator)) as other:
        actions = _some_actions(world)
        alone = _replay(world, actions)
        repeats = alone is not None and same(alone, _replay(world, actions))
        try:
            other.reset(1)
        except SimulatorFault as fault:
            if not repeats:
                raise SimulatorFault(f"{UNREPEATABLE}\nThe second instance: {fault}") from fault
            return True
        rng = np.random.default_rng(1)

        def disturb() -> None:
            if other.over or len(other.actions) >= STEPS // 4:
                other.reset(other.seed + 1)
            _step(other, rng)

        disturbed = repeats and not same(alone, _replay(world, actions, disturb))
        return disturbed and same(alone, _replay(world, actions))  # or it differed by itself


def _some_actions(world: World) -> list[Any]:
    """The start of an episode."""
    rng = np.random.default_rng(0)
    world.reset(0)
    deadline = time.monotonic() + SECONDS
    for _ in range(STEPS):
        if world.over or time.monotonic() > deadline:
            break
        _step(world, rng)
    return list(map(world.simulator.action_spec.action, world.actions))


def _step(world: World, rng: np.random.Generator) -> None:
    """The first action of a random option, as not every action need be legal."""
    for option in rng.permutation(len(world.options)).tolist():
        execution = Execution(world.options[option], world.simulator.action_spec, rng)
        if (action := execution.next_action(world.observation, world.info)) is not None:
            world.step(action, world.options[option].name)
            return


def _replay(
    world: World, actions: list[Any], between: Callable[[], None] = lambda: None
) -> list | None:
    """All that the environment answers to these actions. None if they fail."""
    try:
        world.reset(0)
        answers = [deepcopy(world.observation)]
        for action in actions:
            if not world.over:
                between()
                reward = world.step(action, "of a trial")
                answers.append((deepcopy(world.observation), reward, world.over))
    except SimulatorFault:
        return None
    return answers
