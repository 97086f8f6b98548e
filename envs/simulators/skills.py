"""Options in a simulator, and their execution one action at a time."""

import operator
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..tables.custom import Follow
from .faults import ERRORS, SimulatorFault, raised

Steps = Generator[Any, tuple[Any, dict], Any]
"""Yields an action, is sent the (observation, info) that follows, and returns to end."""


@dataclass(frozen=True)
class Skill:
    """A scripted option. `script(observation, info)` is a generator: it yields an action, gets
    the next `(observation, info)` back, and returns to end. It is cut off after `max_steps`."""

    script: Callable[[Any, dict], Steps]
    max_steps: int | None = None


@dataclass(frozen=True)
class Learned:
    """An option whose policy is learned. It ends on the step that completes the named `intent`,
    or after `max_steps`."""

    intent: str
    max_steps: int = 25


class Behaviour(NamedTuple):
    """What every kind of option comes down to."""

    name: str
    begin: Callable[[Any, dict, np.random.Generator], Steps]
    max_steps: int


def scripted(name: str, skill: Skill, cap: int) -> Behaviour:
    return Behaviour(name, lambda seen, info, rng: skill.script(seen, info), skill.max_steps or cap)


def untrained(name: str, learned: Learned, actions: range) -> Behaviour:
    """Stands in for a learned option where there are no weights, as in a domain's trial."""

    def once(observation: Any, info: dict, rng: np.random.Generator) -> Steps:
        yield actions[rng.integers(len(actions))]

    return Behaviour(name, once, int(learned.max_steps))


def primitive(action: int) -> Behaviour:
    def once(observation: Any, info: dict, rng: np.random.Generator) -> Steps:
        yield action

    return Behaviour(f"action_{action}", once, 1)


def following(name: str, follow: Follow, actions: range, cap: int) -> Behaviour:
    def at(part: Any, observation: Any) -> Any:
        if callable(part):
            return part(observation)
        return part[observation] if np.ndim(part) else part

    def steps(observation: Any, info: dict, rng: np.random.Generator) -> Steps:
        while True:
            action = at(follow.policy, observation)
            if np.ndim(action) == 1 and len(action) == len(actions):
                action = actions[_draw(name, np.asarray(action, float), rng)]
            observation, _ = yield action
            if not 0 <= (ending := float(at(follow.termination, observation))) <= 1:
                raise SimulatorFault(
                    f"The termination of {name!r} gave {ending:g}: no probability."
                )
            if rng.random() < ending:
                return

    return Behaviour(name, steps, int(follow.max_steps or cap))


def _draw(name: str, chances: np.ndarray, rng: np.random.Generator) -> int:
    if not (chances.min() >= 0 and abs(chances.sum() - 1) < 1e-3):
        raise SimulatorFault(f"The policy of {name!r} gave {chances}, which do not sum to one.")
    return int(rng.choice(len(chances), p=chances / chances.sum()))


class Execution:
    """One option, from its start to its end."""

    def __init__(self, behaviour: Behaviour, actions: range, rng: np.random.Generator) -> None:
        self._behaviour, self._actions, self._rng = behaviour, actions, rng
        self._steps: Steps | None = None
        self.duration = 0

    def next_action(self, observation: Any, info: dict) -> int | None:
        """None once the option has ended, which may be before its first action."""
        name, begin, max_steps = self._behaviour
        if self.duration >= max_steps:
            return None
        try:
            if self._steps is None:
                self._steps = _generator(name, begin(observation, info, self._rng))
                given = next(self._steps)
            else:
                given = self._steps.send((observation, info))
        except StopIteration:
            return None
        except ERRORS as error:
            raise raised(f"The option {name!r}", error) from error
        self.duration += 1
        return self._legal(given)

    def _legal(self, given: Any) -> int:
        try:
            if (action := operator.index(given)) in self._actions:
                return action
        except TypeError:
            pass
        what = "no action" if given is None else f"the illegal action {given!r}"
        raise SimulatorFault(
            f"The option {self._behaviour.name!r} gave {what}. The environment's actions are the "
            f"whole numbers from {self._actions[0]} to {self._actions[-1]}."
        )


def _generator(name: str, steps: Any) -> Steps:
    if not hasattr(steps, "send"):
        raise SimulatorFault(
            f"The skill {name!r} yields no action: it returned {steps!r:.60}. Make it a "
            "generator, with `observation, info = yield action`."
        )
    return steps
