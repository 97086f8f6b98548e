"""The domain of `gym:ID` for an environment that has no table, made with no code of the user's.

If the observations are few and recur, they become features and are counted. Otherwise the domain
starts with one learned option, which pursues the reward.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..inputs import UsageError
from ..tables.gym import check_is_gymnasiums
from .action_spec import ActionSpec
from .custom import MAX_FEATURES, from_simulator
from .experience import Features
from .observation_spec import part_of
from .probes import capped, timed_turns
from .simulator import Simulator
from .skills import Skill, Steps
from .spaces import Path, at, bounds, can_vary, is_array_space, is_text, leaves, name_of
from .world import World

DEFAULT_CAP = 1000  # on episodes that never end, where the environment states no time limit
LONGEST_HOLD = 20  # steps
USUAL_BINS = 50
FEW_STATES = 1000  # so few are bound to recur
PROBE_STEPS, PROBE_EPISODE, PROBE_SECONDS = 5000, 200, 5.0  # the most that random play takes
MOST_NEW = 0.75  # the share of its moves that may be new in an episode, if they are to be counted
LEAST_SPREAD = 0.25  # the share of a Box's bounds that it must cover, if that is to be cut

MOST_EXACT = 256  # values of a whole number in a Box that are always told apart
MOST_CUT = 2  # numbers that are cut into cells unasked
COUNTABLE = 10**10  # feature tuples; of so many, a run often reaches only thousands
MOST_VALUES = 2048  # of all features together; with more, rules have too many conditions to weigh


class Move(NamedTuple):
    """One execution of an option, as counts would record it."""

    before: Features
    option: int
    after: Features


def gym_simulator(
    env: Any, make: Callable[[], Any], bins: int, counts: bool | None, **definition: Any
) -> Simulator:
    """A domain that counts the environment's states, or else one that learns the reward's option.

    Args:
        env: An instance, of which only the spaces and the spec are read.
        make: Makes a new instance.
        bins: If not 0, states are counted, with each number of a Box cut into so many cells.
        counts: Whether an observation of whole numbers is counted. None leaves the choice, and
            that of the bins, to a probe.
        definition: Further arguments of `from_simulator`.
    """
    from gymnasium.spaces import Discrete

    definition |= {"max_steps": env.spec.max_episode_steps, "name": f"gym:{env.spec.id}"}
    space, is_discrete = env.observation_space, isinstance(env.action_space, Discrete)
    for kind in ("action", "observation"):
        check_is_gymnasiums(kind, getattr(env, f"{kind}_space"))
    if bins and not is_discrete:
        raise UsageError(
            f"Counts over --bins need Discrete actions, not {env.action_space!r:.80}. Leave it out."
        )
    simulator = None
    texts = [name_of(path) for path, part in leaves(space) if is_text(part) and can_vary(part)]
    if bins or (counts and is_discrete and can_be_counted(space)):
        simulator = _counted(env, make, bins, definition)
    elif counts is None and is_discrete and not texts:
        simulator = _counted_if_states_recur(env, make, definition)
    notes = [
        f"{x!r} of the observation is text, which counts leave out." for x in texts if simulator
    ]
    simulator = simulator or replace(from_simulator(make, **definition), counts=False)
    simulator = replace(
        simulator, notes=(*notes, *simulator.notes), feature_space=space, default_cap=DEFAULT_CAP
    )
    return capped(simulator, DEFAULT_CAP)


def _counted(env: Any, make: Callable[[], Any], bins: int, definition: dict[str, Any]) -> Simulator:
    """A domain whose features are the observation's numbers, cut into `bins` if need be.

    Nothing says what is worth achieving here, so every option is affordable everywhere.
    """
    actions, parts = (
        ActionSpec(env.action_space).numbered,
        readers(env.observation_space, bins),
    )
    features, binned = features_of(parts), any(part.cut for part in parts)
    holds = {f"hold_{x}": Skill(partial(_hold, x, features), LONGEST_HOLD) for x in actions}
    simulator = from_simulator(
        make,
        features=features,
        sizes={name: size for part in parts for name, size in part.sizes.items()},
        options=holds if binned else {},
        primitives=not binned,
        **definition,
    )
    return replace(simulator, bins=bins, counts=True)


def _counted_if_states_recur(
    env: Any, make: Callable[[], Any], definition: dict[str, Any]
) -> Simulator | None:
    """The domain of `_counted` if counting is likely to work, and else None.

    Counts are exact, but learn nothing about a state from others that are like it. So they are
    taken only where the same states come up again and again, and lead to the same states. A small
    space guarantees that. In a larger one, a short spell of random play decides.
    """
    space = env.observation_space
    if not ((is_whole := can_be_counted(space)) or can_be_cut(space)):
        return None
    simulator = _counted(env, make, 0 if is_whole else USUAL_BINS, definition)
    sizes = simulator.task.sizes
    if math.prod(sizes) > COUNTABLE:
        return None
    if is_whole and math.prod(sizes) <= FEW_STATES:
        return simulator
    episodes = _random_episodes(replace(simulator, feature_space=space))
    # Bounds are often loose, and then all that happens would fall into a few cells.
    spread = np.ptp([(x.before, x.after) for moves in episodes for x in moves], axis=(0, 1)) + 1
    fits = is_whole or np.all(spread >= LEAST_SPREAD * np.array(sizes))
    return simulator if fits and _new_share(episodes) <= MOST_NEW else None


def _random_episodes(simulator: Simulator) -> list[set[Move]]:
    """The moves that each of some random episodes makes. Options are repeated, so as to go far."""
    rng, episodes = np.random.default_rng(0), defaultdict[int, set[Move]](set)
    option = repeats = steps = 0
    with closing(World(simulator)) as world:
        for episode in timed_turns(world, PROBE_SECONDS, PROBE_EPISODE):
            if not repeats:
                option = int(rng.integers(simulator.num_options))
                repeats = int(rng.integers(1, LONGEST_HOLD))
            row = world.execute(option, rng)
            episodes[episode].add(Move(row.features, option, row.next_features))
            steps, repeats = steps + max(row.duration, 1), repeats - 1
            if steps >= PROBE_STEPS and not repeats:
                break
    return list(episodes.values())


def _new_share(episodes: list[set[Move]]) -> float:
    """The share of an episode's moves that no other episode has made."""
    makers = Counter(move for moves in episodes for move in moves)
    return sum(count == 1 for count in makers.values()) / makers.total()


