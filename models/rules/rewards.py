"""What rewards are paid for, beyond what the rules of single options say.

Many worlds pay for a change of state, whichever option brings it about. Learning that once spares
each option's rules from learning it, and keeps the luck of a side effect out of their rewards. Some
pay only the first time in an episode. The state must then record what has been completed so far.
"""

import numpy as np

from ...envs.simulators.experience import EARLIER, FIRST
from .belief import Candidates
from .language import Payment

MOST_PAYMENTS = 64
SURE = 5.0  # standard errors, for a test that is made of many conditions or intents
STEADY = 2.0  # a payment is this many times the spread of what it leaves unexplained
LEAST_TIMES = 2


def find_payments(
    candidates: Candidates,
    before: np.ndarray,
    after: np.ndarray,
    gain: np.ndarray,
    completer: np.ndarray,
) -> tuple[Payment, ...]:
    """The conditions whose turning true is steadily followed by a reward.

    They are chosen one by one, as in forward regression, and compete with the simpler account that
    some option is paid for working. One that pays only at times is dropped again, as it is at best
    a part of the cause, which a rule of the option can state in full.

    Args:
        candidates: The conditions to choose from.
        before: [N, T]: the states before some tries, of any options.
        after: [N, T]: those after them.
        gain: [N]: each try's reward, less that of as many usual steps.
        completer: [N]: each try's option if it completed an intent, and else −1.
    """
    moved = (before != after).any(axis=1)
    if not gain[moved].any():
        return ()
    turns, gain = candidates.checks(after[moved]) & ~candidates.checks(before[moved]), gain[moved]
    (common,) = (turns.sum(axis=0) >= LEAST_TIMES).nonzero()
    common = common[np.argsort(-candidates.prior[common], kind="stable")]  # which decides ties
    works = completer[moved, None] == np.unique(completer[completer >= 0])
    turns = np.hstack([turns[:, common], works]).astype(np.float32)
    chosen = _forward_selection(turns, gain)
    while any(is_payment := np.less(chosen, len(common))):
        amounts = np.linalg.lstsq(columns := turns[:, chosen].astype(float), gain, rcond=None)[0]
        spread = np.sqrt((gain - columns @ amounts) ** 2 @ columns / columns.sum(axis=0))
        steadiness = np.abs(amounts) / np.maximum(spread, 1e-5 * np.abs(gain).max())
        # A reward that was due and did not come at all is no noise.
        unpaid = (gain == 0) & (np.abs(columns @ amounts) > np.abs(amounts)[:, None] / 2)
        missed = (unpaid.T * columns).sum(axis=0)
        steadiness[missed > 1 + columns.sum(axis=0) / 100] = 0
        if steadiness[is_payment].min() >= STEADY:
            conditions = (candidates.conditions[x] for x in common[np.compress(is_payment, chosen)])
            return tuple(map(Payment, conditions, amounts[is_payment].tolist()))
        del chosen[np.where(is_payment, steadiness, np.inf).argmin()]
    return ()


def _forward_selection(columns: np.ndarray, target: np.ndarray) -> list[int]:
    """Takes the column that lowers the squared error the most, for as long as that is no chance.

    The columns hold only 0 and 1. Each that is taken is projected out of the others.
    """
    norms, fit = columns.sum(axis=0, dtype=float), target @ columns
    whole = error = float(target @ target)
    chosen, directions = list[int](), np.zeros((0, len(fit)))
    while len(chosen) < MOST_PAYMENTS and error > 1e-10 * whole and len(fit):
        lowered = fit**2 / np.where(norms > 1e-6, norms, np.inf)
        best = int(np.argmax(lowered >= lowered.max() * (1 - 1e-6)))
        if lowered[best] * len(target) <= SURE**2 * max(error - lowered[best], 0):
            break
        chosen.append(best)
        products, length = columns[:, best] @ columns, np.sqrt(norms[best])
        direction = (products - directions[:, best] @ directions) / length
        error, fit = error - lowered[best], fit - direction * fit[best] / length
        norms, directions = norms - direction**2, np.vstack([directions, direction])
    return chosen


def pays_once(recall: np.ndarray, group: np.ndarray, reward: np.ndarray) -> bool:
    """Whether an intent's first completion in an episode has another reward than its later ones.

    Only tries of the same group are compared, so what the features explain does not count.

    Args:
        recall: [N]: for tries that completed the intent, whether that was `FIRST` or `EARLIER`.
        group: [N]: the same number for tries that are alike in all else.
        reward: [N]: what no payment explains of their rewards.
    """
    cell = 2 * np.unique(group, return_inverse=True)[1] + (recall == FIRST)
    cells = 2 * len(np.unique(group))
    counts = np.bincount(cell, minlength=cells)
    means = np.bincount(cell, reward, cells) / np.maximum(counts, 1)
    later, first = counts[::2], counts[1::2]
    weight = first * later / (first + later)
    if weight.sum() < 2 * LEAST_TIMES or not (recall == EARLIER).any():
        return False
    difference = abs(weight @ (means[1::2] - means[::2])) / weight.sum()
    spread = np.sqrt(np.average((reward - means[cell]) ** 2, weights=(weight > 0)[cell // 2]))
    least = max(STEADY, SURE / np.sqrt(weight.sum())) * spread
    return bool(difference > max(least, 1e-4 * np.abs(reward).max()))


def is_shown(candidates: Candidates, states: np.ndarray, recall: np.ndarray) -> bool:
    """Whether some condition already tells an intent's first completions from its later ones."""
    return bool((candidates.checks(states) == (recall == FIRST)[:, None]).all(axis=0).any())
