"""The experiments of `tapm theory`. Each gives a data frame."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import diags

from ...envs import Domain
from ...envs.tables.options import primitive
from ...models.truth.exact import SMDP, exact_model
from .endpoints import domain_intents, final_state_intents, timed_intents
from .intents import Intents
from .losses import ROUNDING, Check, Losses
from .trajectories import trajectory_intents
from .truth import Truth

PERTURBATIONS = (0, 1e-6, 1e-3, 0.03, 0.1, 0.2, 0.4, 0.7, 1)
THRESHOLDS = (0, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9, 1)
PLANNING_THRESHOLDS = (0.1, 0.3, 0.5, 0.9)
SAMPLES = (1, 2, 4, 8, 16, 64, 256, 1024)
TABLE_SAMPLES = (1, 3, 10, 100, 10**4, 10**8)
DISCOUNTS = (0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
MAX_HAND_MADE_SETS = 2  # the smallest ones

Row = dict[str, Any]


class BoundsStudy:
    """The experiments on one domain.

    A frame of bounds has a row for each bound in each case; see docs/theory.md.
    """

    def __init__(self, domain: Domain, zeta: float, delta: float, seeds: int | None) -> None:
        self.domain, self.zeta, self.delta = domain, zeta, delta
        self.intents = domain_intents(domain)
        self.truth = self.intents.truth
        work = self.truth.joint.nnz + 50 * self.intents.zeta.size
        self.seeds = seeds or int(np.clip(2e7 // work, 2, 20))

    def perturbed_intents(self) -> pd.DataFrame:
        """Value loss when every intent is the truth, but for a jump with probability ζ."""
        rows = []
        for seed in range(self.seeds):
            for jumps, zeta in itertools.product(_jumps(self.domain, seed), PERTURBATIONS):
                losses = Losses(jumps.scaled(zeta))
                checks = losses.lemma_1() + losses.value_loss()
                rows += _rows(losses, checks, case=jumps.kind, zeta=zeta, seed=seed)
        return pd.DataFrame(rows)

    def own_intents(self) -> pd.DataFrame:
        """Value loss with the domain's intents, over the set that each ζ affords."""
        rows = []
        for zeta in sorted({*THRESHOLDS, self.zeta}):
            losses = Losses(self.intents, self.intents.affordances(zeta))
            checks = losses.lemma_1() + losses.value_loss()
            rows += _rows(losses, checks, case=f"ζ ≤ {zeta:g}", zeta=zeta)
        return pd.DataFrame(rows)

    def set_sizes(self) -> pd.DataFrame:
        """Planning loss against samples per pair, for sets of several sizes."""
        by_size = {}
        for zeta in PLANNING_THRESHOLDS:
            affordances = self.intents.affordances(zeta)
            by_size.setdefault(affordances.size, (f"ζ ≤ {zeta:g}", affordances))
        hand_made = sorted(self.domain.affordance_sets.items(), key=lambda item: item[1].size)
        sets = [*by_size.values(), *hand_made[:MAX_HAND_MADE_SETS]]
        cases = [(name, Losses(self.intents, affordances)) for name, affordances in sets]
        cases.append(("everything", Losses(self.intents.scaled(0))))
        cases.sort(key=lambda case: case[1].constants.pairs)
        named = {f"{name} ({losses.constants.pairs:,} pairs)": losses for name, losses in cases}
        return self._planning(named, SAMPLES)

    def table_2(self) -> pd.DataFrame:
        """Planning loss for primitives and options, with and without affordances."""
        cases = {}
        for name, intents in (("primitives", _moves(self.domain)), ("options", self.intents)):
            cases[f"{name}, no affordances"] = Losses(intents.scaled(0))
            cases[f"{name}, affordances"] = Losses(intents, intents.affordances(self.zeta))
        return self._planning(cases, TABLE_SAMPLES)

    def backups(self) -> pd.DataFrame:
        """The γ^L̂ backup against the exact one, at several discounts."""
        discounts = sorted({*DISCOUNTS, self.domain.discount})
        return pd.DataFrame([row for x in discounts for row in backup_losses(self.truth, x)])

    @property
    def deterministic(self) -> bool:
        """Whether every pair has one ending, which a single sample reveals."""
        certain = self.truth.joint.nnz == self.intents.zeta.size
        return certain and self.domain.dynamics.deterministic

    def _planning(self, cases: dict[str, Losses], sizes: tuple[int, ...]) -> pd.DataFrame:
        rows, seeds = [], range(1 if self.deterministic else self.seeds)
        for (case, losses), samples, seed in itertools.product(cases.items(), sizes, seeds):
            checks = losses.planning_loss(samples, self.delta, seed)
            rows += _rows(losses, checks, case=case, samples=samples, seed=seed)
        return pd.DataFrame(rows)


