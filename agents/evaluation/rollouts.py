"""Evaluating by episodes. They have seeds of their own, and nothing learns from them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...envs.simulators.probes import cap_notes
from ...envs.simulators.simulator import PURSUIT, Simulator
from ...models.objects.plan import MOST_CALLS
from ...models.planning.q_function import Effort
from ...store.arrays import Arrays
from ...store.logs import Row
from ..learner import Schedule
from ..policies.simulator import SimulatorSolution
from .achievements import achievement_figures
from .aliasing import hidden_causes
from .figures import episode_figures, option_figures
from .final import final_policy
from .loops import loops_in_episodes
from .players import Episode, Players, has_own_features
from .traces import lacks_memory

FIRST_SEED = 2**29  # of episodes: below the actors', and above those that people type
OFTEN_SPENT = 0.1  # of all decisions: a search that runs out of budget so often is worth a remark


class RolloutEvaluation:
    """All snapshots and planning sets begin with the same episodes, so that they compare."""

    def __init__(
        self, simulator: Simulator, players: Players, schedule: Schedule, seed: int
    ) -> None:
        self._simulator, self._players, self._schedule = simulator, players, schedule
        self._first = FIRST_SEED + int(np.random.default_rng([seed, *b"judge"]).integers(2**28))
        self._episodes: list[Episode] = []  # of the solution that was measured last

    def measure(self, solution: SimulatorSolution, env_steps: int) -> tuple[Row, list[Row]]:
        self._episodes = episodes = []
        while count := self._schedule.more_episodes(env_steps, [*map(_length, episodes)]):
            first = self._first + len(episodes)
            episodes += self._players.play(solution, range(first, first + count))
        row, by_option = rows_of(episodes, solution.simulator(self._simulator))
        return {**row, "episodes": len(episodes)}, by_option

    def policy(self, solution: SimulatorSolution) -> Arrays:
        """With the domain's names and what the episodes have shown, for readers who run no code."""
        simulator = solution.simulator(self._simulator)
        about = names_in(simulator)
        about["masked"] = all(episode.is_masked for episode in self._episodes)
        returns = [episode.experience.reward.sum(dtype=float) for episode in self._episodes]
        about["return_range"] = [min(returns), max(returns)]
        if simulator.sight:
            shown = max(self._episodes, key=lambda x: bool(x.succeeded))
            about |= {"episode/calls": shown.calls, "episode/succeeded": bool(shown.succeeded)}
            about["episode/worked"] = shown.experience.completed.any(axis=1)
        if simulator.recipes:
            about["recipes"] = [simulator.recipes.get(x, "–") for x in simulator.option_names]
        remarks = remarks_on(self._episodes, simulator, solution)
        remarks["notes"] += solution.notes
        remarks["memory"] = lacks_memory([x.trace for x in self._episodes])
        completed = (x.experience.completed.any(axis=0) for x in self._episodes)
        about["evaluated_intents"] = np.any([*completed], axis=0)
        arrays = {key: np.array(sentences, str) for key, sentences in remarks.items()}
        return solution.arrays() | {key: np.array(value) for key, value in about.items()} | arrays

    def final_choice(self, last: Arrays, best: Arrays) -> Arrays:
        first = self._first + self._schedule.eval_episodes
        fresh = range(first, first + len(self._episodes))
        return final_policy(self._simulator, self._players, fresh, last, best).arrays()

    def close(self) -> None:
        self._players.close()


def _length(episode: Episode) -> int:
    return int(episode.experience.duration.sum())


def names_in(simulator: Simulator) -> dict[str, Any]:
    """What a stored policy says of its domain, for readers who run no code."""
    about: dict[str, Any] = {
        "option_names": simulator.option_names,
        "feature_names": list(simulator.sizes),
    }
    about |= {"feature_sizes": list(simulator.sizes.values()), "discount": simulator.discount}
    about |= {f"value_names/{name}": x for name, x in simulator.value_names.items()}
    about["intent_names"] = list(simulator.intents)
    about["own_features"] = has_own_features(simulator)
    about["option_caps"] = [option.max_steps for option in simulator.options]
    return about


def rows_of(episodes: Sequence[Episode], simulator: Simulator) -> tuple[Row, list[Row]]:
    """The episodes' figures, and each option's."""
    row = episode_figures(episodes, simulator.max_steps)
    caps = [option.max_steps for option in simulator.options]
    by_option = option_figures(episodes, simulator.option_names, caps)
    for option, intent in simulator.learned.items():
        if intent == PURSUIT:  # every try completes that, so it is nothing to succeed at
            by_option[option] = {x: y for x, y in by_option[option].items() if x != "successful"}
    achieved = achievement_figures(np.array([x.achieved for x in episodes], bool), simulator)
    effort, searched = (
        Effort(*np.mean([x.effort for x in episodes], axis=0, dtype=float).round(6).tolist()),
        {},
    )
    if effort.expansions:
        searched = {"search_expansions": effort.expansions, "search_seconds": effort.seconds}
    if effort.looks:
        searched["possible_calls"] = round(effort.possible / effort.looks, 1)
        searched["affordable_calls"] = round(effort.affordable / effort.looks, 1)
    return {**row, **achieved, **searched}, by_option


def remarks_on(
    episodes: Sequence[Episode], simulator: Simulator, solution: SimulatorSolution
) -> dict[str, list[str]]:
    """Sentences on the episodes and their domain, by their name in a stored policy."""
    blocks, observed = [x.experience for x in episodes], [x.observed for x in episodes]
    own, conduct = has_own_features(simulator), getattr(solution.plan, "conduct", None)
    return {
        "loops": loops_in_episodes(episodes, simulator, solution.evidence),
        "aliasing": hidden_causes(blocks, observed, simulator.option_names) if own else [],
        "search": _on_search(episodes, conduct.budget) if conduct else [],
        "notes": cap_notes(simulator, [block.duration.sum() for block in blocks]),
        "domain_notes": simulator.all_notes,
    }


def _on_search(episodes: Sequence[Episode], budget: int) -> list[str]:
    """A sentence if the policy often had to choose before its search had found a way."""
    if too_large := sum(x.effort.too_large > 0 for x in episodes):
        return [
            f"the policy had no plan in {too_large} of {len(episodes)} episodes, as its rules "
            f"allow over {MOST_CALLS:,} calls there: use fewer objects, or fewer parameters"
        ]
    decisions = sum(x.experience.size for x in episodes)
    ran_out = sum(min(x.effort.ran_out, x.experience.size) for x in episodes)
    if ran_out < OFTEN_SPENT * decisions or not ran_out:
        return []
    return [
        f"the search ran out of budget at {ran_out / decisions:.0%} of {decisions:,} decisions, "
        "and the policy then headed for the most promising state: give it more with "
        f"`tapm run --config RUN/config.toml --search-budget {10 * budget}`"
    ]
