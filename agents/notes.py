"""What a user should know of a simulator's plan: what its affordance set and its options cost."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..envs.inputs import listing
from ..models.affordances import Affords
from ..models.totals import Evidence
from ..store.arrays import Arrays

NOTABLE_SHARE = 0.25  # of all steps
RERUN = "tapm run --config RUN/config.toml"


@dataclass(frozen=True)
class Notes:
    """Words a plan's evidence, which `docs/run-format.md` describes."""

    options: Sequence[str]
    uncapped: Sequence[bool]  # for each option, whether only the episode's limit ends it
    exploration: float
    recovers: bool = False  # pruned options that pay come back by themselves

    def __call__(self, evidence: Evidence, set_name: str, fixed: Affords | None) -> list[str]:
        """For a plan with the set of this name, which is `fixed` unless it is the learned one."""
        if not len(evidence.tries.get("option", ())):
            return []
        return [*self._on_caps(evidence.totals), *self._on_pruning(evidence.tries, set_name, fixed)]

    def _on_caps(self, totals: Arrays) -> Iterator[str]:
        stalled = totals["stalled_steps"] * self.uncapped
        if (share := stalled.sum() / max(totals["steps"].sum(), 1)) > NOTABLE_SHARE:
            yield (
                f"{share:.0%} of all steps went to options that have no cap, and ran on to the "
                f"episode's time limit in vain ({self._named(stalled)}): give each Skill or Follow "
                "a max_steps"
            )

    def _on_pruning(self, tries: Arrays, name: str, fixed: Affords | None) -> Iterator[str]:
        option, pruned, count = tries["option"], ~tries["affordable"], len(self.options)
        if (gain := tries["advantage"] * pruned).max() > 0 and (fixed or not self.recovers):
            remedy = "--affordances learned" if fixed else "--recovery"
            yield (
                f"the set {name} leaves out {self._named(np.bincount(option, gain, count))}, which "
                f"was seen to pay up to {gain.max():.3g} more than the plan: use "
                f"`{RERUN} {remedy}`"
            )
        elif fixed and not pruned.any():
            if (left_out := np.count_nonzero(~fixed(tries["features"]), axis=0)).any():
                yield (
                    f"the set {name} leaves out {self._named(left_out)}, untried, so it may cost "
                    f"the optimum: measure that with `{RERUN} --affordances learned "
                    f"--plan-affordances {shlex.quote(name)} learned`"
                )
        elif not fixed and not self.exploration and pruned.any():
            yield (
                f"with --exploration 0, {self._named(np.bincount(option, pruned, count))} got no "
                "further tries once pruned, so the plan misses whatever pays only seldom there: "
                f"use `{RERUN} --exploration 0.1`"
            )

    def _named(self, weights: np.ndarray) -> str:
        """The options that have any weight, the heaviest first."""
        order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        return listing([self.options[option] for option in map(int, order)])
