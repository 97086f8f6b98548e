"""Evaluating the model and the affordance set too, by what options really do."""

import math
from collections.abc import Callable, Sequence

from ...envs.simulators.experience import Experience
from ...envs.simulators.simulator import Simulator
from ...models.affordances.interface import are_affordable
from ...store.arrays import Arrays
from ...store.logs import Row
from ..policies.solution import SimulatorSolution
from .players import Episode, Players
from .rollouts import RolloutEvaluation


class ProbingEvaluation(RolloutEvaluation):
    """The policy never leaves its set, so its episodes cannot show what the set has missed. In a
    few more, every second option is drawn from all. Those count for nothing else."""

    def __init__(
        self,
        simulator: Simulator,
        players: Players,
        episodes: int,
        seed: int,
        probes: float,
        errors: Callable[[Arrays, Experience], Row] | None,
    ) -> None:
        super().__init__(simulator, players, episodes, seed)
        self._errors = errors
        self._probes = self._seeds[: math.ceil(probes * episodes)]

    def _examine(self, solution: SimulatorSolution, episodes: Sequence[Episode]) -> Row:
        probes = self._players.play(solution, self._probes, probing=True)
        drawn = _whole([probe.experience.rows(slice(1, None, 2)) for probe in probes])
        claimed = are_affordable(solution.q_function(self._simulator).affordable, drawn)
        worked = drawn.completed.any(axis=1)
        shares = {"affordance_precision": worked[claimed], "affordance_recall": claimed[worked]}
        row = {name: round(float(x.mean()), 6) for name, x in shares.items() if len(x)}
        played = _whole([episode.experience for episode in episodes])
        if self._errors and played.size:
            row |= self._errors(solution.plan.arrays(), played)
        return row


def _whole(blocks: Sequence[Experience]) -> Experience:
    """The options that the time limit did not cut short."""
    rows = Experience.joined(blocks)
    return rows.rows(~rows.cut)
