"""Playing a stored policy step by step, in a table or in a simulator, so that it can be shown."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..agents import Policy
from ..envs import Domain, Simulator, UsageError
from ..envs.layout import Layout
from ..envs.simulators.faults import ERRORS, env_raised
from ..envs.simulators.objects import Scene, in_words, unmet
from ..envs.simulators.world import World

RENDER_MODE = (
    "If it has to know its render_mode when it is made, give from_simulator an id, or a class or "
    "function that has that argument."
)


class Moment(NamedTuple):
    """A state, and the step that led to it. The first moment of an episode has no such step."""

    episode: int
    state: int
    steps: int = 0
    total_reward: float = 0.0
    option: str = "–"
    action: str = "–"
    outcome: str = ""  # in the last moment of an episode

    def place(self, layout: Layout) -> str:
        """The state in words, with its situation if the domain has several."""
        names = layout.situation_names
        return f"state {self.state}" + f": {names[layout.situation[self.state]]}" * (len(names) > 1)

    def caption(self) -> str:
        text = f"episode {self.episode}, step {self.steps}, return {self.total_reward:g}"
        return f"{text}: {self.outcome}" if self.outcome else text


def play(
    domain: Domain, policy: Policy, episodes: int, seed: int | None, start: int | None
) -> Iterator[Moment]:
    """Plays episodes in a table, and yields each moment of them.

    An episode goes from `start`, or from a drawn start, until it ends or reaches the cap.
    """
    rng = np.random.default_rng(None if seed is None else [seed, 1])  # apart from the policy's
    for episode in range(1, episodes + 1):
        drawn = int(rng.choice(domain.num_states, p=domain.episode_starts))
        policy.reset()
        yield (moment := Moment(episode, drawn if start is None else start))
        while not moment.outcome:
            yield (moment := _table_step(domain, policy, moment, rng))


def _table_step(domain: Domain, policy: Policy, last: Moment, rng: np.random.Generator) -> Moment:
    dynamics, action = domain.dynamics, policy.act(last.state)
    chances = dynamics.probability[last.state, action]
    drawn = last.state, action, rng.choice(len(chances), p=chances)
    state, steps = int(dynamics.next_state[drawn]), last.steps + 1
    if dynamics.terminal[drawn]:
        outcome = "success" if domain.succeeds[drawn] else "failure"
        outcome = outcome if domain.success.any() else "ended"
    else:
        outcome = "out of steps" if steps >= domain.max_steps else ""
    total = last.total_reward + float(dynamics.reward[drawn])
    name = domain.action_names[action] if domain.action_names else str(action)
    return Moment(last.episode, state, steps, total, str(policy.option), name, outcome)


class RenderedMoment(NamedTuple):
    """A moment of a simulator's episode, with its features in words and a way to draw it.

    In a world of objects it also has the `state`, and the `changes` that the last step has made to
    the facts and features. Its `features` then tell those, and what the goal still lacks.
    """

    moment: Moment
    features: str
    render: Callable[[], np.ndarray | str | None]  # holds until the next scene is asked for
    state: Scene | None = None
    changes: tuple[str, ...] = ()


def scenes(
    simulator: Simulator, policy: Policy, episodes: int, seed: int | None, modes: tuple[str, ...]
) -> Iterator[RenderedMoment]:
    """Plays episodes in a simulator, and yields each moment of them.

    The moments are drawn in the first of the render `modes` that the environment has, if any.
    """
    seeds = np.random.default_rng(None if seed is None else [seed, 1]).integers(
        2**29, size=episodes
    )
    if simulator.sight:  # whose problems may come in turn, by the seed
        seeds = seeds[0] + np.arange(episodes)
    mode, simulator = next(drawing(simulator, modes), (None, simulator))
    with closing(World(simulator)) as world:

        def render() -> np.ndarray | str | None:
            return mode and rendering_of(world.env)

        def scene(moment: Moment, before: Any) -> RenderedMoment:
            if isinstance(state := world.features, Scene):
                changes = _changes(simulator, before, state)
                words = [", ".join(changes), goal_in_words(state, only_unmet=True)]
                return RenderedMoment(
                    moment, "; ".join(filter(None, words)), render, state, changes
                )
            named = simulator.named(state).items()
            features = ", ".join(_feature(simulator, name, x) for name, x in named if x)
            return RenderedMoment(moment, features or "all features 0", render)

        for episode, episode_seed in enumerate(seeds.tolist(), start=1):
            world.reset(episode_seed)
            policy.reset()
            yield scene(moment := Moment(episode, 0), world.features)
            while not world.over:
                before = world.features
                yield scene(moment := _simulator_step(world, policy, moment), before)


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


def _changes(simulator: Simulator, before: Scene, after: Scene) -> tuple[str, ...]:
    """What a step has changed, such as "+held(cup)", "−free" and "water(jug) 1 → 2"."""
    changes = []
    for fact in sorted({fact for fact, _ in before.facts.items() ^ after.facts.items()}):
        old, new = before.facts.get(fact, 0), after.facts.get(fact, 0)
        sign = {(0, 1): "+", (1, 0): "−"}.get((old, new))
        changes.append(sign + in_words(fact) if sign else f"{in_words(fact)} {old} → {new}")
    for name, old, new in zip(simulator.sizes, before, after, strict=True):
        names = simulator.value_names.get(name) or range(simulator.sizes[name])
        changes += [f"{name} {names[old]} → {names[new]}"] * (old != new)
    return tuple(sorted(changes, key=lambda change: change.startswith("−")))


def goal_in_words(state: Scene, only_unmet: bool = False) -> str:
    """Such as "goal: on(cup, shelf), not locked(shelf)". It is empty if there is nothing to say."""
    goal, words = state.goal or {}, []
    for fact in sorted(unmet(goal, state.facts) if only_unmet else goal):
        name, wanted = in_words(fact), goal[fact]
        words.append(name if wanted is True else f"{name} = {wanted}" if wanted else f"not {name}")
    return f"{'still to do' if only_unmet else 'goal'}: {', '.join(words)}" if words else ""


def _simulator_step(world: World, policy: Policy, last: Moment) -> Moment:
    action = policy.act(world.observation, world.info)
    total = last.total_reward + world.step(action, str(policy.option))
    if world.simulator.has_arrived(world.look()):
        world.terminal, world.truncated = True, False
    outcome = ""
    if world.over:
        outcomes = {True: "success", False: "failure", None: "ended"}
        succeeded = world.succeeded
        outcome = outcomes[succeeded] if succeeded or world.terminal else "out of steps"
    with np.printoptions(precision=2):
        shown = " ".join(str(action).split())
    return Moment(last.episode, 0, last.steps + 1, total, str(policy.option), shown, outcome)


def rendering_of(env: Any) -> np.ndarray | str:
    """The picture or the text that an environment draws of itself now."""
    from gymnasium.error import DependencyNotInstalled

    try:
        picture = env.render()
    except DependencyNotInstalled as error:
        raise UsageError(f"The environment cannot draw itself: {error}") from error
    except ERRORS as error:
        raise UsageError(f"{env_raised('render', error)}\n{RENDER_MODE}") from error
    return picture.getvalue() if isinstance(picture, io.StringIO) else picture
