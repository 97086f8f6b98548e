"""Short spells of random play that choose settings which an environment does not state.

`find_cap` chooses the cap on episodes where there is no time limit. Many such environments count
their own steps, and must be left to end. Others never end, or only if the agent does well, and a
run needs a cap to get anywhere.

`has_quantities` tells whole numbers that measure something, such as a place on a grid, from those
that name a kind. A network that gets a flag for each value of a place must learn every place apart,
while from the number itself it learns that neighbours are alike.
"""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from .faults import Enough
from .instances import limited
from .observation_spec import CATEGORIES, QUANTITIES, ObservationSpec
from .simulator import Simulator
from .world import World

GENEROUS_CAP = 10_000  # the least, where episodes end by themselves
ROOM = 10  # times their longest, if that is more
ENDLESS_CAP = 1000  # the least, where some do not
HORIZON = 50_000  # steps after which an episode counts as endless
CAP_SECONDS = 10.0  # the most that the probe for a cap takes
RANDOM_PROBES, STUBBORN_PROBES = 3, 4  # episodes of random options, and of one option repeated

QUANTITY_STEPS, QUANTITY_SECONDS = 1000, 2.0  # the most that random play takes
MOST_KINDS = 4  # a number with no more values is as well learned value by value
BY_ONE = 0.9  # the share of its changes in which a quantity goes to a neighbouring value


def timed_turns(world: World, seconds: float, longest_episode: float = math.inf) -> Iterator[int]:
    """The loop of a probe: yields the episode's number for each turn that the caller is to play.

    It resets the world whenever an episode is over or has reached `longest_episode` steps. It ends
    after `seconds`, but gives one turn at least.
    """
    deadline, episode = time.monotonic() + seconds, -1
    while episode < 0 or time.monotonic() <= deadline:
        if world.over or len(world.actions) >= longest_episode:
            episode += 1
            world.reset(episode)
        yield episode


def capped(simulator: Simulator, cap: int) -> Simulator:
    """The simulator with this cap on its episodes. One that states a time limit is unchanged."""
    if simulator.make_uncapped is None:
        return simulator
    options = list(simulator.options)
    for option in simulator.uncapped_options:
        options[option] = options[option]._replace(max_steps=cap)
    make_env = partial(limited, simulator.make_uncapped, cap)
    return replace(simulator, make_env=make_env, max_steps=cap, options=tuple(options))


def find_cap(simulator: Simulator) -> int | None:
    """Chooses a cap well above all episodes that end in a short probe.

    The result is None if the environment states a time limit.
    """
    if simulator.make_uncapped is None:
        return None
    ended, unfinished = _probe(capped(simulator, HORIZON + 1))
    if not ended:  # so the cap defines the task
        return simulator.default_cap
    longest = max(ended)
    if max(unfinished, default=0) <= longest:
        return max(ROOM * longest, GENEROUS_CAP)
    return min(max(2 * longest, ENDLESS_CAP), GENEROUS_CAP)


def longest_episode(simulator: Simulator) -> int:
    """About the most steps that an episode takes, which is far below a generous cap."""
    is_generous = simulator.make_uncapped and simulator.max_steps >= GENEROUS_CAP
    return simulator.max_steps // ROOM if is_generous else simulator.max_steps


def cap_notes(simulator: Simulator, lengths: Sequence[int]) -> list[str]:
    """A note for the user if our cap has cut any of an evaluation's episodes of these lengths."""
    cut = sum(length >= simulator.max_steps for length in lengths)
    if simulator.make_uncapped is None or not cut:
        return []
    return [
        f"{cut} of {len(lengths)} episodes were cut at {simulator.max_steps:,} steps by tapm's "
        "cap, as the environment states no time limit, so returns count only those steps. For "
        "longer episodes, raise --episode-cap, or state a limit with gymnasium's TimeLimit."
    ]


def _probe(simulator: Simulator) -> tuple[list[int], list[int]]:
    """Plays some episodes, and returns the lengths of those that ended and of those given up."""
    rng, ended, unfinished = np.random.default_rng(0), list[int](), list[int]()
    stubborn = rng.permutation(simulator.num_options)[:STUBBORN_PROBES].tolist()
    deadline, horizon, playing = np.inf, HORIZON, False

    def watch() -> None:
        if playing and (len(world.actions) >= horizon or time.monotonic() > deadline):
            raise Enough

    with closing(world := World(simulator, watch)):
        for seed, option in enumerate([None] * RANDOM_PROBES + stubborn):
            world.reset(seed)
            deadline = min(deadline, time.monotonic() + CAP_SECONDS)
            try:
                playing = True
                _play(world, option, rng)
            except Enough:
                horizon = GENEROUS_CAP // 2  # all that can still matter
            finally:
                playing = False
            (ended if world.over else unfinished).append(len(world.actions))
            if time.monotonic() > deadline:
                break
    return ended, unfinished


def _play(world: World, favourite: int | None, rng: np.random.Generator) -> None:
    """Plays until the episode is over, or no option takes an action.

    Each turn goes to the `favourite` option, or to a random one if there is none.
    """
    count = world.simulator.num_options
    while not world.over:
        first = int(rng.integers(count)) if favourite is None else favourite
        if not any(world.execute((first + n) % count, rng).duration for n in range(count)):
            return


def as_quantities(simulator: Simulator) -> Simulator:
    """The simulator with its learned options seeing whole numbers as quantities, not kinds."""
    if simulator.observations is None:
        return simulator
    spec, named = copy(simulator.observations), _named_parts(simulator.observations)
    spec.parts = [
        x._replace(kind=QUANTITIES) if n in named else x for n, x in enumerate(spec.parts)
    ]
    return replace(simulator, observations=spec)


def has_quantities(simulator: Simulator) -> bool:
    """Whether the observation's whole numbers change by steps of one in random play.

    The probe is made only if the domain gives no intents or options, and the observation holds no
    grid.
    """
    spec = simulator.observations
    if spec is None or not simulator.is_open or any(x.is_grid for x in spec.parts):
        return False
    if not (named := _named_parts(spec)):
        return False
    rng, shifts = np.random.default_rng(0), []

    def numbers() -> np.ndarray:
        arrays = spec.arrays(world.observation)
        return np.concatenate([arrays[n] for n in named], axis=None).astype(int)

    with closing(world := World(simulator)):
        for _ in islice(timed_turns(world, QUANTITY_SECONDS), QUANTITY_STEPS):
            before = numbers()
            world.step(simulator.action_spec.sample(world.info, rng), "at random")
            shifts.append(0 * before if world.over else np.abs(numbers() - before))
    is_wide = np.concatenate([spec.parts[n].sizes for n in named]) > MOST_KINDS
    changes = np.array(shifts)[:, is_wide]
    return bool(np.sum(changes == 1) > BY_ONE * np.count_nonzero(changes))


def _named_parts(spec: ObservationSpec) -> list[int]:
    """The indices of the parts, other than grids, that would get a flag for each of many values."""
    parts = enumerate(spec.parts)
    return [
        n for n, x in parts if x.kind == CATEGORIES and not x.is_grid and x.sizes.max() > MOST_KINDS
    ]
