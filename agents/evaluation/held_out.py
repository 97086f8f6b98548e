"""Evaluating what was learned from a log, in which no episode can be played.

The run's own rules learn from every try, as a rare one may be the only way to a goal. So the
figures are those of a second set, which is learned in the same way without a tenth of the tries,
and is then asked to predict that tenth.
"""

from collections.abc import Callable, Iterator

import numpy as np

from ...envs.inputs import listing
from ...envs.logs.domain import Log
from ...envs.simulators.experience import Experience
from ...models.learner import ModelLearner
from ...models.objects.learner import ObjectsLearner
from ...models.objects.lifting import Calls
from ...models.objects.plan import ObjectsPlan
from ...models.objects.schemas import for_reading
from ...models.plan import RulesPlan
from ...models.rules.language import applied
from ...models.rules.rulebook import Rulebook
from ...models.support import unsettled
from ...store.arrays import Arrays
from ...store.domain import VOCABULARY
from ...store.logs import Row
from ..collectors.logged import block_of
from ..policies.simulator import SimulatorSolution
from .rollouts import names_in

HELD_OUT = 0.1
MOST_TRIES, MOST_CALLS = 100_000, 5000  # that one evaluation draws, of features and of objects
FIGURES = "held_out_predicted", "held_out_covered", "held_out_unchanged"
POORLY, FEWEST = 0.9, 10  # an option is named if less is covered, of at least so many tries
MOST_NAMED = 5  # options whose unsettled conditions a finding lists


class HeldOutEvaluation:
    """Every snapshot holds out the same tries, of those that the learner has had so far."""

    def __init__(
        self, log: Log, new_learner: Callable[[], ModelLearner | ObjectsLearner], seed: int
    ) -> None:
        assert log.tries
        self._log, self._tries, self._new_learner = log, log.tries, new_learner
        rng = np.random.default_rng([seed, *b"held out"])
        self._is_drawn, self._is_held_out = rng.random((2, log.tries.rows.size))
        self._is_held_out = self._is_held_out < HELD_OUT
        self._poor: list[str] = []  # the options that the last rules did not account for

    def measure(self, solution: SimulatorSolution, env_steps: int) -> tuple[Row, list[Row]]:
        count, self._poor = int(solution.evidence.totals["tries"].sum()), []
        most = MOST_CALLS if self._log.sight else MOST_TRIES
        is_drawn, is_held_out = self._is_drawn[:count] * count < most, self._is_held_out[:count]
        shown, hidden = (np.flatnonzero(is_drawn & x) for x in (~is_held_out, is_held_out))
        if not (len(shown) and len(hidden)):
            return {"mean_return": None}, []
        learner, hidden = self._new_learner(), hidden[self._option(hidden).argsort(kind="stable")]
        learner.update(block_of(self._tries, shown), 0)  # pyright: ignore[reportArgumentType]
        learner.fit(growth=0)
        verdicts, option = _verdicts(learner, block_of(self._tries, hidden)), self._option(hidden)
        tries, covered = np.bincount(option), np.bincount(option, verdicts[:, 1])
        is_poor = (tries >= FEWEST) & (covered < POORLY * tries)
        self._poor = [self._log.option_names[x] for x in np.flatnonzero(is_poor)]
        shares = dict(zip(FIGURES, verdicts.mean(axis=0).round(6).tolist(), strict=True))
        return {"mean_return": None, "held_out_tries": len(hidden), **shares}, []

    def policy(self, solution: SimulatorSolution) -> Arrays:
        about = names_in(self._log) | {VOCABULARY: self._log.vocabulary.text}
        about["notes"] = np.array([*self._notes(solution), *self._log.notes], str)
        return solution.arrays() | {key: np.array(value) for key, value in about.items()}

    def final_choice(self, last: Arrays, best: Arrays) -> Arrays:
        return {}

    def close(self) -> None:
        pass

    def _option(self, index: np.ndarray) -> np.ndarray:
        return self._tries.rows.option[index]

    def _notes(self, solution: SimulatorSolution) -> Iterator[str]:
        plan, names, totals = solution.plan, self._log.option_names, solution.evidence.totals
        if not totals["tries"].any():
            return
        if self._poor:
            yield (
                f"over {1 - POORLY:.0%} of the held-out tries of {listing(self._poor)} went in a "
                "way that no rule has: log more tries, or what those depend on"
            )
        if isinstance(plan, ObjectsPlan):
            doubts = [unsettled(for_reading(x), 0) for x in plan.schemas]
        else:
            assert isinstance(plan, RulesPlan)
            doubts = [unsettled(plan.rulebook, x) for x in range(len(names))]
            if not (totals["rewarded"].any() or totals["terminal"].any()):
                yield "the log has no reward, so its policy has no aim: give `plan` a goal"
        needs = [
            f"{x} needs {listing([*map(str, y)], 2)}"
            for x, y in zip(names, doubts, strict=True)
            if y
        ]
        if needs:
            more = f"; and so for {len(needs) - MOST_NAMED} more" * (len(needs) > MOST_NAMED)
            yield (
                f"the log cannot settle whether {'; '.join(needs[:MOST_NAMED])}{more}. The rules "
                "mark these with ?, and plans keep to them where they can: log tries without them"
            )
        if idle := [x for x, y in zip(names, totals["completions"], strict=True) if not y.any()]:
            yield f"no plan takes {listing(idle)}, which never did anything in the log"


def _verdicts(learner: ModelLearner | ObjectsLearner, block: Experience | Calls) -> np.ndarray:
    """[N, 3]: the `FIGURES` of each try, for a block that is sorted by option."""
    if isinstance(learner, ModelLearner):
        assert isinstance(block, Experience)
        return _judged(learner.rules.rulebook, block)
    assert isinstance(block, Calls)
    return np.vstack([_judged(x.rulebook, y.rows) for x, y in learner.samples(block, 0)])


def _judged(book: Rulebook, rows: Experience) -> np.ndarray:
    """For each try, whether its next state is the likeliest by the rules, whether they give it any
    chance, and whether it is the state before. Terms that drift do not count."""
    (before, after), counted = book.states_of(rows), ~book.drifts
    rule = book.estimate_tries(before, rows.option).rule
    verdicts = np.tile((before == after)[:, counted].all(axis=1)[:, None], len(FIGURES))
    for index in np.unique(rule[rule >= 0]):
        (own,), outcomes = (rule == index).nonzero(), book.rules[index].outcomes
        finals = np.array(
            [applied(x.effects, before[own], book.sizes)[:, counted] for x in outcomes]
        )
        chances = np.array([x.chance for x in outcomes])
        of_finals = np.array([chances @ (finals == x).all(axis=2) for x in finals])
        is_it = (finals == after[own][:, counted]).all(axis=2)
        verdicts[own, 0] = is_it[of_finals.argmax(axis=0), np.arange(len(own))]
        verdicts[own, 1] = is_it.any(axis=0)
    return verdicts
