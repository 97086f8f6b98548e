"""Judging by episodes. They have seeds of their own, and nothing learns from them."""

from collections.abc import Sequence

import numpy as np

from ...envs.simulators.simulator import Simulator
from ...models.interface import Arrays
from ...models.intervals import mean_interval, share_interval
from ...store.logs import Row
from .players import Episode, Players

FIRST_SEED = 2**29  # of episodes: below the actors', and above those that people type


class RolloutJudge:
    """Every snapshot and planning set meets the same episodes, so their differences are real."""

    def __init__(self, simulator: Simulator, players: Players, episodes: int, seed: int) -> None:
        self._simulator, self._players = simulator, players
        first = FIRST_SEED + int(np.random.default_rng([seed, *b"judge"]).integers(2**28))
        self._seeds = range(first, first + episodes)

    def measure(self, solution: Arrays) -> tuple[Row, list[Row]]:
        episodes = self._players.play(solution, self._seeds)
        returns = [float(episode.experience.reward.sum(dtype=float)) for episode in episodes]
        lengths = [episode.experience.duration.sum() for episode in episodes]
        row = _figure("mean_return", *mean_interval(returns))
        row |= {"min_return": round(min(returns), 6), "max_return": round(max(returns), 6)}
        row |= _figure("episode_length", *mean_interval(lengths, (1, self._simulator.max_steps)))
        if self._simulator.success is not None:
            successes = sum(bool(episode.succeeded) for episode in episodes)
            row |= _figure("success_rate", *share_interval(successes, len(episodes)))
        achievements = self._simulator.tally()
        for episode in episodes:
            achievements.add(episode.experience)
        row = {**row, **achievements.figures(), **self._examine(solution, episodes)}
        return row, self._by_option(episodes)

    def policy(self, solution: Arrays) -> Arrays:
        simulator = self._simulator
        names = {"option_names": simulator.option_names, "feature_names": list(simulator.sizes)}
        names |= {"discount": simulator.discount}
        if simulator.recipes:
            names["recipes"] = [simulator.recipes.get(x, "–") for x in simulator.option_names]
        return solution | {key: np.array(value) for key, value in names.items()}

    def close(self) -> None:
        self._players.close()

    def _examine(self, solution: Arrays, episodes: Sequence[Episode]) -> Row:
        """Figures of the model and the set, in a judge that has any."""
        return {}

    def _by_option(self, episodes: Sequence[Episode]) -> list[Row]:
        blocks = [episode.experience for episode in episodes]
        option, duration, cut, completed = (
            np.concatenate([getattr(block, name) for block in blocks])
            for name in ("option", "duration", "cut", "completed")
        )
        affordable = np.sum([episode.affordable for episode in episodes], axis=0)
        rows = []
        for index, name in enumerate(self._simulator.option_names):
            whole = (option == index) & ~cut
            row = {
                "affordable": affordable[index] / len(option),
                "chosen": np.mean(option == index),
            }
            if whole.any():
                row["successful"] = completed[whole].any(axis=1).mean()
                row["duration"] = duration[whole].mean()
            rows.append({"option": name} | {key: round(float(x), 6) for key, x in row.items()})
        return rows


def _figure(column: str, *values: float | np.ndarray) -> dict[str, float]:
    """One episode has no interval."""
    named = zip((column, f"{column}_low", f"{column}_high"), values, strict=True)
    return {name: round(float(value), 6) for name, value in named if not np.isnan(value)}
