"""When the features and intents are revised in a run, and what is kept in order to revise them."""

from typing import NamedTuple

import numpy as np

from ...envs.simulators.labels import COMPLETED
from ...envs.simulators.trajectory import StepTask, Trajectory
from ...store.arrays import Arrays, Stateful, unnest
from .abstraction import Abstraction
from .first_rewards import best_paid, first_time_share
from .revision import revise
from .rules import REWARDED
from .settings import Discovering
from .tries import GivenParts, KeptTries


class Timetable(NamedTuple):
    """It counts steps and not seconds, so that a seed fixes when revisions take place."""

    due: int  # the step of the next revision
    inherited: int = 0  # steps that the options learned from in another run


class Discoverer(Stateful):
    """Revises the abstraction from time to time, by the newest single steps and tries.

    Attributes:
        mined_bytes: How much of the newest single steps a revision searches.
    """

    STATE = ("_kept", "_timetable")

    def __init__(
        self,
        task: StepTask,
        given: GivenParts,
        settings: Discovering,
        significance: float,
        may_skip_plan: bool,
    ) -> None:
        """
        Args:
            task: The spaces of observations and actions.
            given: What the domain has before anything is found.
            settings: The thresholds.
            significance: That of the test for rewards which come only once in an episode.
            may_skip_plan: Whether a policy may keep to one option. That takes options with a
                memory, and a domain that gives none which would be passed over.
        """
        self._task, self._given, self._settings = task, given, settings
        self._significance, self._may_skip_plan = significance, may_skip_plan
        self._kept = KeptTries(settings.kept_tries, given)
        self._timetable = Timetable(settings.discovery_start)
        self.mined_bytes = settings.mined_megabytes * 2**20

    @property
    def tries(self) -> KeptTries:
        """The newest tries of options, in the terms of the latest abstraction."""
        return self._kept

    def step_in_run(self, learned_steps: int) -> int:
        """Of all steps that the options have learned from, how many were taken in this run."""
        return learned_steps - self._timetable.inherited

    def is_due(self, step: int) -> bool:
        return step >= self._timetable.due

    def revised(
        self, old: Abstraction, step: int, steps: Trajectory, labels: np.ndarray
    ) -> Abstraction:
        """The next version, or `old` if nothing changes. The kept tries are put into its terms.

        Args:
            old: The version in use.
            step: The environment steps of this run so far.
            steps: The newest single steps.
            labels: [N, heads]: what each of them did to the intent of each head of the options.
        """
        due = int(step * (1 + self._settings.discovery_growth)) + 1
        self._timetable = self._timetable._replace(due=due)
        given = self._given_completions(steps, labels)
        new = revise(old, step, steps, self._kept, self._task, self._settings, given)
        if new != old:
            self._kept.translate(old, new)
        return new

    def sole_option(self, abstraction: Abstraction) -> int | None:
        """The option that a policy is to keep to in place of the plan, if there is one.

        That is so where many rewards come only the first time in an episode. The options that
        pursue rewards can remember what was done, and the plan cannot. Actors still follow it.
        """
        least, tries = self._settings.first_time_share, self._kept.since(-1)
        if tries is None or not (least and self._may_skip_plan and abstraction.intents):
            return None
        usual_reward = abstraction.usual_reward
        if first_time_share(tries, self._kept.blocks, self._significance, usual_reward) < least:
            return None
        intents = enumerate(abstraction.intents, len(self._given.is_learned))
        return best_paid(tries, [0, *(option for option, x in intents if x.rule.kind == REWARDED)])

    def inherit(self, arrays: Arrays, learned_steps: int) -> None:
        """Takes over another run's tries, loosely. The timetable begins again."""
        self._kept.restore(unnest("kept", arrays))
        self._kept.loosen(self._settings.inherited_share)
        self._timetable = self._timetable._replace(inherited=learned_steps)

    def _given_completions(self, steps: Trajectory, labels: np.ndarray) -> dict[str, np.ndarray]:
        """For each given name, the steps [N] that are known to complete it. Of several completions
        in a row, the first counts."""
        completions = dict.fromkeys(self._given.names, np.zeros(steps.size, bool))
        for intent, completed in zip(self._given.pursued, labels.T == COMPLETED, strict=False):
            completions[intent] = completed & np.roll(steps.acted & ~completed, 1)
        return completions
