"""Each bound of Section 4 beside the loss that planning really incurs."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csgraph, csr_matrix

from ...envs import Affordances, UsageError
from ...models.truth.exact import SMDP
from . import bounds
from .intents import FINAL_STATE, Intents

ROUNDING = 1e-8  # the share of the largest possible loss that counts as none
NEGATIVE_REWARDS = "some rewards are negative"
PRUNED_OPTIMUM = "the set holds no optimal policy"


@dataclass(frozen=True)
class Check:
    """One bound and one measurement.

    Attributes:
        theorem: Which statement it is of.
        measured_loss: What was really lost.
        bound: What the statement allows.
        largest_possible_loss: That of the worst policy.
        failed_assumptions: Those of the statement that do not hold here.
    """

    theorem: str
    measured_loss: float
    bound: float
    largest_possible_loss: float
    failed_assumptions: tuple[str, ...]

    @property
    def holds(self) -> bool:
        return self.measured_loss <= self.bound + ROUNDING * self.largest_possible_loss

    @property
    def vacuous(self) -> bool:
        """Whether even the worst policy would meet the bound."""
        return self.bound >= self.largest_possible_loss

    @property
    def verdict(self) -> str:
        if self.holds:
            return "vacuous" if self.vacuous else "holds"
        return "exceeded" if self.failed_assumptions else "counterexample"

    def __str__(self) -> str:
        failed = "".join(f"; {assumption}" for assumption in self.failed_assumptions)
        numbers = f"loss {self.measured_loss:.4g}, bound {self.bound:.4g}"
        return f"{self.theorem}: {numbers} ({self.verdict}{failed})"


class Losses:
    """What it costs to plan with some intents, over some pairs.

    A loss is the largest V*(s) − V^π(s) over the states that an episode can reach, where V* may
    use every option.

    Args:
        intents: As `final_state_intents` and the like give them.
        affordances: The pairs, by default all. A state with none keeps its best-satisfied one.
    """

    def __init__(self, intents: Intents, affordances: Affordances | None = None) -> None:
        truth = intents.truth
        self._intents, self._truth = intents, truth
        self._mask, self._live = _mask(intents, affordances), _live_states(intents)
        self._counted = self._mask & self._live[:, None]
        self._worst = float((truth.best_values - truth.worst_values)[self._live].max())
        self.pruning_loss = self.loss_with(truth.model)  # from the set alone, with exact models
        self.constants = bounds.Constants(
            zeta_p=self._largest(intents.zeta),
            max_return=self._largest(intents.largest_return),
            max_reward=self._largest(truth.model.discounted_reward),
            gamma=truth.domain.discount,
            gamma_o=self._largest(truth.model.discount),
            gamma_i=self._largest(intents.smdp.discount),
            states=truth.domain.num_states,
            pairs=int(self._mask.sum()),
            log_policies=float(np.log(self._mask.sum(axis=1)).sum()),
        )
        dynamics = truth.domain.dynamics
        negative = bool(dynamics.reward[dynamics.probability > 0].min() < 0)
        self._signs = (NEGATIVE_REWARDS,) * negative

    def lemma_1(self) -> list[Check]:
        """Checks Eqs. 2 and 3: how far the induced probabilities and rewards are from the truth."""
        intents, c = self._intents, self.constants
        probability = self._largest(intents.probability_error)
        reward = self._largest(intents.smdp.discounted_reward - self._truth.model.discounted_reward)
        span = c.max_return * (2 if self._signs else 1)
        return [
            Check("Lemma 1 (probability)", probability, c.l1, 1.0, ()),
            Check("Lemma 1 (reward)", reward, c.zeta_r, span, ()),
        ]

    def value_loss(self) -> list[Check]:
        """Plans in the induced SMDP, and checks Theorem 1 and, for final-state intents, Table 1.

        These bounds take no account of a set: they bound the loss against the best policy over the
        pairs at hand. So what that policy loses, the `pruning_loss`, is added to each.
        """
        c, pruned = self.constants, self.pruning_loss
        limits = {"Theorem 1": pruned + bounds.theorem_1(c), "Table 1": pruned + bounds.table_1(c)}
        return self._checks(self.loss_with(self._intents.smdp), limits, self._signs)

    def planning_loss(self, samples: int, delta: float = 0.05, seed: int = 0) -> list[Check]:
        """Plans with sampled endings: Theorem 2 and, for final-state intents, Table 2.

        Args:
            samples: Real endings for each pair.
            delta: The chance that a bound may fail.
            seed: Drives the samples.
        """
        if not (samples >= 1 and samples % 1 == 0 and 0 < delta < 1):
            raise UsageError("samples must be a whole number from 1 up, and delta lie in (0, 1).")
        rng, c = np.random.default_rng([seed, int(samples)]), self.constants
        estimate = self._truth.estimate(np.flatnonzero(self._mask), int(samples), rng)
        limits = {
            "Theorem 2": bounds.theorem_2(c, samples, delta),
            "Table 2": bounds.table_2(c, samples, delta),
        }
        failed = self._signs + (PRUNED_OPTIMUM,) * (self.pruning_loss > 0)
        return self._checks(self.loss_with(estimate), limits, failed)

    def loss_with(self, smdp: SMDP) -> float:
        """The true loss of the affordable policy that is best in a model.

        Args:
            smdp: The model.
        """
        values = self._truth.model.policy_values(smdp.best_policy(self._mask))
        loss = float((self._truth.best_values - values)[self._live].max())
        return loss if loss > ROUNDING * self._worst else 0.0

    def _largest(self, table: np.ndarray) -> float:
        return float(np.abs(table[self._counted]).max())

    def _checks(
        self, loss: float, limits: dict[str, float], failed: tuple[str, ...]
    ) -> list[Check]:
        return [
            Check(name, loss, bound, self._worst, failed)
            for name, bound in limits.items()
            if self._intents.kind == FINAL_STATE or not name.startswith("Table")
        ]


def _mask(intents: Intents, affordances: Affordances | None) -> np.ndarray:
    states, options = intents.zeta.shape
    if affordances is None:
        return np.ones((states, options), bool)
    if len(affordances.mask) != states or affordances.options[-1] >= options:
        raise UsageError(f"The set is not one for {states:,} states and {options:,} options.")
    mask = np.zeros((states, options), bool)
    mask[affordances.pairs] = True
    empty = ~mask.any(axis=1)
    mask[empty, intents.zeta[empty].argmin(axis=1)] = True
    return mask


def _live_states(intents: Intents) -> np.ndarray:
    """[S]: where an episode can be between options, in the true SMDP or in the induced one."""
    domain, true, induced = intents.truth.domain, intents.truth.model, intents.smdp
    row, final = (true.discounted_transition + induced.discounted_transition).nonzero()
    edges = np.ones(len(row)), (row // domain.num_options, final)
    starts = np.union1d(domain.actor_starts, np.flatnonzero(domain.episode_starts))
    graph = csr_matrix(edges, (domain.num_states,) * 2)
    return np.isfinite(csgraph.dijkstra(graph, indices=starts, min_only=True))
