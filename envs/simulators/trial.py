"""Trying a simulator before a run starts, to name its mistakes and to see if instances clash."""

import difflib
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from copy import deepcopy
from typing import Any, NoReturn

import numpy as np

from ..inputs import listing
from ..logs.domain import Log
from .action_spec import MASK
from .faults import Enough, SimulatorFault
from .instances import UNREPEATABLE, same, taking_turns
from .objects import Scene
from .simulator import Simulator
from .skills import Execution
from .world import World

STEPS, ROUNDS, SECONDS = 500, 50, 2.0  # the most that `try_out` takes
STARTS, STARTS_SECONDS = 100, 2.0  # of the episodes in which a missing type is looked for
MISSPELT = 0.7  # the likeness of two names, from 0 to 1, at which one is taken for the other
COMPARED_STEPS, COMPARED_SECONDS = 40, 1.0  # of the episodes that are compared


class _Untouchable:
    """An object that raises on any use, which shows whether a skill looks at its observation."""

    def _refuse(self, *_: object) -> NoReturn:
        raise LookupError

    __eq__ = __hash__ = __bool__ = __getattr__ = __repr__ = _refuse


class _Types:
    """The types of objects that a trial has seen, against which skills' parameters are checked."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator, self._seen = simulator, set[str]()
        self._may_appear = False  # whether objects were seen to come or go within an episode

    def see(self, before: Any, after: Any) -> None:
        if isinstance(after, Scene):
            self._seen.update(*after.objects.values())
            self._may_appear |= before.objects != after.objects

    def check(self, world: World) -> list[str]:
        """Notes on the types that no object has had. One that seems misspelt is refused.

        Others may be right, as a library of skills may serve worlds that lack some kind of object.
        """
        deadline = time.monotonic() + STARTS_SECONDS
        for seed in range(STARTS):
            if not self._missing() or (seed and time.monotonic() > deadline):
                break
            world.reset(seed)
            self.see(world.features, world.features)
        notes = []
        for skill, parameter, kind in self._missing():
            words = (
                f"The parameter {parameter!r} of the skill {skill!r} has the type {kind!r}, which "
                "no object has had in a short trial."
            )
            if kind in self._simulator.declared_types:
                notes.append(words)
                continue
            seen = {x.lower(): x for x in sorted(self._seen)}
            for nearest in difflib.get_close_matches(kind.lower(), seen, n=1, cutoff=0):
                words += f" The nearest is {seen[nearest]!r}, of {listing([*seen.values()], 8)}."
            if not self._may_appear and difflib.get_close_matches(kind.lower(), seen, 1, MISSPELT):
                raise SimulatorFault(words)
            notes.append(words)
        return notes

    def _missing(self) -> list[tuple[str, str, str]]:
        return [
            (skill.name, parameter, kind)
            for skill in self._simulator.options
            for parameter, kind in skill.parameters
            if kind not in self._seen
        ]


def try_out(simulator: Simulator) -> list[str]:
    """Executes the options in random order. Raises `SimulatorFault`, or returns notes."""
    rng, acted, types = np.random.default_rng(0), set[int](), _Types(simulator)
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
                    if (executed := world.execute(option, rng)).duration:
                        acted.add(option)
                    types.see(executed.features, executed.next_features)
                    simulator.succeeded(world.features)
                    if world.over:
                        world.reset(world.seed + 1)
        except Enough:
            pass
        finally:
            calls, deadline = 0, float("inf")
        notes += types.check(world)
    return notes + _notes_on_idle(simulator, acted, rng)


def _look_around(world: World, rng: np.random.Generator, acted: set[int]) -> None:
    """Calls the user's functions once each without taking a step, as steps may be slow."""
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
    """A note on the skills that took no action in the trial.

    Such a skill may be waiting for a state that the trial has not reached. It is refused if it does
    not even look at its observation, or if no option acted at all. One that has parameters is never
    refused, since the trial draws its arguments at random and few of them may apply.
    """
    idle = [x for option, x in enumerate(simulator.options) if option not in acted]
    unseen: Any = _Untouchable()
    for behaviour in (x for x in idle if not x.parameters):
        try:
            Execution(behaviour, simulator.action_spec, rng).next_action(unseen, unseen)
        except SimulatorFault:
            if acted or simulator.sight:
                continue
        raise SimulatorFault(f"The skill {behaviour.name!r} yields no action before it returns.")
    names = listing([behaviour.name for behaviour in idle])
    return [f"In a short trial, these skills yielded no action: {names}."] if idle else []


def sharing_if_needed(domain: Any) -> AbstractContextManager:
    """A context in which one process can run several episodes of `domain` side by side."""
    if isinstance(domain, Simulator) and not isinstance(domain, Log) and interferes(domain):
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
            if other.over or len(other.actions) >= COMPARED_STEPS // 4:
                other.reset(other.seed + 1)
            _step(other, rng)

        disturbed = repeats and not same(alone, _replay(world, actions, disturb))
        return disturbed and same(alone, _replay(world, actions))  # or it differed by itself


def _some_actions(world: World) -> list[Any]:
    """Plays the start of an episode at random, and returns its actions."""
    rng = np.random.default_rng(0)
    world.reset(0)
    deadline = time.monotonic() + COMPARED_SECONDS
    for _ in range(COMPARED_STEPS):
        if world.over or time.monotonic() > deadline:
            break
        _step(world, rng)
    return list(map(world.simulator.action_spec.action, world.actions))


def _step(world: World, rng: np.random.Generator) -> None:
    """Takes the first action of a random option, as a random action might not be legal."""
    for option in rng.permutation(len(world.options)).tolist():
        execution = Execution(world.options[option], world.simulator.action_spec, rng)
        if (action := execution.next_action(world.observation, world.info)) is not None:
            world.step(action, world.options[option].name)
            return


def _replay(
    world: World, actions: list[Any], between: Callable[[], None] = lambda: None
) -> list | None:
    """Takes these actions from a reset, and returns all answers, or None if a step fails.

    `between` is called before each step.
    """
    try:
        world.reset(0)
        answers = [deepcopy(world.observation)]
        for action in actions:
            if not world.over:
                between()
                reward = world.step(action, "of a trial")
                answers.append((deepcopy(world.observation), reward, world.over))
                if isinstance(world.features, Scene):  # whose facts may come from `info` alone
                    answers.append(hash(world.look()))
    except SimulatorFault:
        return None
    return answers
