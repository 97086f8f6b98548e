"""Choosing the policy that a run hands over, by episodes that no evaluation has played.

The last policy may have collapsed. The best was picked by its logged return, and so may only have
been lucky. And a plan over discovered options may do worse than the reward's option does alone.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from ...envs.simulators.simulator import Simulator
from ...models.intervals import mean_interval
from ...store.arrays import Arrays
from ...store.summary import BEST, LAST, REWARD_ALONE, REWARDS_OPTION, FinalPolicy
from ..plans import OneOption
from ..policies.simulator import SimulatorSolution
from .players import Players

ROUND = 5  # episodes, after which a policy that is surely worse plays no more


def final_policy(
    simulator: Simulator, players: Players, seeds: Sequence[int], last: Arrays, best: Arrays
) -> FinalPolicy:
    """Of the last policy and its rivals, the one with the highest mean return.

    The last has learned from the most steps, and may rightly go for a prize that is too rare to
    show in these episodes. So a rival must beat it by more than one lucky episode could bring.

    Args:
        simulator: The run's domain.
        players: They play the episodes.
        seeds: Of the most episodes that each policy is to play.
        last: The policy of the last evaluation.
        best: That of the evaluation with the highest return, which may be the same.
    """
    solutions = {LAST: (solution := SimulatorSolution.of(last))}
    if best["env_steps"] != last["env_steps"]:
        solutions[BEST] = SimulatorSolution.of(best)
    if simulator.is_open and solution.abstraction.intents:
        solutions[REWARD_ALONE] = solution._replace(plan=OneOption(REWARDS_OPTION))
    if len(solutions) == 1:
        return FinalPolicy(LAST, int(last["env_steps"]))
    winner, returns = _race(players, solutions, seeds, _most_luck(last["return_range"], solution))
    episodes = len(returns[LAST])
    gain = float(np.mean(returns[winner][:episodes]) - np.mean(returns[LAST]))
    return FinalPolicy(winner, int((best if winner == BEST else last)["env_steps"]), episodes, gain)


def _most_luck(return_range: np.ndarray, solution: SimulatorSolution) -> float:
    """The span of the returns in all evaluations, or if wider, of the rewards in training."""
    seen = return_range, solution.evidence.outcomes["reward"]
    return max(float(np.ptp(x)) for x in seen if len(x))


def _race(
    players: Players,
    policies: Mapping[str, SimulatorSolution],
    seeds: Sequence[int],
    head_start: float,
) -> tuple[str, dict[str, list[float]]]:
    """The name of the winner, and each policy's returns for as long as it stayed in the race.

    The `head_start` is added to the sum of the last policy's returns.
    """
    returns: dict[str, list[float]] = {name: [] for name in policies}
    running, leader = list(policies), LAST
    for start in range(0, len(seeds), ROUND):
        for name in running:
            episodes = players.play(policies[name], seeds[start : start + ROUND])
            returns[name] += [x.experience.reward.sum(dtype=float) for x in episodes]
        leader = max(running, key=lambda name: sum(returns[name]) + head_start * (name == LAST))
        running = [name for name in running if not _is_surely_worse(returns[name], returns[leader])]
        if len(running) == 1:
            break
    return leader, returns


def _is_surely_worse(returns: Sequence[float], others: Sequence[float]) -> bool:
    """Both are of the same episodes, so their differences are compared with zero."""
    return bool(mean_interval(np.subtract(returns, others))[2] < 0)