def _jumps(domain: Domain, seed: int) -> Iterator[Intents]:
    """Intents of each of the three kinds, in which every pair intends one random state.

    The pair is to get there in its own time, in one step, or by a random action.
    """
    rng, size = np.random.default_rng(seed), (domain.num_options, domain.num_states)
    draws = rng.choice(domain.actor_starts, size), rng.choice(domain.dynamics.num_actions, size)
    final, action = (dict(zip(domain.option_names, x.tolist(), strict=True)) for x in draws)
    yield final_state_intents(domain, lambda s, o: final[o][s])
    yield timed_intents(domain, lambda s, o: (final[o][s], 1))
    yield trajectory_intents(domain, lambda s, o: (s, action[o][s], final[o][s]))


def _moves(domain: Domain) -> Intents:
    """Intents for the actions taken as options. Each intends its likeliest change of state."""
    dynamics, count = domain.dynamics, domain.num_states
    actions = tuple(primitive(str(a), a, count) for a in range(dynamics.num_actions))

    def likeliest_change(state: int, action: str) -> int | None:
        taken = state, int(action)
        chances = np.bincount(dynamics.next_state[taken], dynamics.probability[taken], count)
        chances[state] = 0
        return int(chances.argmax()) if chances.any() else None

    return final_state_intents(replace(domain, options=actions), likeliest_change)


def _rows(losses: Losses, checks: list[Check], **case: Any) -> list[Row]:
    return [
        {
            "theorem": check.theorem,
            "measured_loss": check.measured_loss,
            "bound": check.bound,
            "verdict": check.verdict,
            "vacuous": check.vacuous,
            "assumptions_hold": not check.failed_assumptions,
            "failed_assumptions": "; ".join(check.failed_assumptions),
            **dict.fromkeys(("case", "zeta", "samples", "seed"), ""),
            **case,
            "largest_possible_loss": check.largest_possible_loss,
            "pruning_loss": losses.pruning_loss,
            **vars(losses.constants),
        }
        for check in checks
    ]


def backup_losses(truth: Truth, gamma: float) -> list[dict[str, float | str]]:
    """Plans at the discount `gamma` with γ^E[T]·P(s′) in place of Σₜ γᵗ P(t, s′).

    Every head of the model is exact, so what is lost is lost to the form of the backup.
    """
    exact, states = exact_model(truth.domain, discount=gamma), truth.domain.actor_starts
    best = exact.policy_values(exact.best_policy())
    discount = gamma**exact.duration
    transition = diags(discount.ravel()) @ truth.over_time(truth.joint, 1.0)

    def gap(values: np.ndarray) -> float:
        largest = float(np.abs(best - values)[states].max())
        return largest if largest > ROUNDING * np.abs(best).max() else 0.0

    rewards = {
        "γ^L, summed reward (the paper)": exact.reward,
        "γ^L, discounted reward": exact.discounted_reward,
    }
    rows = []
    for name, reward in rewards.items():
        model = SMDP(exact.options, transition, discount, reward)
        policy = model.best_policy()
        loss, error = gap(exact.policy_values(policy)), gap(model.policy_values(policy))
        rows.append({"backup": name, "gamma": gamma, "value_loss": loss, "value_error": error})
    return rows
