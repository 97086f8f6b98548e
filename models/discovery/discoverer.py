"""When the features and intents are revised in a run, and what is kept in order to revise them."""

from typing import NamedTuple

import numpy as np

from ...envs.simulators.labels import COMPLETED
from ...envs.simulators.trajectory import StepTask, Trajectory
from ...store.arrays import Stateful
from ..rules.history import Renaming
from ..rules.learner import RuleLearner
from .abstraction import Abstraction, Discovery
from .revision import GivenParts, revise
from .rules import MOST_VALUES
from .settings import Discovering


class Timetable(NamedTuple):
    """It counts steps and not seconds, so that a seed fixes when revisions take place."""

    due: int  # the step of the next revision
    inherited: int = 0  # steps that the options learned from in another run


class Discoverer(Stateful):
    """Revises the abstraction from time to time, by the newest single steps and tries.

    Attributes:
        mined_bytes: How much of the newest single steps a revision searches.
    """

    STATE = ("_timetable",)

    def __init__(self, task: StepTask, given: GivenParts, settings: Discovering) -> None:
        """
        Args:
            task: The spaces of observations and actions.
            given: What the domain has before anything is found.
            settings: The thresholds.
        """
        self._task, self._given, self._settings = task, given, settings
        self._timetable = Timetable(settings.discovery_start)
        self.mined_bytes = settings.mined_megabytes * 2**20

    def step_in_run(self, learned_steps: int) -> int:
        """Of all steps that the options have learned from, how many were taken in this run."""
        return learned_steps - self._timetable.inherited

    def is_due(self, step: int) -> bool:
        return step >= self._timetable.due

    def revised(
        self, old: Abstraction, step: int, steps: Trajectory, labels: np.ndarray, rules: RuleLearner
    ) -> Abstraction:
        """The next version, or `old` if nothing changes.

        Args:
            old: The version in use.
            step: The environment steps of this run so far.
            steps: The newest single steps.
            labels: [N, heads]: what each of them did to the intent of each head of the options.
            rules: Those of the model under `old`, which judge the features.
        """
        due = int(step * (1 + self._settings.discovery_growth)) + 1
        self._timetable = self._timetable._replace(due=due)
        completions = self._given_completions(steps, labels)
        return revise(old, step, steps, self._task, self._settings, completions, rules, self._given)

    def renaming(self, old: Abstraction, new: Abstraction) -> Renaming:
        """How tries carry over to a new version. A new feature is taken to have had its usual
        value, which is nearly true, as it is found once it has changed a few times."""

        def places(before: list[Discovery], after: list[Discovery], first: int) -> list[int]:
            known = {x.rule: place for place, x in enumerate(before, first)}
            return [known.get(x.rule, -1) for x in after]

        own, options = self._given.features, len(self._given.is_learned)
        features = [*range(own), *places(old.features, new.features, own)] or [-1]
        usual = [*[0] * own, *(int(x.usual % MOST_VALUES) for x in new.features)] or [0]
        found = places(old.intents, new.intents, options)
        given = range(len(old.intents), len(old.intents) + self._given.intents)
        intents = [*places(old.intents, new.intents, 0), *given]
        return Renaming(*map(np.array, (features, usual, [*range(options), *found], intents)))

    def inherit(self, learned_steps: int) -> None:
        """Begins the timetable again, for options that have learned so many steps elsewhere."""
        self._timetable = self._timetable._replace(inherited=learned_steps)

    def _given_completions(self, steps: Trajectory, labels: np.ndarray) -> dict[str, np.ndarray]:
        """For each given name, the steps [N] that are known to complete it. Of several completions
        in a row, the first counts."""
        completions = dict.fromkeys(self._given.names, np.zeros(steps.size, bool))
        for intent, completed in zip(self._given.pursued, labels.T == COMPLETED, strict=False):
            completions[intent] = completed & np.roll(steps.acted & ~completed, 1)
        return completions
