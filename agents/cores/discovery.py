"""Revising the features and intents as a run goes on, above any core of counts."""

from collections.abc import Callable

import numpy as np

from ...envs.inputs import UsageError
from ...envs.simulators.abstraction import Abstraction
from ...envs.simulators.experience import Experience
from ...models.discovery.settings import Discovering
from ...models.discovery.tries import Given, Tries
from ...models.options.slots import SlotLearner
from ...store.arrays import Arrays, Stateful, nest, unnest
from ..messages import EXPLORED, Stamped
from .options import Forgetful

Revise = Callable[[Abstraction, int, Tries], Abstraction]
"""From the version in use, the steps so far and the newest tries, to the next version."""


class Timetable(Stateful):
    """When the next revision is due. It counts steps, so a seed fixes that."""

    STATE = ("due", "inherited")

    def __init__(self, due: int) -> None:
        self.due, self.inherited = due, 0  # steps that the options learned from in another run


class DiscoveryCore:
    """Each version gets a new core, which learns at once from the tries that were kept.

    An actor's executed options count only if it had the present version, and was not exploring
    within them. Its single steps are raw, and so are as good as any.
    """

    def __init__(
        self,
        make: Callable[[Abstraction], Forgetful],
        revise: Revise,
        options: SlotLearner,
        settings: Discovering,
        given: Given,
        stand_in: Callable[[Abstraction, Tries], Arrays],
    ) -> None:
        """`stand_in` says what policies are to follow in place of the plan, if anything."""
        self._make, self._revise, self._options, self._settings = make, revise, options, settings
        self._tries, self._stand_in = Tries(settings.kept_tries, given), stand_in
        self._timetable = Timetable(settings.discovery_start)
        self._use(options.abstraction)

    @property
    def set_size(self) -> int:
        return self._core.set_size

    def read(self, arrays: Arrays) -> Stamped:
        self._current(block := Stamped.checked(arrays))
        return block

    def update(self, batch: Stamped) -> dict[str, float]:
        step, figures = self._options.steps - self._timetable.inherited, {}
        if (rows := self._current(batch)) is not None:
            explored = batch.columns[EXPLORED]
            figures = {} if explored.all() else self._core.update(rows.rows(~explored))
            self._tries.add(rows, step, explored)
        if step >= self._timetable.due:
            self._timetable.due = int(step * (1 + self._settings.discovery_growth)) + 1
            self._change_to(self._revise(self._abstraction, step, self._tries))
        return figures

    def forget(self, keep: np.ndarray) -> None:
        """`keep` is one number, for all the options that are learned."""
        self._fade(float(keep))
        self._tries.forget(float(keep))

    def guidance(self) -> Arrays:
        if (plan := self._core.guidance()) is not self._plan:
            self._plan, self._guidance = plan, plan | self._abstraction.arrays()
        return self._guidance

    def knowledge(self) -> Arrays:
        stand_in = self._stand_in(self._abstraction, self._tries)
        return self._core.knowledge() | self._abstraction.arrays() | stand_in

    def save(self) -> Arrays:
        own = nest("kept", self._tries.save()) | nest("timetable", self._timetable.save())
        return self._core.save() | self._abstraction.arrays() | nest("discovery", own)

    def restore(self, arrays: Arrays) -> None:
        self._use(self._stored(arrays))
        self._core.restore(arrays)
        self._tries.restore(unnest("discovery/kept", arrays))
        self._timetable.restore(unnest("discovery/timetable", arrays))

    def inherit(self, arrays: Arrays) -> None:
        self._use(self._stored(arrays).inherited())
        self._core.inherit(arrays)
        self._tries.restore(unnest("discovery/kept", arrays))
        self._tries.loosen(self._settings.inherited_share)
        self._timetable.inherited = self._options.steps
        self._options.search_again()

    def _current(self, block: Stamped) -> Experience | None:
        """Its rows, if they are of the version in use."""
        if block.stamp != self._abstraction.stamp:
            return None
        columns = {name: x for name, x in block.columns.items() if name != EXPLORED}
        return self._core.read(columns)  # pyright: ignore[reportReturnType]

    def _change_to(self, abstraction: Abstraction) -> None:
        if abstraction != self._abstraction:
            self._tries.translate(self._abstraction, abstraction)
            self._options.change_to(abstraction)
            self._use(abstraction)
            for rows, keep in self._tries.in_parts():
                self._core.update(rows)
                self._fade(keep)
            self._core.guidance()  # which fits the affordances, before any snapshot is taken

    def _fade(self, keep: float) -> None:
        is_learned = [*self._tries.given.is_learned, *[True] * len(self._abstraction.intents)]
        self._core.forget(np.where(is_learned, keep, 1))

    def _use(self, abstraction: Abstraction) -> None:
        self._abstraction, self._core = abstraction, self._make(abstraction)
        self._plan = self._guidance = Arrays()
        self._options.use(abstraction)

    def _stored(self, arrays: Arrays) -> Abstraction:
        if (abstraction := Abstraction.of(arrays)) is None:
            raise UsageError("The stored run was made with --no-discover, and this one is not.")
        return abstraction
