"""A short trial of a simulator, so that a mistake is named before a run starts."""

import time
from contextlib import closing
from typing import Any, NoReturn

import numpy as np

from ..inputs import listing
from .action_spec import MASK
from .faults import Enough, SimulatorFault
from .simulator import Simulator
from .skills import Execution
from .world import World

STEPS, ROUNDS, SECONDS = 500, 50, 2.0


class _Untouchable:
    """Any use of it raises."""

    def _refuse(self, *_: object) -> NoReturn:
        raise LookupError

    __eq__ = __hash__ = __bool__ = __getattr__ = __repr__ = _refuse


def try_out(simulator: Simulator) -> list[str]:
    """Executes the options in random order. Raises `SimulatorFault`, or returns notes."""
    rng, acted = np.random.default_rng(0), set[int]()
    calls, deadline, notes = 0, float("inf"), []

    def count() -> None:
        nonlocal calls
        calls += 1
        if calls > STEPS or time.monotonic() > deadline:
            raise Enough

    with closing(World(simulator, count)) as world:
        try:
            world.reset(0)
            deadline = time.monotonic() + SECONDS
            _look_around(world, rng, acted)
            notes += _notes_on_mask(world)
            for _ in range(ROUNDS):
                for option in rng.permutation(simulator.num_options).tolist():
                    if world.execute(option, rng).duration:
                        acted.add(option)
                    simulator.succeeded(world.features)
                    if world.over:
                        world.reset(world.seed + 1)
        except Enough:
            pass
        finally:
            calls, deadline = 0, float("inf")
    return notes + _notes_on_idle(simulator, acted, rng)


def _look_around(world: World, rng: np.random.Generator, acted: set[int]) -> None:
    """What can be checked with no step, and so also where steps are slow."""
    simulator = world.simulator
    for option, behaviour in enumerate(simulator.options):
        execution = Execution(behaviour, simulator.action_spec, rng)
        if execution.next_action(world.observation, world.info) is not None:
            acted.add(option)
    simulator.completed(world.features, 0, world.features)
    if simulator.learned:
        simulator.step_task.observations.arrays(world.observation)
    for name in simulator.affordance_sets:
        simulator.affords(name, np.array([world.features]))


def _notes_on_mask(world: World) -> list[str]:
    actions = world.simulator.action_spec
    if world.info.get(MASK) is None or actions.mask(world.info) is not None:
        return []
    return [
        f"The environment's action mask does not fit its action space, {actions.space!r:.80}, "
        f"which needs {actions.mask_size} flags. It is ignored."
    ]


def _notes_on_idle(simulator: Simulator, acted: set[int], rng: np.random.Generator) -> list[str]:
    """A skill may wait for a state that the trial has not reached, but then it has to look."""
    idle = [x for option, x in enumerate(simulator.options) if option not in acted]
    unseen: Any = _Untouchable()
    for behaviour in idle:
        try:
            Execution(behaviour, simulator.action_spec, rng).next_action(unseen, unseen)
        except SimulatorFault:
            if acted:
                continue
        raise SimulatorFault(f"The skill {behaviour.name!r} yields no action before it returns.")
    names = listing([behaviour.name for behaviour in idle])
    return [f"In a short trial, these skills yielded no action: {names}."] if idle else []
