"""The learner's core on a simulator: an abstraction, learned options and a model over both."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...envs.inputs import UsageError
from ...envs.simulators.experience import Experience
from ...envs.simulators.trajectory import Trajectory
from ...models.discovery.abstraction import Abstraction
from ...models.discovery.discoverer import Discoverer
from ...models.learner import ModelLearner
from ...models.objects.lifting import Calls
from ...store.arrays import Arrays, nest, unnest
from ..messages import ACHIEVED, Block, Guidance, Knowledge, SingleSteps, Stamped
from .model import OnlineModel

if TYPE_CHECKING:  # it loads JAX, which a run with scripted options does without
    from ...models.options.learner import OptionLearner


class SimulatorCore:
    """Learns three things, each of which a domain may give instead.

    The abstraction names the features and intents. It stays at version 0, which holds only the
    given ones, unless a `Discoverer` revises it. The options that are not scripted learn from the
    actors' single steps. The model learns from their tries of whole options, and plans.
    """

    def __init__(
        self,
        models: Callable[[Abstraction], OnlineModel],
        abstraction: Abstraction,
        discoverer: Discoverer | None,
        options: "OptionLearner | None",
        is_learned: Sequence[bool],
        forgetting: float,
    ) -> None:
        """
        Args:
            models: Makes a new model for each version of the abstraction.
            abstraction: Version 0.
            discoverer: None if the features and intents stay as they were given.
            options: None if all options are scripted, and none can be discovered.
            is_learned: For each option that was given, whether it is learned.
            forgetting: A learned option's try at step t counts for (t / now) to this power.
        """
        self._models, self._discoverer, self._options = models, discoverer, options
        self._is_learned, self._forgetting = is_learned, forgetting
        self._steps = 0  # of all tries so far, by which their age is measured
        self._guidance = Guidance()
        self._begin(abstraction)

    @property
    def set_size(self) -> int:
        return self._model.set_size

    def read(self, arrays: Arrays) -> Block:
        if not self._discoverer:
            return self._model.learner.read(arrays)
        self._current_tries(block := Stamped.checked(arrays))
        return block

    def update(self, batch: Experience | Calls | Stamped) -> dict[str, float]:
        self._grow_older(int(batch.steps.sum()))
        if not isinstance(batch, Stamped):
            return self._model.update(batch, self._steps)
        return self._update_and_discover(batch)

    def read_steps(self, arrays: Arrays) -> SingleSteps:
        assert self._options
        columns = {name: x for name, x in arrays.items() if name != ACHIEVED}
        return SingleSteps(self._options.read(columns), arrays.get(ACHIEVED))

    def update_options(self, trajectory: Trajectory) -> list[dict[str, float]]:
        """Learns from single steps, which are raw, and so hold under every abstraction."""
        assert self._options
        return [{"option_loss": loss} for loss in self._options.learn(trajectory)]

    def guidance(self) -> Guidance:
        plan, weights = self._model.plan(), self._options.policy if self._options else None
        if plan is not self._guidance.plan or weights is not self._guidance.options:
            self._guidance = Guidance(plan, self._model.version, self._abstraction, weights)
        return self._guidance

    def knowledge(self) -> Knowledge:
        options = self._options
        return Knowledge(
            model=self._model.learner.save() | {"kind": np.array("rules")},
            abstraction=self._abstraction,
            options=options.policy if options else None,
            notes=tuple(options.hindsight.notes) if options and options.hindsight else (),
        )

    def save(self) -> Arrays:
        arrays = self._model.save() | self._abstraction.arrays() | {"steps": np.array(self._steps)}
        if self._discoverer:
            arrays |= nest("discovery", self._discoverer.save())
        if self._options:
            arrays |= nest("options", self._options.save())
        return arrays

    def restore(self, arrays: Arrays) -> None:
        self._steps = int(arrays["steps"])
        if self._options:
            self._options.restore(unnest("options", arrays))
        if self._discoverer:
            self._begin(_stored_abstraction(arrays))
            self._discoverer.restore(unnest("discovery", arrays))
        self._model.restore(arrays)

    def inherit(self, arrays: Arrays) -> None:
        if self._discoverer:  # first, so that the inherited steps are labelled by its intents
            self._begin(_stored_abstraction(arrays).inherited())
        if self._options and (own := unnest("options", arrays)):
            self._options.inherit(own)
            self._steps = int(arrays["steps"])
        if self._discoverer and self._options:
            self._discoverer.inherit(self._options.steps)
            self._options.search_again()
        self._model.learner.inherit(arrays)

    @property
    def _features_learner(self) -> ModelLearner:
        """Options are learned, and features discovered, only where there are no objects."""
        learner = self._model.learner
        assert isinstance(learner, ModelLearner)
        return learner

    def _grow_older(self, steps: int) -> None:
        """Learned options improve, so their old tries fade. They change ever more slowly, so the
        memory grows with the run. What scripted options have done is never forgotten."""
        before, self._steps = self._steps, self._steps + steps
        if before and self._options:
            is_learned = [*self._is_learned, *[True] * len(self._abstraction.intents)]
            keep = (before / self._steps) ** self._forgetting
            self._features_learner.forget(np.where(is_learned, keep, 1))

    def _update_and_discover(self, block: Stamped) -> dict[str, float]:
        """The model counts a try only if its actor had the present abstraction, and was not
        exploring within the option."""
        discoverer, options, figures = self._discoverer, self._options, {}
        assert discoverer and options
        step = discoverer.step_in_run(options.steps)
        if (tries := self._current_tries(block)) is not None and not block.explored.all():
            figures = self._model.update(tries.rows(~block.explored), step)
        if discoverer.is_due(step):
            old, learner = self._abstraction, self._features_learner
            steps, labels = options.newest_steps(discoverer.mined_bytes)
            if (new := discoverer.revised(old, step, steps, labels, learner.rules)) != old:
                options.change_to(new)
                self._begin(new)
                self._features_learner.take_over(learner, discoverer.renaming(old, new))
        return figures

    def _current_tries(self, block: Stamped) -> Experience | None:
        """The block's rows, if they were collected under the present abstraction."""
        if block.stamp != self._abstraction.stamp:
            return None
        return Experience.checked(block.columns, self._model.learner.task)

    def _begin(self, abstraction: Abstraction) -> None:
        """Each version of the abstraction has a model of its own, which starts empty."""
        self._abstraction, self._model = abstraction, self._models(abstraction)
        if self._options:
            self._options.use(abstraction)


def _stored_abstraction(arrays: Arrays) -> Abstraction:
    if (abstraction := Abstraction.of(arrays)).is_fixed:
        raise UsageError("The stored run was made with --no-discover, and this one is not.")
    return abstraction
