"""What an actor tries in episodes."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from ..envs import UsageError
from ..envs.simulators.experience import Features
from ..models.planning.q_function import ActionValues, QFunction
from ..store.arrays import Stateful
from .choosing import Chooser, draw

BONUS = "bonus"  # the name of the built-in explorer
FAMILIAR = 0.1  # a bonus below this is that of a pair that has been tried several times
WORTH_A_WAY = 2.0  # times the bonus of such a pair


class Explorer(Stateful):
    """Goes by the plan or by the exploration bonus, and changes over about once in an episode.

    So it explores from every point of the best way that it knows, and tries to finish from
    wherever exploring has led. The bonus is never added to a reward, so no reward's scale matters.
    """

    STATE = ("_curious", "_under_way", "_choices", "_usual_choices", "_recent")

    def __init__(self, exploration: float, fading: float) -> None:
        """Both are the settings of those names."""
        self._exploration, self._fading, self._recent = exploration, fading, RecentTries()
        self._curious, self._choices, self._usual_choices = True, 0, 1.0
        self._under_way = False  # to a bonus that lies further on

    def begin_block(self, q_function: QFunction, version: int, rng: np.random.Generator) -> None:
        """`version` tells one plan from the next."""
        self._q_function, self._rng, self._chooser = q_function, rng, Chooser(q_function, rng)
        self._recent.under(version)

    def begin_episode(self) -> None:
        self._usual_choices += (max(self._choices, 1) - self._usual_choices) / 4
        self._curious, self._under_way, self._choices = self._rng.random() < 0.5, False, 0
        self._chooser = Chooser(self._q_function, self._rng)

    def choose(self, features: Features) -> int:
        values, rng = self._q_function.at(features), self._rng
        self._choices += 1
        if self._under_way:
            return self._by_bonus(features, values)
        self._curious = self._curious != (rng.random() * (self._usual_choices + 1) < 1)
        if self._curious or not values.informed:
            if rng.random() < self._exploration and not values.affordable.all():
                (options,) = self._chooser.usable(features, ~values.affordable).nonzero()
                return int(options[draw(values.bonus[options], rng)])
            if not values.informed or rng.random() < values.detour:
                return self._by_bonus(features, values)
        return self._chooser.greedy(features, values)

    def note(self, before: Features, option: int, after: Features, duration: int) -> None:
        """Takes in what an option has done."""
        self._chooser.note(before, option, after, duration)

    def _by_bonus(self, features: Features, values: ActionValues) -> int:
        """AllHeads for the largest bonus, or draws by the bonus if there is nowhere to head for.

        That is so if the plan cannot tell the way, or if all that is near has been tried about
        equally often. Taking such options in turn would repeat one tour, which can fall in step
        with a hidden clock, so that some option is never tried at the moment when it pays.
        """
        (options,) = self._chooser.usable(features, values.bonus > 0).nonzero()
        if values.onward is None or _is_familiar(values.bonus[options], values.onward[options]):
            self._under_way = False
            return int(options[draw(values.bonus[options], self._rng)])
        bonus, onward = values.bonus.copy(), values.onward.copy()
        for option, times in self._recent.at(features).items():
            bonus[option] /= 1 + times
            onward[option] *= self._fading**times
        appeal = np.maximum(bonus, onward)[options]
        option = int(options[draw(appeal == appeal[appeal.argmax()], self._rng)])
        self._under_way = bool(onward[option] > bonus[option])
        self._recent.add(features, option)
        return option


def _is_familiar(bonus: np.ndarray, onward: np.ndarray) -> bool:
    """Whether no option here is new, and no bonus further on is much larger than theirs."""
    return bool(bonus.max() < FAMILIAR and onward.max() < WORTH_A_WAY * bonus.max())


class OwnExplorer(Explorer):
    """Leaves the choice to a user's object, unless it names an option that gave no action."""

    def __init__(self, explorer: Any) -> None:
        super().__init__(exploration=0.0, fading=1.0)
        self._own = explorer

    def choose(self, features: Features) -> int:
        values = self._q_function.at(features)
        option, options = self._own.choose(features, values, self._rng), range(len(values.value))
        if option not in options:
            raise UsageError(f"The explorer chose {option!r}. Options are 0 to {options[-1]}.")
        usable = self._chooser.usable(features, np.equal(options, option)).nonzero()[0]
        return int(self._rng.choice(usable))


class RecentTries(Stateful):
    """An actor's own tries under this plan and the one before, which its plan may not count yet.

    Blocks take a while to reach the learner. Without this memory, an actor would go on repeating
    what its plan still takes to be untried.
    """

    STATE = ("_rows", "_version")

    def __init__(self) -> None:
        self._rows: list[list[int]] = []  # the plan's version, the option, and the features
        self._version, self._counts = -1, defaultdict[Features, Counter[int]](Counter)

    def under(self, version: int) -> None:
        if version != self._version:
            self._rows = [row for row in self._rows if row[0] == self._version]
            self._version = version
            self.restored()

    def add(self, features: Features, option: int) -> None:
        self._rows.append([self._version, option, *features])
        self._counts[features][option] += 1

    def at(self, features: Features) -> Counter[int]:
        return self._counts[features]

    def restored(self) -> None:
        self._counts.clear()
        for _, option, *features in self._rows:
            self._counts[tuple(features)][option] += 1
