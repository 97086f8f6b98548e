"""A simulator under one version of what a run has discovered."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ...envs.affordances import Intent
from ...envs.inputs import UsageError, unknown
from ...envs.simulators.experience import Features
from ...envs.simulators.observation_spec import FEW_VALUES, ObservationSpec
from ...envs.simulators.simulator import Named, Simulator
from ...envs.simulators.skills import Learned, untrained
from ...envs.simulators.trajectory import StepTask
from .abstraction import Abstraction
from .rules import BECOMES, FALLS, HAPPENED, JUMPED, MOST_VALUES, RISES, Rule, rule_spec


@dataclass(frozen=True, eq=False, kw_only=True)
class Discovered(Simulator):
    """The given features and options come first, and the given intents last. Each intent that was
    found has an option.

    What was found is about an episode's steps, so a `Tracker` reads it. The functions in `features`
    and `intents` know only one moment, and stand for their names. Those that the user wrote get
    only the user's features.
    """

    base: Simulator  # as it was given
    abstraction: Abstraction

    @cached_property
    def step_task(self) -> StepTask:
        return _with_slots(self.base.step_task, self.abstraction.slots)

    def given(self, features: Features) -> Features:
        """The state in the terms of `base`."""
        return features[: len(self.base.sizes)] if self.has_features else (0,)

    def achieved(self, before: Features, options: Iterable[int], after: Features) -> list[bool]:
        return self.base.achieved(self.given(before), options, self.given(after))

    def succeeded(self, last: Features) -> bool | None:
        return self.base.succeeded(self.given(last))

    def affords(self, name: str, features: np.ndarray) -> np.ndarray:
        """A fixed set knows nothing of the options that were found, so it holds them all."""
        given = self.base.affords(name, features[:, : len(self.base.sizes)] * self.has_features)
        return np.pad(given, [(0, 0), (0, len(self.abstraction.intents))], constant_values=True)

    def goal(self, name: str) -> Callable[[Named], bool]:
        """The states that an intent leads to. A count's are above, or below, its usual value."""
        intents = {x.name: x for x in self.abstraction.intents}
        if name not in intents:
            if steps := [x.retired for x in self.abstraction.discoveries if x.name == name]:
                why = f"was retired at step {steps[-1]:,}" if steps[-1] else "is a feature"
                raise UsageError(f"{name!r} {why}. The intents are: {', '.join(intents)}.")
            raise unknown("intent", name, intents or ["(none were found)"])
        if (feature := (rule := intents[name].rule).feature) is None:
            raise UsageError(f"{name!r} is no state. For the reward, use load_policy.")
        key, events = feature.name(rule_spec(self.step_task)), list(feature.events.values())
        if key not in self.sizes:
            raise UsageError(f"{name!r} is no state, as {key} is no feature. Use load_option.")
        if rule.kind in (RISES, FALLS):
            found = next((x for x in self.abstraction.features if x.rule == feature), None)
            usual = found.usual % MOST_VALUES if found else intents[name].usual
            return lambda state: rule.holds(usual, None, state[key], None)
        if feature.kind == HAPPENED:
            return lambda state: state[key] > 0
        value = rule.after if key in self.base.sizes else rule.after % MOST_VALUES
        wanted = 1 + events.index(rule) if events else value
        return lambda state: state[key] == wanted


def under(abstraction: Abstraction, simulator: Simulator) -> Simulator:
    """The simulator with this version's features and intents beside those that were given."""
    return simulator if abstraction.is_fixed else _discovered(abstraction, simulator)


@lru_cache(maxsize=8)
def _discovered(abstraction: Abstraction, simulator: Simulator) -> Discovered:
    base = simulator.base if isinstance(simulator, Discovered) else simulator
    spec, names = rule_spec(base.step_task), [x.name for x in abstraction.intents]
    sizes = dict(base.sizes) if base.has_features or not abstraction.features else {}
    sizes |= {x.name: _size(x.rule, spec) for x in abstraction.features}

    def at_the_start(observation: Any, info: dict) -> dict[str, int]:
        (tracker := Tracker(abstraction, base)).see(observation, info, None, None)
        return dict(zip(sizes, tracker.features, strict=True))

    categories = {x.rule.feature for x in abstraction.intents if x.rule.kind == BECOMES}
    value_names = {
        x.name: ("no", *x.rule.events) if x.rule.events else tuple(map(str, range(sizes[x.name])))
        for x in abstraction.features
        if x.rule.kind == JUMPED or x.rule in categories
    }
    own = {
        "features": at_the_start,
        "sizes": sizes,
        "value_names": {**base.value_names, **value_names},
        "options": (*base.options, *(untrained(x, Learned(x), base.action_spec) for x in names)),
        "intents": {**dict.fromkeys(names, Intent(lambda *_: False)), **base.intents},
        "learned": {**base.learned, **dict(enumerate(names, base.num_options))},
    }
    given = {field.name: getattr(base, field.name) for field in fields(Simulator)}
    return Discovered(**given | own, base=base, abstraction=abstraction)


class Tracker:
    """Follows an episode step by step.

    Attributes:
        features: Their values now, the given ones first.
        completed: For each intent in use, whether the latest step has completed it.
    """

    features: Features
    completed: list[bool]

    def __init__(self, abstraction: Abstraction, base: Simulator) -> None:
        self._base, self._spec = base, rule_spec(base.step_task)
        self._features = [x.rule for x in abstraction.features]
        self._intents = [x.rule for x in abstraction.intents]
        self._values: dict[Any, float] = {x.component: 0 for x in abstraction.rules if x.component}
        self._events = {x: list(x.events.values()) for x in self._features if x.events}
        self._remembered = dict.fromkeys(self._events, 0)

    def see(self, observation: Any, info: dict, action: Any, reward: float | None) -> None:
        """As for `OptionSet.see`."""
        base, arrays = self._base, []
        given = base.read(observation, info) if base.has_features else ()
        if self._values:
            seen = base.step_task.observations.arrays(observation)
            arrays = [np.asarray(x)[None] for x in (*seen, *given)]
        before, after = self._values, {x: x.read(self._spec, arrays).item() for x in self._values}
        paid = -np.inf if reward is None else reward

        def step(rule: Rule) -> tuple:
            return before.get(rule.component, 0), action, after.get(rule.component, 0), paid

        if action is None:
            self._remembered = dict.fromkeys(self._events, 0)
        for feature, events in self._events.items() if action is not None else ():
            for value, event in enumerate(events, 1):
                if feature.kind == HAPPENED:
                    count = self._remembered[feature] + int(event.progress(*step(event)))
                    self._remembered[feature] = min(max(count, 0), FEW_VALUES - 1)
                elif event.holds(*step(event)):
                    self._remembered[feature] = value
        self._values = after
        self.completed = [action is not None and bool(x.holds(*step(x))) for x in self._intents]
        self.features = (*given, *map(self._value, self._features)) or (0,)

    def _value(self, feature: Rule) -> int:
        if feature in self._remembered or feature.component is None:
            return self._remembered[feature]
        size = _size(feature, self._spec)
        return min(int(self._values[feature.component]) % MOST_VALUES, size - 1)


@lru_cache(maxsize=256)
def _size(feature: Rule, spec: ObservationSpec) -> int:
    if feature.kind == HAPPENED:
        return FEW_VALUES
    if feature.events or not feature.component:
        return 1 + len(feature.events)
    return feature.component.size(spec)


@lru_cache(maxsize=8)
def _with_slots(task: StepTask, slots: int) -> StepTask:
    """The same object for every version, as compiled networks are remembered by it."""
    return replace(task, num_intents=task.num_intents + slots)
