"""What an actor tries in episodes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..envs import UsageError
from ..envs.simulators.experience import Features
from ..models.exploration.recent import RecentTries
from ..models.planning.q_function import Curiosity, QFunction
from ..store.arrays import Stateful
from .choosing import Chooser, draw

BONUS = "bonus"  # the name of the built-in explorer
URGENT = 0.2  # a bonus from which an actor always explores
FAMILIAR = 0.1  # a bonus below this is that of a pair that has been tried several times
WORTH_A_WAY = 2.0  # times the bonus of such a pair


class Explorer(Stateful):
    """Goes by the plan or by the exploration bonus, and changes over about once in an episode.

    So it explores from every point of the best way that it knows, and tries to finish from
    wherever exploring has led. The bonus is never added to a reward, so no reward's scale matters.
    Where states are too many to try everything everywhere, even a curious actor follows a small
    bonus only now and then, and wanders about where the plan promises little.

    Attributes:
        is_at_a_loss: Whether at its last choice it knew no way on, and of nothing urgent to try.
    """

    STATE = ("_curious", "_under_way", "_choices", "_usual_choices", "_recent", "_errand")

    def __init__(self, exploration: float) -> None:
        """`exploration` is the least share of its exploring tries that lie outside the set."""
        self._exploration, self._recent = exploration, RecentTries()
        self._curious, self._choices, self._usual_choices = True, 0, 1.0
        self._under_way = False  # to a bonus that lies further on
        self.is_at_a_loss, self._errand = False, b""

    def begin_block(self, q_function: QFunction, version: int, rng: np.random.Generator) -> None:
        """`version` tells one plan from the next."""
        self._rng, self._chooser = rng, Chooser(q_function, rng)
        self._chooser.q_function.errand = self._errand
        self._recent.under(version)

    def begin_episode(self) -> None:
        self._usual_choices += (max(self._choices, 1) - self._usual_choices) / 4
        self._curious, self._under_way, self._choices = self._rng.random() < 0.5, False, 0
        self._chooser = Chooser(self._chooser.q_function, self._rng)

    def choose(self, features: Features, achieved: Sequence[bool]) -> int:
        """The next option, given the intents that the episode has `achieved` so far."""
        plan, rng = self._chooser.q_function, self._rng
        state, least = plan.state(features, achieved), 0.0
        self._choices, self.is_at_a_loss = self._choices + 1, False
        if not self._under_way:
            self._curious = self._curious != (rng.random() * (self._usual_choices + 1) < 1)
            least = URGENT * (rng.random() * (not plan.explores_all) if self._curious else 1)
        if (option := self._explore(state, least)) is not None:
            return option
        if (informed := plan.at(state).informed) > (rng.random() if self._curious else 0):
            return self._chooser.greedy(state)
        option = self._explore(state, URGENT * rng.random() ** 2 * (not plan.explores_all))
        self.is_at_a_loss = not (informed or self._under_way)
        return self._wander(state) if option is None else option

    def note(self, before: Features, option: int, after: Features, duration: int) -> None:
        """Takes in what an option has done."""
        self._chooser.note(before, option, after, duration)
        self._errand = self._chooser.q_function.errand

    def _explore(self, state: Features, least: float) -> int | None:
        """An option to explore with, unless no bonus within reach comes up to `least`."""
        curiosity = self._chooser.q_function.curiosity(state, self._recent, least)
        affordable, bonus, onward = curiosity
        if (appeal := max(bonus.max(), onward.max())) < least:
            return None
        is_free = not self._under_way and appeal < URGENT
        if is_free and self._rng.random() < self._exploration and not affordable.all():
            (options,) = self._chooser.usable(state, ~affordable).nonzero()
            option = int(options[draw(bonus[options], self._rng)])
        else:
            option = self._by_bonus(state, curiosity)
        plan = self._chooser.q_function
        self._recent.add(plan.mark(state, option), option, is_test=not self._under_way)
        return plan.call(option, state)

    def _wander(self, state: Features) -> int:
        """An affordable option, the likelier the less it has been tried."""
        affordable, bonus, _ = self._chooser.q_function.curiosity(state, self._recent, np.inf)
        (options,) = self._chooser.usable(state, affordable).nonzero()
        return self._chooser.q_function.call(int(options[draw(bonus[options], self._rng)]), state)

    def _by_bonus(self, state: Features, curiosity: Curiosity) -> int:
        """Heads for the largest bonus, or draws by the bonus if there is nowhere to head for.

        That is so if all that is near has been tried about equally often. Taking such options in
        turn would repeat one tour, which can fall in step with a hidden clock, so that some option
        is never tried at the moment when it pays.
        """
        _, bonus, onward = curiosity
        (options,) = self._chooser.usable(state, (bonus > 0) | (onward > 0)).nonzero()
        if _is_familiar(bonus[options], onward[options]):
            self._under_way = False
            return int(options[draw(bonus[options], self._rng)])
        appeal = np.maximum(bonus, onward)[options]
        option = int(options[draw(appeal == appeal[appeal.argmax()], self._rng)])
        self._under_way = bool(onward[option] > bonus[option])
        return option


def _is_familiar(bonus: np.ndarray, onward: np.ndarray) -> bool:
    """Whether no option here is new, and no bonus further on is much larger than theirs."""
    return bool(bonus.max() < FAMILIAR and onward.max() < WORTH_A_WAY * bonus.max())


class Advice(NamedTuple):
    """What a user's explorer is told of a state. Each array is [O]."""

    affordable: np.ndarray
    value: np.ndarray
    bonus: np.ndarray


class OwnExplorer(Explorer):
    """Leaves the choice to a user's object, unless it names an option that gave no action."""

    def __init__(self, explorer: Any) -> None:
        super().__init__(exploration=0.0)
        self._own = explorer

    def choose(self, features: Features, achieved: Sequence[bool]) -> int:
        plan = self._chooser.q_function
        values = plan.at(state := plan.state(features, achieved))
        advice = Advice(
            values.affordable, values.value, plan.curiosity(state, self._recent, np.inf).bonus
        )
        option, options = self._own.choose(features, advice, self._rng), range(len(values.value))
        if option not in options:
            raise UsageError(f"The explorer chose {option!r}. Options are 0 to {options[-1]}.")
        usable = self._chooser.usable(features, np.equal(options, option)).nonzero()[0]
        return int(self._rng.choice(usable))
