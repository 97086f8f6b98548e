"""What an option model and an affordance classifier must do. Users' classes follow it too."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..envs import Affordances, Transitions
from ..store.arrays import Arrays
from ..store.settings import FRACTION, NOT_NEGATIVE, POSITIVE, Usual, count, setting
from .planning.iteration import PartialModel

OPTIMIZER = "optimizer/"  # arrays named so go into checkpoints, but not to the evaluator


@dataclass(frozen=True)
class Training:
    """What models and classifiers are trained with"""

    # fmt: off
    learning_rate: float = setting(Usual(3e-3), POSITIVE, "X",
        "Adam's step size (default: 0.003; 0.001 if an option pursues the reward)")
    batch_size: int = setting(100, count(1, 100_000), "N", "transitions in an Adam update")
    seed: int = setting(0, count(0, 2**32 - 1), "N", "drives weights, actors and random sets")
    optimism: float = setting(2.0, NOT_NEGATIVE, "X",
        "a network classifier's first logit, which makes every pair start out affordable")
    mlp_width: int = setting(64, count(1, 4096), "N",
        "units in the first layer of `mlp`; the second has twice as many")
    least_likely: float = setting(0.01, FRACTION, "X",
        "final states that `mlp` finds less likely than this are pooled for planning")
    untried_chance: float = setting(0.88, FRACTION, "X",
        "the tabular classifier's chance of completing an intent, before any data")
    untried_weight: float = setting(2.0, POSITIVE, "X",
        "that chance counts as this many pairs in an option's rate")
    option_weight: float = setting(0.5, NOT_NEGATIVE, "X",
        "and the option's rate as this many tries in a pair's")
    # fmt: on


class Prediction(NamedTuple):
    """A model to plan with, and what it expects of its N pairs, to be held against the truth.

    Attributes:
        model: What the planner gets.
        duration: [N], in steps.
        reward: [N], summed without discount.
        probability: P̂ of arrays of a pair's index and a final state.
    """

    model: PartialModel
    duration: np.ndarray
    reward: np.ndarray
    probability: Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Forecast:
    """What a model expects of an option in a state.

    Attributes:
        outcomes: Final states and their chances, the likeliest first.
        duration: The mean number of steps.
        reward: The mean sum of the rewards.
        tries: How often the option was tried in this very state, or None if the model keeps no
            count. A network's forecast also rests on the tries in states like it.
    """

    outcomes: list[tuple[Any, float]]
    duration: float
    reward: float
    tries: float | None = None


class Learnable(Protocol):
    """Can go into a checkpoint. Models and classifiers are built from a `Task` and a `Training`."""

    def save(self) -> Arrays:
        """All that has been learned. Later updates must not change the returned arrays."""
        ...

    def restore(self, arrays: Arrays) -> None:
        """Takes up what `save` gave.

        Args:
            arrays: As `save` named them.
        """
        ...


class OptionModel(Learnable, Protocol):
    """Learns what options do."""

    def update(self, batch: Transitions, affordable: np.ndarray) -> dict[str, float]:
        """Learns what options do, and returns its losses by name.

        Args:
            batch: N executed options.
            affordable: [N], the rows to learn from.
        """
        ...

    def predict(self, affordances: Affordances) -> Prediction:
        """The model of some pairs, or of those among them that it can vouch for.

        Args:
            affordances: The pairs.
        """
        ...


class Classifier(Learnable, Protocol):
    """Learns where options are affordable."""

    def update(self, batch: Transitions, mask: np.ndarray) -> dict[str, float]:
        """Learns which intents each row completes, and returns its losses by name.

        Args:
            batch: N executed options, whose labels are `task.completed(batch)`.
            mask: [N], the rows to learn from.
        """
        ...

    def scores(self, above: float) -> tuple[np.ndarray, np.ndarray]:
        """Ascending options [K], and the maximum over intents of A(s, o, I) for them [S, K].

        Args:
            above: An option may be left out if it neither scores over this nor is best in any
                state.
        """
        ...


def weights_of(learnable: Learnable) -> Arrays:
    """What it has saved, without the state of its optimiser."""
    return {name: x for name, x in learnable.save().items() if not name.startswith(OPTIMIZER)}
