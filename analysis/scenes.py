"""Episodes of a simulator's policy, as the environment itself renders them."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from ..agents import Policy
from ..envs import Simulator, UsageError
from ..envs.simulators.faults import raised
from ..envs.simulators.world import World
from .episode import Moment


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
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # pygame needs no window for this
    with closing(World(simulator)) as world:
        mode = next((x for x in modes if x in world.env.metadata.get("render_modes", ())), None)
        if mode:  # a function that makes an environment need not take a mode
            world.env.unwrapped.render_mode = mode

        def scene(moment: Moment) -> Scene:
            named = simulator.named(world.features).items()
            features = ", ".join(f"{name} {value}" for name, value in named if value)
            return Scene(moment, features or "all features 0", lambda: mode and _render(world.env))

        for episode, episode_seed in enumerate(seeds.tolist(), start=1):
            world.reset(episode_seed)
            policy.reset()
            yield scene(moment := Moment(episode, 0))
            while not world.over:
                yield scene(moment := _step(world, policy, moment))


def _step(world: World, policy: Policy, last: Moment) -> Moment:
    action = policy.act(world.observation, world.info)
    total = last.total_reward + world.step(action, str(policy.option))
    features, outcome = world.look(), ""
    if world.over:
        outcomes = {True: "success", False: "failure", None: "ended"}
        succeeded = world.simulator.succeeded(features)
        outcome = outcomes[succeeded] if succeeded or world.terminal else "out of steps"
    return Moment(last.episode, 0, last.steps + 1, total, str(policy.option), str(action), outcome)


def _render(env: Any) -> np.ndarray | str:
    from gymnasium.error import DependencyNotInstalled

    try:
        return env.render()
    except DependencyNotInstalled as error:
        raise UsageError(f"The environment cannot draw itself: {error}") from error
    except Exception as error:
        raise raised("The environment's render()", error) from error
