"""Playing a plan's episodes in a simulator."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from ...envs.simulators.experience import Experience
from ...envs.simulators.faults import Pulse
from ...envs.simulators.simulator import Simulator
from ...envs.simulators.world import World
from ...models.planning.q_function import Effort, QFunction
from ..choosing import Chooser
from ..policies.simulator import SimulatorSolution
from .aliasing import MOST_CHOICES, Numbers, kept, numbers_in
from .traces import Trace, Tracer


class Episode(NamedTuple):
    experience: Experience
    affordable: np.ndarray  # [O]: at how many of its choices each option was
    succeeded: bool | None
    observed: Numbers = {}  # noqa: RUF012  [N, ...]: what the features were made from, if kept
    achieved: Sequence[bool] = ()  # for each of the domain's achievements
    is_masked: bool = False  # the environment gave a mask for each action
    effort: Effort = Effort()
    calls: Sequence[str] = ()  # the name of each of its tries, in a world of objects
    trace: Trace = Trace()  # if its options read the observations themselves


def has_own_features(simulator: Simulator) -> bool:
    """Whether somebody wrote the features, and so could write better ones."""
    is_made = not simulator.has_features or simulator.feature_space is not None
    return not (is_made or simulator.sight) and max(simulator.sizes.values()) > 1


class Players(Protocol):
    def play(self, solution: SimulatorSolution, seeds: Sequence[int]) -> list[Episode]:
        """An episode for each seed, which alone decides all chance in it."""
        ...

    def close(self) -> None: ...


class Player:
    """Plays episodes one after another, in an environment of its own."""

    def __init__(self, simulator: Simulator, pulse: Pulse, index: int = 0) -> None:
        self._given, self._world = simulator, World(simulator, partial(pulse.beat, index))
        self._rest, self.close = partial(pulse.rest, index), self._world.close

    def play(self, solution: SimulatorSolution, seeds: Sequence[int]) -> list[Episode]:
        self._world.use(solution.options(self._given))
        q_function = solution.q_function(self._given)
        episodes = [self._episode(q_function, seed) for seed in seeds]
        self._rest()
        return episodes

    def _episode(self, q_function: QFunction, seed: int) -> Episode:
        world, rng = self._world, np.random.default_rng([seed, 1])  # apart from the environment's
        chooser, rows = Chooser(q_function, rng), []
        affordable = np.zeros(world.simulator.num_options, int)
        observed, observing = [], has_own_features(world.simulator)
        world.reset(seed)
        is_raw = world.simulator.learned and not observing
        world.on_step = tracer = Tracer(world.observation) if is_raw else None
        while not world.over:
            if observing and len(rows) < MOST_CHOICES:
                observed.append(kept(world.observation))
            option = chooser.best(world.features, world.options.achieved)
            rows.append(row := world.execute(option, rng))
            chooser.note(row.features, row.option, row.next_features, row.duration)
            affordable += chooser.values.affordable
        achieved = world.simulator.achievements_of(world.features, world.info)
        calls = [world.options.behaviour(x.option).name for x in rows if world.simulator.sight]
        played = Experience.of(rows), affordable, world.succeeded
        noted = numbers_in(observed), achieved, world.is_masked, chooser.effort, calls
        return Episode(*played, *noted, tracer.trace(world.options.frames) if tracer else Trace())
