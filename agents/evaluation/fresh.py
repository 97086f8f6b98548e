"""Evaluating a stored policy by episodes that its run has never met, maybe in another domain."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from ...envs import Domain, Simulator, UsageError
from ...envs.simulators.faults import Pulse
from ...models.intervals import mean_interval
from ...store.arrays import Arrays
from ...store.domain import open_in
from ...store.logs import Row
from ...store.summary import addressed
from ..policies.simulator import SimulatorSolution
from ..policies.stored import judged_by, policy_to_play
from .figures import episode_figures, figure, option_figures
from .players import Episode, Player
from .rollouts import FIRST_SEED, remarks_on, rows_of
from .table_player import TablePlayer

MAX_EPISODES = 1_000_000
PROGRESS_REPORTS = 25


def evaluate(
    directory: str | Path,
    episodes: int = 100,
    seed: int = 0,
    *,
    best: bool = False,
    env_args: Mapping[str, Any] | None = None,
    on_progress: Callable[[int], None] = lambda played: None,
    **objects: Any,
) -> dict[str, Any]:
    """What `tapm evaluate --json` prints: a row as in `evaluator.csv`, with `options` and `notes`.

    Args:
        directory: The run.
        episodes: How many to play.
        seed: Chooses the episodes, which are reset with `seed * episodes` and the numbers after it.
        best: Play the policy of the best evaluation, not the final one.
        env_args: Arguments of the domain, on top of the run's own unless `env` is another.
        on_progress: Is told how many episodes have been played.
        objects: As for `load_policy`.
    """
    if not 1 <= episodes <= MAX_EPISODES:
        raise UsageError(f"--episodes must be from 1 to {MAX_EPISODES:,}, not {episodes}.")
    if seed < 0:
        raise UsageError(f"--seed must be a whole number from 0 up, not {seed}.")
    run, domain = open_in(directory, objects, env_args)
    domain = judged_by(policy := policy_to_play(run, domain, best), domain)
    seeds = [(seed * episodes + n) % FIRST_SEED for n in range(episodes)]
    measure = _in_simulator if isinstance(domain, Simulator) else _in_table
    row, options, notes = measure(domain, policy, seeds, on_progress)  # pyright: ignore[reportArgumentType]
    return {
        "env_steps": int(policy["env_steps"]),
        "plan_affordances": run.settings()["plan_affordances"][0],
        "episodes": episodes,
        "seed": seed,
        "success_rate": None,
        **row,
        "options": options,
        "notes": [addressed(x, str(run.path), run.settings()["steps"]) for x in notes],
    }


def _in_simulator(
    simulator: Simulator, policy: Arrays, seeds: Sequence[int], on_progress: Callable[[int], None]
) -> tuple[Row, list[Row], list[str]]:
    solution = SimulatorSolution.of(policy)
    episodes = _play(Player(simulator, Pulse()), solution, seeds, on_progress)
    simulator = solution.simulator(simulator)
    remarks = remarks_on(episodes, simulator, solution)
    notes = remarks["search"] + remarks["loops"] + remarks["domain_notes"] + remarks["notes"]
    return *rows_of(episodes, simulator), notes


def _in_table(
    domain: Domain, policy: Arrays, seeds: Sequence[int], on_progress: Callable[[int], None]
) -> tuple[Row, list[Row], list[str]]:
    episodes = _play(player := TablePlayer(domain), policy, seeds, on_progress)
    illegal = figure("illegal_actions", *mean_interval(player.illegal, (0, np.inf)))
    options = option_figures(episodes, domain.option_names, [domain.max_steps] * domain.num_options)
    return {**episode_figures(episodes, domain.max_steps), **illegal}, options, []


def _play(
    players: Player | TablePlayer,
    policy: Any,
    seeds: Sequence[int],
    on_progress: Callable[[int], None],
) -> list[Episode]:
    episodes, size = [], -(-len(seeds) // PROGRESS_REPORTS)
    with closing(players):
        for start in range(0, len(seeds), size):
            episodes += players.play(policy, seeds[start : start + size])
            on_progress(len(episodes))
    return episodes
