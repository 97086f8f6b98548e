"""A simulator with its features, options and intents."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ..affordances import Intent
from ..inputs import UsageError, unknown
from .action_spec import MASK, ActionSpec, scripted_actions
from .experience import Features, FeatureTask
from .faults import ERRORS, SimulatorFault, raised
from .objects import Scene, Sight
from .observation_spec import ObservationSpec
from .skills import Behaviour
from .spaces import misfit
from .trajectory import StepTask
from .wrappers import SwitchedOff, notes_on_statistics

KEPT = 4096  # states or transitions whose checks are remembered, to spare fast simulators
PURSUIT = "pursue_reward"  # the intent of `Learned()`, which that option always completes

Named = dict[str, int]  # features, as users' code gets them
FixedSet = frozenset[str] | Callable[[Named, str], bool]


class _WithFacts(dict):
    def __missing__(self, key: object) -> int:
        if not isinstance(key, tuple):
            raise KeyError(key)
        return 0


class NamedValue(int):
    """A feature's value that has a name. It is a number, which is also equal to that name."""

    _feature: str
    _names: tuple[str, ...]

    def __new__(cls, value: int, feature: str = "", names: tuple[str, ...] = ()) -> "NamedValue":
        self = super().__new__(cls, value)
        self._feature, self._names = feature, names
        return self

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, str):
            return int(self) == other
        if other not in self._names:
            raise unknown(f"value of the feature {self._feature!r}:", other, self._names)
        return self._names[self] == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = int.__hash__


