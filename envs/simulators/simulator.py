"""A simulator with its features, options and intents."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..intents import Intent
from .achievements import Achievements
from .experience import Features, FeatureTask
from .faults import SimulatorFault, raised
from .skills import Behaviour

Named = dict[str, int]  # features, as users' code gets them
FixedSet = frozenset[str] | Callable[[Named, str], bool]


@dataclass(frozen=True, eq=False)
class Simulator:
    """A domain that is known only by `reset` and `step`. `from_simulator` builds one."""

    name: str
    make_env: Callable[[], Any]  # a new Gymnasium environment, with the time limit
    actions: range
    features: Callable[[Any, dict], Mapping[str, Any]]
    sizes: Mapping[str, int]
    options: tuple[Behaviour, ...]
    intents: Mapping[str, Intent]
    success: Callable[[Named], bool] | None
    discount: float
    max_steps: int
    affordance_sets: Mapping[str, FixedSet] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # what a user should know of how it was built
    binned: bool = False  # whether `--bins` has shaped the features
    default_steps: int = 200_000
    defaults: Mapping[str, Any] = field(default_factory=dict)  # other settings that suit it
    achievements: tuple[str, ...] = ()  # features, achieved if not zero when an episode ends
    recipes: Mapping[str, str] = field(default_factory=dict)  # by option; only reports read them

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

    def tally(self) -> Achievements:
        """An empty count of the achievements."""
        return Achievements({name: list(self.sizes).index(name) for name in self.achievements})

    def read(self, observation: Any, info: dict) -> Features:
        """The features, in the order of `sizes`."""
        try:
            given = self.features(observation, info)
        except Exception as error:
            raise raised("The function `features`", error) from error
        if not isinstance(given, Mapping) or given.keys() != self.sizes.keys():
            raise SimulatorFault(
                f"`features` gave {given!r:.300}. It must give a dictionary with the keys of "
                f"`sizes`: {', '.join(self.sizes)}."
            )
        return tuple([_whole(name, given[name], size) for name, size in self.sizes.items()])

    def named(self, features: Features) -> Named:
        return dict(zip(self.sizes, features, strict=True))

    def completed(self, before: Features, option: int, after: Features) -> list[bool]:
        """For each intent, whether this transition completes it."""
        transition, done = (self.named(before), self.option_names[option], self.named(after)), []
        for name, intent in self.intents.items():
            try:
                done.append(bool(intent.completed(*transition)))
            except Exception as error:
                raise raised(f"The intent {name!r}, after {transition[1]!r},", error) from error
        return done

    def succeeded(self, last: Features) -> bool | None:
        """Of an episode that is over. None if the domain does not say what success is."""
        try:
            return None if self.success is None else bool(self.success(self.named(last)))
        except Exception as error:
            raise raised("The function `success`", error) from error

    def affords(self, name: str, features: np.ndarray) -> np.ndarray:
        """[N, O]: `everything`, or one of `affordance_sets`, in the states [N, F]."""
        given = self.affordance_sets.get(name, frozenset(self.option_names))
        if not callable(given):
            return np.tile([option in given for option in self.option_names], (len(features), 1))
        states = [self.named(state) for state in features.tolist()]
        try:
            rows = [[given(state, option) for option in self.option_names] for state in states]
        except Exception as error:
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
