"""Fitting networks to a simulator's features, and planning with them as the data come."""

import numpy as np

from ...envs.simulators.experience import Experience, FeatureTask
from ...models.factored.advice import NetworkAdvice, Tries
from ...models.factored.history import History
from ...models.factored.learning import Networks
from ...models.interface import OPTIMIZER, Arrays, nest, unnest
from ...models.planning.advice import Affords

LEAST_NEWS, GROWTH = 32, 1 / 400  # a round comes after this many new rows, and this share of all
AVERAGING = 0.1  # the newest weights' share in the published ones, which are far less noisy
# The share of states in which a curious actor prefers another affordable option to the plan's.
# With a learned set it also goes outside, so that both explore about as much.
DETOURS, FIXED_DETOURS = 0.2, 0.45
INHERITED_WEIGHT = 0.1  # of another run's rows beside this one's
SHOWN = 2000  # states that stand for all


class NetworksFitter:
    """Rounds follow the rows and not the clock, so a seed fixes them."""

    def __init__(
        self, task: FeatureTask, networks: Networks, fixed: Affords | None, k: float, seed: int
    ) -> None:
        """The set is `fixed`, or if that is None, what the classifier scores over `k`."""
        self._task, self._networks, self._fixed, self._k = task, networks, fixed, k
        self._history, self._tries, self._seed = History(task), Tries(task), seed
        self._rounds = self._trained_on = 0
        self._publish(self._weights())

    @property
    def set_size(self) -> int:
        """In the remembered states, by a sample of them."""
        states = self._history.spread(SHOWN).features
        share = self._history.rows.size / max(len(states), 1)
        return round(np.count_nonzero(self._advice.affordable(states)) * share)

    def read(self, arrays: Arrays) -> Experience:
        return Experience.checked(arrays, self._task)

    def update(self, batch: Experience) -> dict[str, float]:
        affordable = self._advice.affordable(batch.features)[np.arange(batch.size), batch.option]
        self._tries.add(batch)
        self._history.add(batch.rows(~batch.cut))
        losses = {}
        while self._history.added >= (due := self._next_round()):
            self._trained_on, losses = due, self._round()
        return losses | {"masked_share": 1 - affordable.mean()}

    def forget(self, keep: np.ndarray) -> None:
        self._history.forget(keep)
        self._tries.forget(keep)

    def inherit(self, arrays: Arrays) -> None:
        self.restore(arrays)
        self.forget(np.full(self._task.num_options, INHERITED_WEIGHT))

    def guidance(self) -> Arrays:
        return self._guidance

    def knowledge(self) -> Arrays:
        """The plan itself, with the model, what planning has cost, and what a report shows."""
        sweeps = self._rounds * bool(self._networks.backups)
        costs = {
            "affordance_set_size": self.set_size,
            "planning_iterations": sweeps,
            "planning_backups": sweeps * self._networks.backups,
        }
        return (
            self._weights(("model",))
            | self._guidance
            | {"units": np.array(self._history.units())}
            | nest("costs", {name: np.array(cost) for name, cost in costs.items()})
            | nest("learned", self._clear_cases() | self._history.effects())
        )

    def _clear_cases(self) -> Arrays:
        """The classifier's verdicts on real tries. Close calls would blur a summary of them."""
        rows = self._history.of_each_case(SHOWN // self._task.num_options + 1)
        chance = self._advice.chance(rows.features)
        tried = rows.option[:, None] == np.arange(self._task.num_options)
        works = chance > self._k
        clear = ~works | (chance > np.max(chance, axis=0, where=tried, initial=0) / 2)
        return {"states": rows.features, "tried": tried & clear, "works": works}

    def _next_round(self) -> int:
        return self._trained_on + max(LEAST_NEWS, int(GROWTH * self._trained_on))

    def _round(self) -> dict[str, float]:
        rng = np.random.default_rng([self._seed, self._rounds, *b"round"])
        losses = self._networks.fit(self._history, self._advice.affordable, rng)
        losses |= self._networks.sweep(self._history, rng)
        self._rounds += 1
        share, old = max(AVERAGING, 3 / (self._rounds + 2)), self._guidance
        self._publish({k: old[k] + share * (x - old[k]) for k, x in self._weights().items()})
        return losses

    def _weights(self, parts: tuple[str, ...] = ("chances", "values")) -> Arrays:
        saved = self._networks.save(parts)
        return {name: array for name, array in saved.items() if OPTIMIZER not in name}

    def _publish(self, weights: Arrays) -> None:
        rows = self._history.rows
        plan = weights | {
            "threshold": np.array(self._k),
            "rarity": self._tries.rarity(),
            "knows_rewards": np.array(rows.reward.any() and self._networks.backups > 0),
        }
        advice = NetworkAdvice(plan, self._task, self._fixed)
        recent = self._history.newest(8 * LEAST_NEWS).features
        novelty = (advice.novelty(recent, advice.chance(recent)) * advice.affordable(recent)).max(
            axis=1
        )
        detours = DETOURS if self._fixed is None else FIXED_DETOURS
        self._take_up(plan | {"lure": np.quantile(novelty, 1 - detours) if len(recent) else 0.0})

    def _take_up(self, plan: dict) -> None:
        self._guidance = {name: np.asarray(array) for name, array in plan.items()}
        self._advice = NetworkAdvice(self._guidance, self._task, self._fixed)

    def save(self) -> Arrays:
        return (
            {"rounds": np.array([self._rounds, self._trained_on])}
            | self._networks.save()
            | nest("history", self._history.save())
            | nest("tries", self._tries.save())
            | nest("guidance", self._guidance)
        )

    def restore(self, arrays: Arrays) -> None:
        self._rounds, self._trained_on = arrays["rounds"].tolist()
        self._networks.restore(arrays)
        self._history.restore(unnest("history", arrays))
        self._tries.restore(unnest("tries", arrays))
        self._take_up(unnest("guidance", arrays))