@dataclass(frozen=True, eq=False)
class Simulator:
    """A domain that is known only by `reset` and `step`. `from_simulator` builds one.

    Attributes:
        name: Shown in progress lines and reports.
        make_env: Gives a new environment with the time limit. It may take a `render_mode`.
        sizes: By name, how many values each feature has.
        intents: By name, the outcomes that are worth having.
        discount: γ, for each step.
        max_steps: No episode lasts longer.
    """

    name: str
    make_env: Callable[..., Any]
    actions: range  # empty unless they are `Discrete`
    features: Callable[[Any, dict], Mapping[str, Any]]
    sizes: Mapping[str, int]
    options: tuple[Behaviour, ...]
    intents: Mapping[str, Intent]
    success: Callable[[Named], bool] | None
    discount: float
    max_steps: int
    affordance_sets: Mapping[str, FixedSet] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # what a user should know of how it was built
    counts: bool | None = None  # of a `gym:ID`: whether its observations are counted
    bins: int = 0  # into which a Box was cut, if any was
    default_steps: int = 200_000
    defaults: Mapping[str, Any] = field(default_factory=dict)  # other settings that suit it
    achievements: tuple[str, ...] = ()  # features, achieved if not zero when an episode ends
    achievement_counts: Callable[[dict], Mapping[str, int]] | None = None  # or else, from `info`
    recipes: Mapping[str, str] = field(default_factory=dict)  # by option; only reports read them
    learned: Mapping[int, str] = field(default_factory=dict)  # the intent of each such option
    action_space: Any = None  # the environment's, if `actions` does not say it all
    observations: ObservationSpec | None = None  # if any option is learned
    torso: Callable[[Any], Any] | None = None  # the user's own, for the learned options' network
    value_names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of some features
    feature_space: Any = None  # the observation space, if we made the features from it
    make_uncapped: Callable[..., Any] | None = None  # only if nobody stated a time limit
    uncapped_options: tuple[int, ...] = ()  # those that have no cap but the episode's
    default_cap: int = 0  # on its episodes then, if a probe sees none of them end
    is_open: bool = False  # no intents or options were given
    has_features: bool = True  # or else a constant stands in for them
    observation_space: Any = None  # the environment's
    has_mask_method: bool = False  # `action_masks()`, which a stored policy cannot call
    switched_off: tuple[SwitchedOff, ...] = ()  # the environment's wrappers with running statistics
    sight: Sight | None = None  # reads the objects, facts and goal of a world that has them
    aim: Callable[[Features], bool] | None = None  # a goal that takes the place of its own task
    declared_types: tuple[str, ...] = ()  # of objects, which need not occur in every world
    as_declared: bool = False  # it is read as in runs of formats 1 to 3

    @property
    def all_notes(self) -> list[str]:
        """What a user should know of how the environment is read."""
        return [*notes_on_statistics(self.switched_off), *self.notes]

    @property
    def num_options(self) -> int:
        return len(self.options)

    @cached_property
    def option_names(self) -> list[str]:
        return [option.name for option in self.options]

    @cached_property
    def task(self) -> FeatureTask:
        counts = self.num_options, len(self.intents)
        return FeatureTask(tuple(self.sizes.values()), *counts, self.discount, self.max_steps)

    @cached_property
    def action_spec(self) -> ActionSpec:
        from gymnasium.spaces import Discrete

        if self.action_space is None:
            return ActionSpec(Discrete(len(self.actions), start=self.actions[0]))
        return scripted_actions(self.action_space, self.as_declared)

    @cached_property
    def intent_options(self) -> tuple[int, ...]:
        """The learned options that pursue an intent of the domain, and not the reward."""
        return tuple(option for option, intent in self.learned.items() if intent != PURSUIT)

    @cached_property
    def step_task(self) -> StepTask:
        """What the learner of options may know of this simulator in advance."""
        observations = self.observations or ObservationSpec(
            self.observation_space, self.as_declared
        )
        heads = len(self.intent_options), PURSUIT in self.learned.values()
        spaces = observations, self.action_spec, self.task.sizes
        longest = max((self.options[x].max_steps for x in self.intent_options), default=0)
        names = tuple(self.sizes) if self.has_features else ()
        return StepTask(*spaces, *heads, self.discount, self.torso, longest, names)

    def full_info(self, observation: Any, info: dict) -> dict:
        """`info`, with the action mask if the observation holds it, as is RLlib's custom."""
        has_mask = isinstance(observation, dict) and MASK in observation and not self.as_declared
        return {MASK: observation[MASK], **info} if has_mask else info

    def read(self, observation: Any, info: dict) -> Features:
        """The features of an observation, checked, and in the order of `sizes`."""
        try:
            return self._read(observation, info)
        except SimulatorFault as fault:
            if self.feature_space is None:
                raise
            raise misfit(self.feature_space, observation) from fault

    def _read(self, observation: Any, info: dict) -> Features:
        try:
            given = self.features(observation, info)
        except ERRORS as error:
            raise raised("The function `features`", error) from error
        if not isinstance(given, Mapping) or given.keys() != self.sizes.keys():
            raise SimulatorFault(
                f"`features` gave {given!r:.300}. It must give a dictionary with the keys of "
                f"`sizes`: {', '.join(self.sizes)}."
            )
        features = self.in_order(given)
        return self.sight.scene(features, observation, info) if self.sight else features

    def in_order(self, given: Mapping[str, Any]) -> Features:
        """Checks features that are given by name, and puts them in the order of `sizes`."""
        values = tuple(map(given.__getitem__, self.sizes))
        try:
            return self._checked(values)
        except TypeError:  # a value that cannot be remembered, such as an array
            return self._checked.__wrapped__(values)

    @cached_property
    def _checked(self) -> Any:
        return lru_cache(KEPT)(lambda values: tuple(map(self._number, self.sizes, values)))

    def named(self, features: Features) -> Named:
        """The features as users' code gets them. A value that has a name is equal to that too.

        Beside a scene's features stand its facts, of which all that are left out count as 0.
        """
        named = dict(zip(self.sizes, features, strict=True))
        named |= {name: values[named[name]] for name, values in self.named_values.items()}
        return _WithFacts(named | features.facts) if isinstance(features, Scene) else named

    @cached_property
    def named_values(self) -> dict[str, list["NamedValue"]]:
        """All values of each feature whose values have names."""
        names = self.value_names.items()
        return {key: [NamedValue(n, key, x) for n in range(len(x))] for key, x in names}

    def goal_of(self, wanted: Mapping[str, Any]) -> Callable[[Named], bool]:
        """The predicate that some features have these values, given by number or by name."""
        for name in wanted.keys() - self.sizes.keys():
            raise unknown("feature", str(name), self.sizes)
        try:
            values = {name: self._number(name, value) for name, value in wanted.items()}
        except SimulatorFault as fault:
            raise UsageError(str(fault).replace("`features` gave", "The goal has")) from None
        return lambda features: all(features[name] == value for name, value in values.items())

    def _number(self, name: str, value: Any) -> int:
        if isinstance(value, str) and (names := self.value_names.get(name)):
            if value not in names:
                raise unknown(f"value of the feature {name!r}:", value, names)
            return names.index(value)
        return _whole(name, value, self.sizes[name])

    def completed(self, before: Features, option: int, after: Features) -> list[bool]:
        """For each intent, whether this transition completes it.

        A learned option can complete only its own intent. Otherwise one that acts at random, and so
        completes others by chance, would seem to work.

        Args:
            before: The features where the option began.
            option: Its index.
            after: The features where it ended.
        """
        first, last, own = self.named(before), self.named(after), self.learned.get(option)
        return [own in (None, x) and self._holds(x, first, option, last) for x in self.intents]

    def achieved(self, before: Features, options: Iterable[int], after: Features) -> list[bool]:
        """For each of these learned options, whether one step completes its intent."""
        first, last = self.named(before), self.named(after)
        return [self._holds(self.learned[option], first, option, last) for option in options]

    def _holds(self, intent: str, before: Named, option: int, after: Named) -> bool:
        name = self.option_names[option]
        try:
            return bool(self.intents[intent].completed(before, name, after))
        except ERRORS as error:
            raise raised(f"The intent {intent!r}, after {name!r},", error) from error

    def has_arrived(self, features: Features) -> bool:
        """Whether a goal holds, which ends the episode whatever the environment says."""
        if self.aim:
            return self.aim(features)
        return isinstance(features, Scene) and features.is_solved

    def succeeded(self, last: Features) -> bool | None:
        """Whether an episode that ended with these features succeeded.

        The answer is None if the domain does not say what success is.
        """
        if self.aim:
            return self.aim(last)
        if isinstance(last, Scene) and last.goal is not None and self.success is None:
            return last.is_solved
        try:
            return None if self.success is None else bool(self.success(self.named(last)))
        except ERRORS as error:
            raise raised("The function `success`", error) from error

    def achievements_of(self, last: Features, info: dict) -> list[bool]:
        """For each of `achievements`, whether an episode that is over has it."""
        counts = self.achievement_counts(info) if self.achievement_counts else self.named(last)
        return [counts[name] > 0 for name in self.achievements]

    def affords(self, name: str, features: np.ndarray) -> np.ndarray:
        """[N, O]: which options a named set affords in each of the states [N, F].

        The name is `everything`, or one of `affordance_sets`.
        """
        given = self.affordance_sets.get(name, frozenset(self.option_names))
        if not callable(given):
            return np.tile([option in given for option in self.option_names], (len(features), 1))
        states = [self.named(state) for state in features.tolist()]
        try:
            rows = [[given(state, option) for option in self.option_names] for state in states]
        except ERRORS as error:
            raise raised(f"The affordance set {name!r}", error) from error
        return np.array(rows, bool).reshape(len(states), self.num_options)


def _whole(name: str, value: Any, size: int) -> int:
    try:
        if 0 <= (whole := int(value)) < size and whole == value:
            return whole
    except (TypeError, ValueError, OverflowError):
        pass
    raise SimulatorFault(
        f"`features` gave {value!r:.60} for {name!r}, which is out of range: by `sizes` it is a "
        f"whole number from 0 to {size - 1}."
    )
