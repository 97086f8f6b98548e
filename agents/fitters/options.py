"""Learning options, beside any fitter of a simulator's model and affordances."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ...envs.inputs import UsageError
from ...envs.simulators.experience import Experience
from ...envs.simulators.stretches import StepTask, Stretch
from ...models.interface import Arrays, Training, nest, unnest, weights_of
from ...models.options.learning import favouring_completions, option_trainer
from ..learner import Fitter
from ..messages import OPTIONS, Block

AVERAGING = 0.25  # the newest weights' share in the published ones, which are less noisy
FORGETTING = 2  # a try at step t counts for (t / now) to this power


class Forgetful(Fitter, Protocol):
    def forget(self, keep: np.ndarray) -> None:
        """Each try of an option so far is to count for `keep` [O] of what it did."""
        ...


class OptionsFitter:
    """Adds the options' weights to all that `fitter` publishes and saves.

    Options improve, so it makes `fitter` forget their old tries. The memory grows with the run,
    as they change ever more slowly. What scripted options have done is never forgotten.
    """

    def __init__(self, fitter: Forgetful, task: StepTask, options: int, training: Training) -> None:
        self._fitter, self._task, self._training = fitter, task, training
        self._is_learned = np.isin(np.arange(options), task.options)
        self._trainer = option_trainer(task, training)
        self._weights = weights_of(self._trainer)
        self._steps = self._rounds = 0
        self._guidance: Arrays = {}
        self._made_of: tuple[Arrays, Arrays] = {}, {}

    @property
    def set_size(self) -> int:
        return self._fitter.set_size

    def read(self, arrays: Arrays) -> Block:
        return self._fitter.read(arrays)

    def update(self, batch: Experience) -> dict[str, float]:
        before, self._steps = self._steps, self._steps + int(batch.steps.sum())
        if before:
            self._fitter.forget(np.where(self._is_learned, (before / self._steps) ** FORGETTING, 1))
        return self._fitter.update(batch)

    def forget(self, keep: np.ndarray) -> None:
        self._fitter.forget(keep)

    def practise(self, stretches: Sequence[Arrays]) -> dict[str, float]:
        """One round of updates, on about as many rows as the stretches have."""
        steps = Stretch.joined([Stretch.checked(arrays, self._task) for arrays in stretches])
        rng = np.random.default_rng([self._training.seed, self._rounds, *b"practice"])
        batch = self._training.batch_size
        rows = favouring_completions(steps, max(round(steps.size / batch), 1) * batch, rng)
        losses = self._trainer.fit(rows, np.ones(rows.size, np.float32))
        self._rounds += 1
        share, new = max(AVERAGING, 1 / self._rounds), weights_of(self._trainer)
        self._weights = {name: x + share * (new[name] - x) for name, x in self._weights.items()}
        return losses

    def guidance(self) -> Arrays:
        plan, weights = self._fitter.guidance(), self._weights
        if plan is not self._made_of[0] or weights is not self._made_of[1]:
            self._guidance, self._made_of = plan | nest(OPTIONS, weights), (plan, weights)
        return self._guidance

    def knowledge(self) -> Arrays:
        return self._fitter.knowledge() | nest(OPTIONS, self._weights)

    def save(self) -> Arrays:
        own = nest("trainer", self._trainer.save()) | self._weights
        own["counters"] = np.array([self._steps, self._rounds])
        return self._fitter.save() | nest(OPTIONS, own)

    def restore(self, arrays: Arrays) -> None:
        self._restore_options(arrays)
        self._fitter.restore(arrays)

    def inherit(self, arrays: Arrays) -> None:
        self._restore_options(self.save() | arrays)
        self._fitter.inherit(arrays)

    def _restore_options(self, arrays: Arrays) -> None:
        own = unnest(OPTIONS, arrays)
        if any(name not in own or own[name].shape != x.shape for name, x in self._weights.items()):
            raise UsageError(
                "The checkpoint's learned options do not fit this domain: its observations, "
                "actions or Learned options differ."
            )
        self._trainer.restore(unnest("trainer", own))
        self._weights = {name: own[name] for name in self._weights}
        self._steps, self._rounds = own["counters"].tolist()
