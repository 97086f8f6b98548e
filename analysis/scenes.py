"""Episodes of a simulator's policy, as the environment itself renders them."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..agents import Policy
from ..envs import Simulator, UsageError
from ..envs.simulators.faults import ERRORS, env_raised
from ..envs.simulators.world import World
from .episode import Moment

RENDER_MODE = (
    "If it has to know its render_mode when it is made, give from_simulator an id, or a class or "
    "function that has that argument."
)


class Scene(NamedTuple):
    moment: Moment
    features: str
    render: Callable[[], np.ndarray | str | None]  # holds until the next scene is asked for


def scenes(
    simulator: Simulator, policy: Policy, episodes: int, seed: int | None, modes: tuple[str, ...]
) -> Iterator[Scene]:
    """In the first of the render `modes` that the environment has, if any."""
    seeds = np.random.default_rng(None if seed is None else [seed, 1]).integers(
        2**29, size=episodes
    )
    mode, simulator = next(drawing(simulator, modes), (None, simulator))
    with closing(World(simulator)) as world:

        def scene(moment: Moment) -> Scene:
            named = simulator.named(world.features).items()
            features = ", ".join(_feature(simulator, name, x) for name, x in named if x)
            return Scene(
                moment, features or "all features 0", lambda: mode and rendering_of(world.env)
            )

        for episode, episode_seed in enumerate(seeds.tolist(), start=1):
            world.reset(episode_seed)
            policy.reset()
            yield scene(moment := Moment(episode, 0))
            while not world.over:
                yield scene(moment := _step(world, policy, moment))


def drawing(simulator: Simulator, modes: tuple[str, ...]) -> Iterator[tuple[str, Simulator]]:
    """Each of the render `modes` that the environment has, with a simulator that draws in it."""
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # pygame needs no window for this
    with closing(World(simulator)) as plain:
        offered = plain.env.metadata.get("render_modes", ())
    for mode in (x for x in modes if x in offered):
        yield mode, replace(simulator, make_env=partial(simulator.make_env, render_mode=mode))


def _feature(simulator: Simulator, name: str, value: int) -> str:
    names = simulator.value_names.get(name)
    return f"{name} {names[value] if names else value}"


def _step(world: World, policy: Policy, last: Moment) -> Moment:
    action = policy.act(world.observation, world.info)
    total = last.total_reward + world.step(action, str(policy.option))
    world.look()
    outcome = ""
    if world.over:
        outcomes = {True: "success", False: "failure", None: "ended"}
        succeeded = world.succeeded
        outcome = outcomes[succeeded] if succeeded or world.terminal else "out of steps"
    with np.printoptions(precision=2):
        shown = " ".join(str(action).split())
    return Moment(last.episode, 0, last.steps + 1, total, str(policy.option), shown, outcome)


def rendering_of(env: Any) -> np.ndarray | str:
    from gymnasium.error import DependencyNotInstalled

    try:
        picture = env.render()
    except DependencyNotInstalled as error:
        raise UsageError(f"The environment cannot draw itself: {error}") from error
    except ERRORS as error:
        raise UsageError(f"{env_raised('render', error)}\n{RENDER_MODE}") from error
    return picture.getvalue() if isinstance(picture, io.StringIO) else picture
