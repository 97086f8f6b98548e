"""Collecting in episodes: an actor gets to a state only by acting, so it needs the plan."""

from collections.abc import Callable

import numpy as np

from ...envs.simulators.experience import Experience
from ...envs.simulators.world import World
from ...models.interface import Arrays
from ...models.planning.advice import Affords
from ..actor import Acting
from ..advisers import adviser_of
from ..choosing import Chooser

SEEDS = 2**30, 2**31  # of episodes: apart from the evaluator's, and from those that people type


class EpisodeCollector:
    """Goes by the plan or by curiosity, and changes over about once in an episode.

    So it explores from every point of the best way that it knows, and tries to finish from
    wherever exploring has led. Curiosity has values of its own, so no reward's scale matters.
    """

    def __init__(
        self, world: World, fixed: Affords | None, acting: Acting, rest: Callable[[], None]
    ) -> None:
        """`rest` is called whenever it stops using the world."""
        self._world, self._fixed, self._acting, self._rest = world, fixed, acting, rest
        self._curious, self._choices, self._usual_choices = True, 0, 1.0
        self._unfinished: Arrays | None = None  # the episode that a checkpoint broke off

    def use(self, guidance: Arrays) -> None:
        self._adviser = adviser_of(guidance, self._world.simulator.task, self._fixed)

    def collect(self, rng: np.random.Generator) -> Experience:
        """Whole options, until they have taken `block_size` steps."""
        world, rows, steps = self._world, [], 0
        chooser = Chooser(self._adviser, rng)
        self._replay()
        while steps < self._acting.block_size:
            if world.over:
                self._begin_episode(rng)
                chooser = Chooser(self._adviser, rng)
            row = world.execute(self._choose(chooser, rng), rng)
            chooser.note(row.features, row.option, row.next_features, row.duration)
            rows.append(row)
            steps += row.duration
        self._rest()
        return Experience.of(rows)

    def close(self) -> None:
        self._world.close()

    def _begin_episode(self, rng: np.random.Generator) -> None:
        self._usual_choices += (max(self._choices, 1) - self._usual_choices) / 4
        self._curious, self._choices = rng.random() < 0.5, 0
        self._world.reset(int(rng.integers(*SEEDS)))

    def _choose(self, chooser: Chooser, rng: np.random.Generator) -> int:
        self._choices += 1
        self._curious ^= rng.random() * (self._usual_choices + 1) < 1
        if self._adviser.knows_rewards and not self._curious:
            return chooser.best(self._world.features, or_curious=True)
        return chooser.curious(self._world.features, rng.random() < self._acting.exploration)

    def _replay(self) -> None:
        """A simulator cannot be saved, but its seed and the actions lead back to where it was."""
        episode, self._unfinished, world = self._unfinished, None, self._world
        if episode is not None and len(episode["actions"]):
            world.replay(int(episode["seed"]), episode["actions"])

    def save(self) -> Arrays:
        world = self._world
        actions = np.array([] if world.over else world.actions)
        episode = self._unfinished or {"seed": np.array(world.seed), "actions": actions}
        mood = np.array([self._curious, self._choices, self._usual_choices])
        return {"seed": episode["seed"], "actions": episode["actions"], "mood": mood}

    def restore(self, arrays: Arrays) -> None:
        curious, choices, self._usual_choices = arrays["mood"].tolist()
        self._curious, self._choices, self._unfinished = bool(curious), int(choices), arrays
