"""The learner of options whose intents come and go. Each intent in use has a slot, and its head."""

import numpy as np

from ...envs.simulators.abstraction import Abstraction
from ...envs.simulators.experience import Features
from ...envs.simulators.rules import REWARDED
from ...envs.simulators.trajectory import StepTask, Trajectory
from ..interface import Training
from .buffer import Labelled
from .learner import Label, OptionLearner
from .learning import with_blank_heads
from .settings import OptionLearning

CHUNK_BYTES = 2**25  # of steps that are labelled anew at a time


class SlotLearner(OptionLearner):
    """The network keeps its shape, and a mask keeps empty slots out of the loss. So a change of
    intents compiles nothing, except the first: while none is in use, their targets are skipped."""

    def __init__(
        self,
        task: StepTask,
        label: Label,
        abstraction: Abstraction,
        settings: OptionLearning,
        training: Training,
    ) -> None:
        """`label` is for the intents that were given, whose heads come before the slots."""

        def padded(before: Features, after: Features) -> list[int]:
            return [*label(before, after), *[0] * abstraction.slots]

        self.abstraction = abstraction
        super().__init__(task, padded if abstraction.first_slot else None, settings, training)
        self.use(abstraction)

    @property
    def steps(self) -> int:
        """All that it has learned from."""
        return self._progress.steps

    def newest_steps(self, most_bytes: int) -> Labelled:
        return self._buffer.newest(most_bytes)

    def use(self, abstraction: Abstraction) -> None:
        """Takes on the intents that its weights and labels already stand for."""
        self.abstraction = abstraction
        heads = [*range(abstraction.first_slot), *(x.slot for x in abstraction.intents)]
        self._in_use = np.isin(np.arange(self._task.num_intents), np.array(heads, int))

    def change_to(self, abstraction: Abstraction) -> None:
        """A new intent starts with a blank head, and learns at once from all kept steps."""
        old = {x.slot: x.rule for x in self.abstraction.intents}
        new = {x.slot: x.rule for x in abstraction.intents}
        changed = np.array([old.get(x) != new.get(x) for x in range(self._task.num_intents)])
        self.use(abstraction)
        if changed.any():
            self._state = with_blank_heads(self._state, changed, self._settings.intent_prior)
            self._progress.completions[changed] = self._progress.repeats[changed] = 0
            self._progress.count(self._buffer.relabel(self._labels, CHUNK_BYTES) * changed)
        self._publish()

    def search_again(self) -> None:
        """In a new world, where earlier completions are no reason to stop."""
        self._progress.completions[:] = self._progress.repeats[:] = 0
        self._publish()

    @property
    def _has_intents(self) -> bool:
        return bool(self.abstraction.first_slot or self.abstraction.intents)

    def _add(self, steps: Trajectory) -> None:
        super()._add(steps)
        if not (self._has_intents or self._task.pursues_reward):  # all options are scripted so far
            self._progress.owed = 0

    def _labels(self, steps: Trajectory) -> np.ndarray:
        completed = super()._labels(steps)
        for intent in self.abstraction.intents:
            completed[:, intent.slot] = intent.rule.labels(steps, self._task)
        return completed

    def _publish(self) -> None:
        """Adds the share of their tries in which the options that are after reward search."""
        super()._publish()
        settings, intents = self._settings, self.abstraction.intents
        rewards = sum(
            self._progress.completions[x.slot] for x in intents if x.rule.kind == REWARDED
        )
        share = settings.exploration_completions / max(
            settings.exploration_completions + rewards, 1
        )
        self.policy["searches"] = np.array(max(share, settings.random_actions) * bool(intents))
