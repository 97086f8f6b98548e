"""The three networks together, and one round of their training."""

from dataclasses import replace

import numpy as np

from ...envs.simulators.experience import FeatureTask
from ...store.arrays import Stateful
from ..affordances.interface import Affords, are_affordable
from ..affordances.recovery import pays
from ..interface import Training
from ..registry import FITTED
from ..sets import EVERYTHING
from ..settings import Factoring, Learning, Planning
from .classifier import FeatureClassifier
from .history import History, Rows, Units
from .model import FactoredModel
from .rollouts import ModelRollouts
from .values import Advantages, Backups, Horizon, OptionValues


class Networks(Stateful):
    """A classifier, values and, unless it is Q-learning, a model; with the rows they learn from.

    The model knows affordable pairs only. A pruned pair's value is learned from its real
    transitions, and its option comes back if the pairs that seem to pay really do.
    """

    STATE = ("chances", "values", "model", "history", "advantages")

    def __init__(
        self,
        task: FeatureTask,
        training: Training,
        learning: Learning,
        planning: Planning,
        factoring: Factoring,
        fixed: Affords | None,
    ) -> None:
        """The affordance set is `fixed`, or the classifier's if that is None."""
        self.task, self.learning = task, learning
        self.planning, self.factoring = planning, factoring
        shape, batch = (task.sizes, task.num_options), training.batch_size
        self._rows = factoring.updates * batch
        self.history = History(task, factoring.history, learning.significance)
        self.chances = FeatureClassifier(*shape, training, factoring)
        is_fitted = planning.planner == FITTED
        self.model = FactoredModel(task, training, factoring) if is_fitted else None
        states = max(batch // factoring.branches, 1) if is_fitted else batch
        rate = factoring.value_rate * training.learning_rate
        slower = replace(training, learning_rate=rate, batch_size=states)
        horizon = Horizon(task.discount, planning.option_discount, factoring.action_gap)
        allowed = 0.0 if learning.affordances == EVERYTHING else fixed or learning.threshold
        self.values = OptionValues(*shape, slower, factoring, horizon, self.chances, allowed)
        depth = planning.depth
        self._rollouts = self.model and ModelRollouts(self.model, self.values, depth, factoring)
        self._prunes = not fixed and learning.threshold > 0
        # By option, of pruned rows that seem to pay: their number, advantages and squares of these.
        self.advantages = np.zeros((3, task.num_options))

    def train(
        self, affordable: Affords, share: float, rng: np.random.Generator
    ) -> dict[str, float]:
        """One round: the classifier, the model on affordable rows (Eq. 5), and then the values.

        `share` is the weight of this round in running averages.
        """
        history, factoring = self.history, self.factoring
        bits, units = sum(self.task.sizes) - len(self.task.sizes), history.units()
        # The more bits the input has, the fewer of them matter. Losses are means over the rows.
        prior = factoring.sparsity * bits / history.rows.size
        drawn, transitions = history.tries().balanced(self._rows, rng), history.transitions()
        batch = self.chances.batch(drawn)
        losses = self.chances.fit(batch, drawn.weights, factoring.classifier_prior * prior)
        if not transitions.weights.any():
            return losses
        if self.model is not None:
            rows = transitions.balanced(2 * self._rows, rng).rows
            inside = are_affordable(affordable, rows)
            kept = np.argsort(~inside, kind="stable")[: self._rows]
            batch = self.model.batch(rows.rows(kept), units)
            losses |= self.model.fit(batch, inside[kept], factoring.model_prior * prior)
        if self.planning.backups:
            backups = self._backups(transitions, units, share, rng)
            cost = 1 - self.values.horizon.after(1)  # a larger prior would hide the action gaps
            strength = factoring.value_prior * cost * prior * (self.model is None)
            losses |= self.values.fit(backups, np.ones(len(backups.option), bool), strength)
        return losses

    def paying(self, margin: float) -> np.ndarray:
        """[O]: the options whose pruned pairs pay by `margin` standard errors, where Q says so."""
        return pays(*self.advantages, margin=margin)

    def restored(self) -> None:
        self.values.recovered = self.paying(self.learning.recovery_margin) & self.learning.recovery

    def _backups(
        self, transitions: Rows, units: Units, share: float, rng: np.random.Generator
    ) -> Backups:
        """For one step of fitted value iteration, or of Q-learning."""
        count = self.planning.backups
        rows = transitions.uniform(count, rng)
        starts = rows.features[: self._rollouts.starts_for(count) if self._rollouts else 0]
        if self._rollouts and not self._prunes:
            backups = self._rollouts.backups(starts, units, rng)
        else:
            backups, advantages = self.values.backups(rows, units)
            self._weigh(rows.option, advantages, share)
            if self._rollouts:
                real, backups = backups, self._rollouts.backups(starts, units, rng)
                pruned = np.flatnonzero(advantages.pruned)[: len(backups.option) // 2]
                branches = self.factoring.branches
                option, target = (x[pruned].repeat(branches, axis=1) for x in real[1:])
                both = zip(backups, (real.features[pruned], option, target), strict=True)
                backups = Backups(*map(np.concatenate, both))
        order = rng.permutation(len(backups.option))
        return Backups(*(column[order] for column in backups))

    def _weigh(self, option: np.ndarray, advantages: Advantages, share: float) -> None:
        """Takes in the real advantages of the pruned pairs that seem to pay."""
        promising = advantages.pruned & (advantages.expected > 0) & self._prunes
        seen, count = advantages.seen[promising], self.task.num_options
        sums = np.array([np.bincount(option[promising], seen**n, count) for n in range(3)])
        sums = sums * self.history.rows.size / len(option)  # the rows are a sample of the history
        self.advantages += share * (sums - self.advantages)
        self.restored()
