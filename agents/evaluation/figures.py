"""From played episodes to the rows of `evaluator.csv` and `options.csv`."""

import math
from collections.abc import Sequence

import numpy as np

from ...envs.simulators.experience import Experience
from ...models.intervals import mean_interval, share_interval
from ...store.logs import Row
from .players import Episode


def episode_figures(episodes: Sequence[Episode], max_steps: int) -> Row:
    """The return, the length and, if the domain has one, the success, each with its interval."""
    returns = [episode.experience.reward.sum(dtype=float) for episode in episodes]
    lengths = [episode.experience.duration.sum() for episode in episodes]
    largest = max(np.abs(episode.experience.reward).max() for episode in episodes)
    row = figure("mean_return", *mean_interval(returns), unit=float(largest))
    row |= figure("episode_length", *mean_interval(lengths, (1, max_steps)))
    if any(episode.succeeded is not None for episode in episodes):
        successes = sum(bool(episode.succeeded) for episode in episodes)
        row |= figure("success_rate", *share_interval(successes, len(episodes)))
    return row


def option_figures(
    episodes: Sequence[Episode], names: Sequence[str], caps: Sequence[int]
) -> list[Row]:
    """A row for each option. `caps` are the most steps that each may take."""
    played, rows = Experience.joined([episode.experience for episode in episodes]), []
    affordable = np.sum([episode.affordable for episode in episodes], axis=0)
    for index, name in enumerate(names):
        chosen = played.option == index
        row = {"affordable": affordable[index] / played.size, "chosen": chosen.mean()}
        if (whole := played.rows(chosen & ~played.cut)).size:
            worked = whole.completed.any(axis=1)
            ran_out = whole.truncated | (whole.duration >= caps[index])
            row |= {"successful": worked.mean(), "duration": whole.duration.mean()}
            row["capped"] = np.mean(ran_out & ~worked & ~whole.terminal)
        shares = {key: round(float(x), 6) for key, x in row.items()}
        rows.append({"option": name, **shares, "tries": whole.size})
    return rows


def figure(column: str, *values: float | np.ndarray, unit: float = 1) -> dict[str, float]:
    """A value and the ends of its interval, by column. One episode has no interval.

    They keep six decimals, and more if they are sums of numbers no larger than a small `unit`.
    """
    decimals = 6 - math.ceil(math.log10(min(unit or 1, 1)))
    named = zip((column, f"{column}_low", f"{column}_high"), values, strict=True)
    return {name: round(float(value), decimals) for name, value in named if not np.isnan(value)}