def _hold(action: int, features: Callable[[Any, dict], Any], observation: Any, info: dict) -> Steps:
    """A skill that repeats an action until the features change.

    One step seldom leaves a bin, and counts of such steps would say that nothing moves.
    """
    cell = features(observation, info)
    while features(*(yield action)) == cell:
        pass


class Reader(NamedTuple):
    """How one part of an observation becomes features. Text gives none."""

    name: str
    path: tuple[Any, ...]  # the keys that lead to it
    sizes: dict[str, int]
    read: Callable[[Any], list[int]]
    cut: int = 0  # how many of its numbers are cut into cells


def can_be_counted(space: Any) -> bool:
    """Whether a space is a few whole numbers, so that counts need no bins and lose nothing."""
    arrays = [x for path, x in leaves(space) if not (path and is_text(x))]
    arrays = [x for x in arrays if 0 not in (x.shape or ())]
    if not all(is_array_space(x) and x.dtype.kind != "f" for x in arrays):
        return False
    parts = [part_of(x) for x in arrays]
    if any(x.is_grid or (x.is_ordered and x.sizes.max() > MOST_EXACT) for x in parts):
        return False
    sizes = [int(size) for part in parts for size in part.sizes]
    is_few = math.prod(sizes) <= COUNTABLE or sum(sizes) <= MOST_VALUES
    return is_few and 0 < len(sizes) <= MAX_FEATURES


def can_be_cut(space: Any) -> bool:
    """Whether a space has so few quantities, all bounded, that counts could fill fine bins."""
    try:
        parts = readers(space, 2)
    except UsageError:
        return False
    rest = [size for part in parts if not part.cut for size in part.sizes.values()]
    return 0 < sum(part.cut for part in parts) <= MOST_CUT and math.prod(rest) <= MOST_EXACT


def readers(space: Any, bins: int) -> list[Reader]:
    return [_reader(name_of(path), path, part, bins) for path, part in leaves(space)]


def _reader(name: str, path: Path, space: Any, bins: int) -> Reader:
    from gymnasium import spaces

    if 0 in (space.shape or ()):
        return Reader(name, path, {}, lambda value: [])
    if isinstance(space, spaces.Discrete):
        start = int(space.start)
        return Reader(name, path, {name: int(space.n)}, lambda value: [value - start])
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        low, high = bounds(space)
        return _whole_numbers(name, path, low, high - low + 1)
    if isinstance(space, spaces.Box):
        return _box(name, path, space, bins)
    if path and is_text(space):
        return Reader(name, path, {}, lambda value: [])
    raise UsageError(
        f"The environment's {_part(name)} is a {type(space).__module__}."
        f"{type(space).__name__}, of which tapm cannot make features. Use from_simulator, and "
        "say what they are."
    )


def features_of(parts: list[Reader]) -> Callable[[Any, dict], dict[str, int]]:
    names = [name for part in parts for name in part.sizes]

    def features(observation: Any, info: dict) -> dict[str, int]:
        values = [x for part in parts for x in part.read(at(observation, part.path))]
        return dict(zip(names, values, strict=True))

    return features


def _whole_numbers(name: str, path: tuple, start: np.ndarray, sizes: np.ndarray) -> Reader:
    first = start.ravel().astype(int)
    return Reader(name, path, _named(name, sizes), lambda x: (np.ravel(x) - first).tolist())


def _box(name: str, path: tuple, space: Any, bins: int) -> Reader:
    """Cuts each number of a Box into equal bins. A value beyond the bounds gets the outermost."""
    low, high = bounds(space)
    # Many environments write "no bound" as the largest number of their type.
    if not space.is_bounded() or max(np.abs(low).max(), np.abs(high).max()) > 1e30:
        raise UsageError(
            f"The environment's {_part(name)} is an unbounded Box, which cannot be cut into "
            "--bins. Leave that flag out, or give it bounds with a wrapper."
        )
    whole = space.dtype.kind != "f"
    span = high - low + whole
    if whole and span.max() <= max(bins, MOST_EXACT):
        return _whole_numbers(name, path, low, span)
    sizes = np.minimum(span, bins) if whole else np.where(span > 0, bins, 1)
    first, scale, last = (x.ravel() for x in (low, sizes / np.where(span > 0, span, 1), sizes - 1))

    def read(value: Any) -> list[int]:
        cells = np.minimum(np.maximum((np.ravel(value) - first) * scale, 0), last)
        return np.floor(cells).tolist()  # a NaN stays one, and is refused as a feature

    return Reader(name, path, _named(name, sizes), read, cut=sizes.size)


def _named(name: str, sizes: np.ndarray) -> dict[str, int]:
    if sizes.size > MAX_FEATURES:
        raise UsageError(
            f"The environment's {_part(name)} has {sizes.size:,} numbers, and the limit is "
            f"{MAX_FEATURES:,}. Use from_simulator, with a few features that matter."
        )
    return {f"{name}{list(i) if i else ''}": int(size) for i, size in np.ndenumerate(sizes)}


def _part(name: str) -> str:
    return name if name.startswith("observation") else f"observation {name!r}"
