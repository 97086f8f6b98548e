"""Noticing that an option no longer does what it did.

The test asks whether the time of a try tells its outcome, among tries of the same rule. So what a
condition explains is no change, and nor is a policy that has moved on to other states.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

ALARM = 15.0  # nats for a change over none. Chance gives that to one moment in three million.
PERIOD, PER_PERIOD = 10, 2.0  # steps, and the most that their tries count for, as luck may last
RECORD, LEAST_RECORD = 50.0, 8.0  # the most that a rule's earlier tries count for, and the least


class Change(NamedTuple):
    """From about `step` on, an option's tries have contradicted its record.

    `before` and `after` are its chances of completing an intent under the rules that show it, and
    `reward_before` and `reward_after` its mean rewards there.
    """

    option: int
    step: int
    before: float
    after: float
    reward_before: float
    reward_after: float

    def in_words(self, name: str) -> str:
        """A finding, for the option of this name."""
        if abs(self.after - self.before) >= 0.2:
            how = f"worked in {self.before:.0%} of its tries, and since then in {self.after:.0%}"
        elif not np.isclose(self.reward_before, self.reward_after, rtol=0.1, atol=0):
            how = f"paid {self.reward_before:.3g} a try, and since then {self.reward_after:.3g}"
        else:
            how = "had other effects than it has since"
        return (
            f"the world has changed: until about step {self.step:,}, {name!r} {how}, in like "
            "states. Its earlier tries were dropped, and options that had never worked tried again"
        )


def change_point(
    step: np.ndarray, rule: np.ndarray, outcome: np.ndarray, weight: np.ndarray
) -> tuple[int, np.ndarray] | None:
    """The step from which one option's tries differ from its earlier ones, if there is one, and
    the rows [N] of the rules that show it.

    Args:
        step: [N]: when each try was made, in ascending order.
        rule: [N]: the rule that it falls under, numbered from 0.
        outcome: [N]: how it went, numbered from 0.
        weight: [N]: how many tries it stands for. A change is not looked for among thinned ones.
    """
    periods, period = np.unique(step // PERIOD, return_inverse=True)
    counts = np.zeros((len(periods), rule.max() + 1, outcome.max() + 1))
    np.add.at(counts, (period, rule, outcome), weight)
    before = (counts.cumsum(axis=0) - counts)[1:]
    after = _at_most(counts, PER_PERIOD)[::-1].cumsum(axis=0)[::-1][1:]
    is_known = before.sum(axis=2) >= LEAST_RECORD
    prior = 1 / counts.shape[2]
    odds = is_known * (
        _evidence(after, prior + 0 * after) - _evidence(after, prior + _at_most(before, RECORD))
    )
    total = odds.sum(axis=1)
    total[: period[weight > 1].max(initial=0)] = 0
    if total.max(initial=0) < ALARM:
        return None
    best = int(total.argmax())
    return int(step[period > best][0]), odds[best, rule] >= odds[best].max() / 4


def _at_most(counts: np.ndarray, most: float) -> np.ndarray:
    """Scales each row of counts down so that it sums to no more than `most`."""
    return counts * most / np.maximum(counts.sum(axis=-1, keepdims=True), most)


def _evidence(counts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The log chance of a sequence with these counts [..., outcomes] under a Dirichlet prior."""
    within = (gammaln(prior + counts) - gammaln(prior)).sum(axis=-1)
    return within + gammaln(prior.sum(axis=-1)) - gammaln((prior + counts).sum(axis=-1))
