"""Options in a simulator, and their execution one action at a time."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .action_spec import ActionSpec
from .faults import ERRORS, SimulatorFault, raised
from .objects import Sight, in_words
from .spaces import is_text, leaves
from .trajectory import StepTask

Steps = Generator[Any, tuple[Any, dict], Any]
"""Yields an action, is sent the (observation, info) that follows, and returns to end."""


@dataclass(frozen=True)
class Skill:
    """A scripted option.

    Args:
        script: `script(observation, info)` is a generator: it yields an action, gets the next
            `(observation, info)` back, and returns to end.
        max_steps: It is cut off after this many. Default: the episode's limit.
        parameters: In a world of objects, the type of each parameter by its name. The script then
            gets an object's name for each, in this order: `script(observation, info, x, y)`.
    """

    script: Callable[..., Steps]
    max_steps: int | None = None
    parameters: Mapping[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class LoadedSkill(Skill):
    """A learned option of another run, used as a skill.

    Its script takes a random generator as a third argument.
    """

    task: StepTask = field(kw_only=True)  # of that run

    def check(self, name: str, actions: ActionSpec, observation_space: Any) -> None:
        """Refuses an environment whose spaces differ from those that the option learned in."""
        own, seen = self.task.actions, self.task.observations
        if not np.array_equal(ActionSpec(own.space).is_whole, actions.is_whole):
            raise _misfit(name, "actions", own.space, actions.space)
        given = dict(leaves(observation_space))
        for part in seen.parts:
            leaf = given.get(part.path)
            if not (is_text(leaf) if part.is_text else getattr(leaf, "shape", None) == part.shape):
                raise _misfit(name, "observations", seen.space, observation_space)


def _misfit(name: str, what: str, learned: Any, given: Any) -> SimulatorFault:
    return SimulatorFault(
        f"The option {name!r} was learned with the {what} {learned!r:.200}, and this environment "
        f"has {given!r:.200}. A Gymnasium wrapper can make them alike."
    )


@dataclass(frozen=True)
class Learned:
    """An option whose policy is learned.

    Args:
        intent: The name of what it pursues, and ends on completing. With none, it pursues the
            environment's reward.
        max_steps: It is cut off after this many.
    """

    intent: str | None = None
    max_steps: int = 25


class Behaviour(NamedTuple):
    """The form in which every kind of option is executed: scripted, followed or learned.

    `begin` starts the generator of its actions, from an observation, an info and a random
    generator. A skill with `parameters`, which are pairs of a name and a type, draws its arguments
    at random unless it is `called` on some.
    """

    name: str
    begin: Callable[..., Steps]
    max_steps: int
    parameters: tuple[tuple[str, str], ...] = ()

    def called(self, arguments: tuple[str, ...]) -> "Behaviour":
        """The skill on these objects, by the name of that call, such as "pick(cup)"."""
        if not arguments:
            return self
        begin = partial(self.begin, arguments=arguments)
        return Behaviour(in_words((self.name, *arguments)), begin, self.max_steps)


def _no_action() -> Steps:
    yield from ()


def with_parameters(name: str, skill: Skill, cap: int, sight: Sight) -> Behaviour:
    """A skill of a world of objects. With no object of some parameter's type it takes no action."""

    def begin(seen: Any, info: dict, rng: np.random.Generator, arguments: Any = None) -> Steps:
        arguments = arguments or sight.scene((), seen, info).drawn(skill.parameters.values(), rng)
        return skill.script(seen, info, *arguments) if arguments else _no_action()

    return Behaviour(name, begin, skill.max_steps or cap, tuple(skill.parameters.items()))


def scripted(name: str, skill: Skill, cap: int) -> Behaviour:
    script: Any = skill.script
    begin = script if isinstance(skill, LoadedSkill) else lambda seen, info, _: script(seen, info)
    return Behaviour(name, begin, skill.max_steps or cap)


def untrained(name: str, learned: Learned, actions: ActionSpec) -> Behaviour:
    """A stand-in for a learned option that has no weights yet. It takes one random action."""

    def once(observation: Any, info: dict, rng: np.random.Generator) -> Steps:
        yield actions.sample(info, rng)

    return Behaviour(name, once, int(learned.max_steps))


def primitive(action: int) -> Behaviour:
    def once(observation: Any, info: dict, rng: np.random.Generator) -> Steps:
        yield action

    return Behaviour(f"action_{action}", once, 1)


class Execution:
    """One execution of an option, which gives its actions one at a time until it ends."""

    def __init__(self, behaviour: Behaviour, actions: ActionSpec, rng: np.random.Generator) -> None:
        self._behaviour, self._actions, self._rng = behaviour, actions, rng
        self._steps: Steps | None = None
        self.duration = 0

    def next_action(self, observation: Any, info: dict) -> Any:
        """The option's next action, or None once it has ended.

        An option may end before its first action. It also ends if it chooses an action that the
        environment's mask forbids.
        """
        name, begin, max_steps, _ = self._behaviour
        if self.duration >= max_steps:
            return None
        try:
            if self._steps is None:
                self._steps = _generator(name, begin(observation, info, self._rng))
                action = self._legal(next(self._steps))
            else:
                action = self._legal(self._steps.send((observation, info)))
            if not self._actions.allows(action, info):
                return None
        except StopIteration:
            return None
        except ERRORS as error:
            raise raised(f"The option {name!r}", error) from error
        self.duration += 1
        return action

    def _legal(self, given: Any) -> Any:
        if (action := self._actions.checked(given)) is not None:
            return action
        what = "no action" if given is None else f"the illegal action {given!r}"
        raise SimulatorFault(
            f"The option {self._behaviour.name!r} gave {what}. The environment's actions are "
            f"{self._actions.describe()}."
        )


def _generator(name: str, steps: Any) -> Steps:
    if not hasattr(steps, "send"):
        raise SimulatorFault(
            f"The skill {name!r} yields no action: it returned {steps!r:.60}. Make it a "
            "generator, with `observation, info = yield action`."
        )
    return steps
