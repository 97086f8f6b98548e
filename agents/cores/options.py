"""Learning options, beside any core of a simulator's model and affordances."""

from typing import Protocol

import numpy as np

from ...envs.simulators.experience import Experience
from ...models.options.learner import OptionLearner
from ...models.options.released import upgraded
from ...store.arrays import Arrays, nest, unnest
from ..learner import LearnerCore
from ..messages import LEARNER_NOTES, OPTIONS, Block


class Forgetful(LearnerCore, Protocol):
    def forget(self, keep: np.ndarray) -> None:
        """Each try of an option so far is to count for `keep` [O] of what it did."""
        ...


class OptionsCore:
    """Adds the options' weights to all that `core` publishes and saves.

    Options improve, so it makes `core` forget their old tries. The memory grows with the run,
    as they change ever more slowly. What scripted options have done is never forgotten.
    """

    def __init__(
        self, core: Forgetful, options: OptionLearner, is_learned: np.ndarray, forgetting: float
    ) -> None:
        """`is_learned` has a flag for each option of the domain, or is one for all."""
        self._core, self._options, self._is_learned = core, options, is_learned
        self._forgetting, self._steps = forgetting, 0
        self._guidance: Arrays = {}
        self._made_of: tuple[Arrays, Arrays] = {}, {}

    @property
    def set_size(self) -> int:
        return self._core.set_size

    def read(self, arrays: Arrays) -> Block:
        return self._core.read(arrays)

    def update(self, batch: Experience) -> dict[str, float]:
        before, self._steps = self._steps, self._steps + int(batch.steps.sum())
        if before:
            keep = (before / self._steps) ** self._forgetting
            self._core.forget(np.where(self._is_learned, keep, 1))
        return self._core.update(batch)

    def forget(self, keep: np.ndarray) -> None:
        self._core.forget(keep)

    def update_options(self, trajectory: Arrays) -> list[dict[str, float]]:
        return [{"option_loss": loss} for loss in self._options.learn(trajectory)]

    def guidance(self) -> Arrays:
        plan, weights = self._core.guidance(), self._options.policy
        if plan is not self._made_of[0] or weights is not self._made_of[1]:
            self._guidance, self._made_of = plan | nest(OPTIONS, weights), (plan, weights)
        return self._guidance

    def knowledge(self) -> Arrays:
        knowledge = self._core.knowledge() | nest(OPTIONS, self._options.policy)
        if (hindsight := self._options.hindsight) and hindsight.notes:
            knowledge[LEARNER_NOTES] = np.array(hindsight.notes)
        return knowledge

    def save(self) -> Arrays:
        own = self._options.save() | {"steps": np.array(self._steps)}
        return self._core.save() | nest(OPTIONS, own)

    def restore(self, arrays: Arrays) -> None:
        self._options.restore(own := upgraded(unnest(OPTIONS, arrays)))
        self._steps = int(own.get("steps", 0))
        self._core.restore(arrays)

    def inherit(self, arrays: Arrays) -> None:
        if own := unnest(OPTIONS, arrays):
            self._options.inherit(own := upgraded(own))
            self._steps = int(own.get("steps", 0))
        self._core.inherit(arrays)
