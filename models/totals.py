"""What each option has done over a whole run. Policies, notes and reports draw on it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..envs.simulators.experience import Experience, FeatureTask
from ..store.arrays import Arrays, Stateful, flatten, unnest
from .planning.iteration import below_one
from .rules.history import Renaming, renamed_columns


class Evidence(NamedTuple):
    """What was tried in training and how it went, for notes and reports.

    Each is a table by column, as `docs/run-format.md` lists them.
    """

    tries: Arrays  # a row for each tried pair
    outcomes: Arrays  # for each way in which those ended
    totals: Arrays  # for each option

    def arrays(self) -> Arrays:
        return flatten(self._asdict())

    @classmethod
    def of(cls, arrays: Arrays) -> "Evidence":
        return cls(*(unnest(name, arrays) for name in cls._fields))


def unchanged(rows: Experience) -> np.ndarray:
    """[N]: whether an option left the features as they were, and the episode going."""
    return (rows.features == rows.next_features).all(axis=1) & ~rows.terminal


def first_tries(rows: Experience) -> np.ndarray:
    """[N]: whether it is an option's first try since the features last changed.

    Only these show how often an option fails by chance. If the features hide why it fails, its
    repeats fail too.
    """
    first, failed = [], set[int]()
    for option, stays in zip(rows.option.tolist(), unchanged(rows) & ~rows.truncated, strict=True):
        first.append(option not in failed)
        failed = failed | {option} if stays else set()
    return np.array(first, bool)


def value_of_repeating(reward: np.ndarray, lost: np.ndarray, default: float) -> np.ndarray:
    """r / (1 − γ^T), from sums of discounted rewards and of 1 − γ^T; `default` with no data."""
    return np.divide(reward, lost, out=np.full(len(lost), default), where=lost > 0)


class Totals(Stateful):
    """Sums by option. `docs/run-format.md` describes them."""

    STATE = ("tries", "completions", "capped", "steps", "stalled_steps", "rewarded")
    STATE += ("terminal", "_staying")

    def __init__(self, task: FeatureTask, caps: Sequence[int] | None = None) -> None:
        """`caps` are the most steps that each option may take."""
        count, self._discount = task.num_options, below_one(task.discount)
        self._caps = np.full(count, task.max_steps) if caps is None else np.array(caps)
        self.tries, self.capped, self.rewarded, self.terminal = np.zeros((4, count))
        self.steps, self.stalled_steps = np.zeros((2, count))
        self.completions = np.zeros((count, task.num_intents))
        self._staying = np.zeros((3, count))  # tries that changed nothing, their rewards and γ^T

    def add(self, rows: Experience) -> None:
        option, stays, failed = rows.option, unchanged(rows), ~rows.completed.any(axis=1)
        np.add.at(self.tries, option, 1)
        np.add.at(self.completions, option, rows.completed)
        np.add.at(self.steps, option, rows.duration)
        np.add.at(self.rewarded, option, rows.reward != 0)
        ran_out = rows.truncated | (rows.duration >= self._caps[option])
        np.add.at(self.capped, option, failed & ran_out)
        np.add.at(self.stalled_steps, option, (rows.duration - 1) * (failed & rows.truncated))
        np.add.at(self.terminal, option, rows.terminal)
        kept = self._discount ** np.maximum(rows.duration, 1.0)
        staying = np.c_[stays, rows.discounted_reward, kept] * stays[:, None]
        np.add.at(self._staying.T, option, staying)

    def take_over(self, old: "Totals", renaming: Renaming) -> None:
        """Takes the sums that were made under another version of the options and intents."""
        for name in self.STATE:
            sums = getattr(old, name)
            if name == "completions":
                sums = renamed_columns(
                    renamed_columns(sums, renaming.intents).T, renaming.options
                ).T
            else:
                sums = renamed_columns(sums, renaming.options)
            setattr(self, name, sums)

    def stuck(self) -> np.ndarray:
        """[O]: the value of repeating an option for ever while it changes nothing."""
        tries, reward, kept = self._staying
        sums = np.array([reward, tries - kept])
        pooled = value_of_repeating(*sums.sum(axis=1, keepdims=True), default=0.0)
        return value_of_repeating(*sums, default=float(pooled[0]))
