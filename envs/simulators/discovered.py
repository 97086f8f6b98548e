"""A simulator under one version of what a run has discovered."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ..inputs import UsageError, unknown
from ..intents import Intent
from .abstraction import Abstraction
from .experience import Features
from .observation_spec import ObservationSpec
from .rules import BECOMES, FALLS, MOST_VALUES, RISES, Rule, is_picture, readable_parts
from .simulator import PURSUIT, Named, Simulator
from .skills import Learned, untrained
from .trajectory import StepTask
from .trees import name_of


@dataclass(frozen=True, eq=False, kw_only=True)
class Discovered(Simulator):
    """It has the reward's option first, and then one for each intent in use.

    Its features and intents are about an episode's steps, so a `Tracker` reads them. The functions
    in `features` and `intents` know only one moment, and stand for their names.
    """

    base: Simulator  # as it was given
    abstraction: Abstraction

    @cached_property
    def step_task(self) -> StepTask:
        return _with_slots(self.base.step_task, self.abstraction.slots)

    def goal(self, name: str) -> Callable[[Named], bool]:
        """The states that an intent leads to. A count's are above, or below, its usual value."""
        abstraction = self.abstraction
        rules = {x.name: x.rule for x in abstraction.intents}
        if name not in rules:
            raise unknown("intent", name, rules or ["(none were found)"])
        if (rule := rules[name]).feature is None:
            raise UsageError(f"{name!r} is no state. For the reward, use load_policy.")
        feature = next(x for x in abstraction.features if x.rule == rule.feature)
        if rule.kind in (RISES, FALLS):
            usual = feature.usual % MOST_VALUES
            return lambda state: rule.holds(usual, None, state[feature.name], None)
        events = list(feature.rule.events.values())
        wanted = 1 + events.index(rule) if events else rule.after % MOST_VALUES
        return lambda state: state[feature.name] == wanted


def can_discover(simulator: Simulator, floats: bool = True) -> bool:
    """Whether all was left to be found, and the observation has something that rules can read."""
    return simulator.is_open and bool(readable_parts(simulator.step_task.observations, floats))


def notes_on_pictures(spec: ObservationSpec) -> list[str]:
    return [
        f"{name_of(part.path)!r} is a picture. Options see it, but discovery finds no features or "
        "intents in pictures."
        for part in spec.parts
        if is_picture(part)
    ]


def simulator_of(plan: Mapping[str, np.ndarray], simulator: Simulator) -> Simulator:
    """The simulator with the features and intents that a plan, snapshot or checkpoint is about."""
    abstraction = Abstraction.of(plan)
    return simulator if abstraction is None else under(abstraction, simulator)


@lru_cache(maxsize=8)
def under(abstraction: Abstraction, simulator: Simulator) -> Discovered:
    base = simulator.base if isinstance(simulator, Discovered) else simulator
    spec, names = base.step_task.observations, [x.name for x in abstraction.intents]
    sizes = {x.name: _size(x.rule, spec) for x in abstraction.features} or base.sizes

    def at_the_start(observation: Any, info: dict) -> dict[str, int]:
        (tracker := Tracker(abstraction, spec)).see(observation, None, None)
        return dict(zip(sizes, tracker.features, strict=True))

    categories = {x.rule.feature for x in abstraction.intents if x.rule.kind == BECOMES}
    value_names = {
        x.name: ("no", *x.rule.events) if x.rule.events else tuple(map(str, range(sizes[x.name])))
        for x in abstraction.features
        if x.rule.events or x.rule in categories
    }
    own = {
        "features": at_the_start,
        "sizes": sizes,
        "value_names": value_names,
        "options": (*base.options, *(untrained(x, Learned(x), base.action_spec) for x in names)),
        "intents": {**dict.fromkeys(names, Intent(lambda *_: False)), **base.intents},
        "learned": dict(enumerate([PURSUIT, *names])),
    }
    given = {field.name: getattr(base, field.name) for field in fields(Simulator)}
    return Discovered(**given | own, base=base, abstraction=abstraction)


class Tracker:
    """Follows an episode step by step.

    Attributes:
        features: Their values now.
        completed: For each intent in use, whether the latest step has completed it.
    """

    features: Features
    completed: list[bool]

    def __init__(self, abstraction: Abstraction, spec: ObservationSpec) -> None:
        self._spec, self._features = spec, [x.rule for x in abstraction.features]
        self._intents = [x.rule for x in abstraction.intents]
        self._values = {x.component: 0 for x in abstraction.rules if x.component}
        self._events = {x: list(x.events.values()) for x in self._features if x.events}
        self._remembered = dict.fromkeys(self._events, 0)

    def see(self, observation: Any, action: Any, reward: float | None) -> None:
        """As for `OptionSet.see`."""
        arrays = [x[None] for x in self._spec.arrays(observation)] if self._values else []
        before, after = self._values, {x: x.read(self._spec, arrays).item() for x in self._values}
        paid = np.float32(-np.inf if reward is None else reward)  # rounded as the learner gets it

        def holds(rule: Rule) -> bool:
            around = (x[rule.component] if rule.component else 0 for x in (before, after))
            return action is not None and bool(rule.holds(next(around), action, next(around), paid))

        if action is None:
            self._remembered = dict.fromkeys(self._events, 0)
        for feature, events in self._events.items():
            for value, event in enumerate(events, 1):
                if holds(event):
                    self._remembered[feature] = value
        self._values, self.completed = after, list(map(holds, self._intents))
        self.features = tuple(map(self._value, self._features)) or (0,)

    def _value(self, feature: Rule) -> int:
        if feature in self._remembered or feature.component is None:
            return self._remembered[feature]
        size = _size(feature, self._spec)
        return min(int(self._values[feature.component]) % MOST_VALUES, size - 1)


@lru_cache(maxsize=256)
def _size(feature: Rule, spec: ObservationSpec) -> int:
    if feature.events or not feature.component:
        return 1 + len(feature.events)
    return feature.component.size(spec)


@lru_cache(maxsize=8)
def _with_slots(task: StepTask, slots: int) -> StepTask:
    """The same object for every version, as compiled networks are remembered by it."""
    return replace(task, num_intents=slots)
