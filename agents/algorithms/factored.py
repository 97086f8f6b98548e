"""Networks over a simulator's features, for those that are too many to count.

JAX is imported on demand: actors do without it.
"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ...envs import Simulator
from ...envs.inputs import UsageError
from ...envs.registry import AnyDomain
from ...envs.simulators.pulse import Pulse
from ...envs.simulators.spaces import COUNTABLE, MOST_VALUES
from ...models.format_2 import current_plan
from ...models.registry import FACTORED, FITTED, Q_LEARNING
from ...models.sets import LEARNED
from ...models.stored.interface import LearnedModel
from ...store.arrays import Arrays, unnest
from ...store.logs import Row
from ..evaluation.probes import ProbingEvaluation
from ..evaluator import PolicyEvaluation, Solver
from ..learner import LearnerCore
from ..settings import AgentSettings, Given
from .interface import Choice, Unread
from .simulator import OnSimulator

if TYPE_CHECKING:
    from ...models.factored.learning import Networks


class Factored(OnSimulator):
    """A classifier, a model and values as networks, with fitted value iteration or Q-learning."""

    @staticmethod
    def suits(choice: Choice, domain: AnyDomain) -> bool:
        if not isinstance(domain, Simulator):
            return False
        if choice.model or choice.planner not in (None, Q_LEARNING):
            return choice.model == FACTORED or (not choice.model and choice.planner == FITTED)
        return math.prod(domain.task.sizes) > COUNTABLE and sum(domain.task.sizes) <= MOST_VALUES

    @staticmethod
    def own_defaults(given: Given) -> dict[str, Any]:
        """Actors cannot head for what is untried, so they explore more outside the set."""
        exploration = 0.3 if given.affordances == LEARNED else 0.0
        return {"model": FACTORED, "planner": FITTED, "exploration": exploration}

    @classmethod
    def stored_form(cls, settings: AgentSettings) -> dict[str, Any]:
        factoring = settings.factoring
        return super().stored_form(settings) | {
            "--hidden": factoring.hidden,
            "factoring.summary_width": factoring.summary_width,
            "factoring.largest_change": factoring.largest_change,
            "factoring.direct_gain": factoring.direct_gain,
        }

    def check(self, env: str) -> None:
        super().check(env)
        learning, planning = self.settings.learning, self.settings.planning
        if learning.classifier != FACTORED or planning.planner not in (FITTED, Q_LEARNING):
            raise self.mismatch()
        if (total := sum(self.domain.task.sizes)) > MOST_VALUES:
            raise UsageError(
                f"The features' sizes sum to {total:,}, and a factored model takes "
                f"{MOST_VALUES:,}. Make them coarser, or use --model tabular."
            )
        if planning.plan_affordances != (learning.affordances,):
            raise UsageError(
                "A factored model's values are learned for one set. Leave out --plan-affordances, "
                "and make a run for each --affordances."
            )

    def unread(self) -> Unread:
        yield from super().unread()
        yield ("tolerance", "max_iterations"), "on a network's values: see --backups"
        counting = [name for name in vars(self.settings.counting) if name != "pruned_bonus"]
        yield (*counting, "inherited_tries", "q_decay", "q_batch", "fading"), "on networks"
        if self.settings.planning.planner != FITTED:
            yield ("depth", "branches", "greedy_share"), "on q-learning, which has no model"

    def memory(self, actors: int) -> dict[str, float]:
        """The weights between options and values, with Adam's moments and copies on their way."""
        sizes, options = self.domain.task.sizes, self.domain.num_options
        of_model = 2 * sum(2 * size for size in sizes) * (self.settings.planning.planner == FITTED)
        weights = options * (of_model * 14 + 4 * sum(sizes) * (14 + actors))
        return {"fewer options or coarser features": 4.0 * weights}

    @property
    def trains_networks(self) -> bool:
        return True

    def core(self) -> LearnerCore:
        from ..cores.networks import NetworksCore

        settings = self.settings
        detours = max(settings.factoring.detours - settings.acting.exploration, 0)
        exploring, seed = (detours, settings.counting.pruned_bonus), settings.training.seed
        return NetworksCore(self._networks(), self.totals(), self.fixed, exploring, seed)

    def solver(self) -> Solver:
        return self._read_plan

    def evaluation(self, pulse: Pulse, episodes: int) -> PolicyEvaluation:
        settings, errors = self.settings, None
        if settings.planning.planner == FITTED:
            from ...models.factored.errors import ModelErrors

            errors = ModelErrors(self.domain.task, settings.training, settings.factoring)
        seed, probes = settings.training.seed, settings.factoring.probes
        return ProbingEvaluation(self.domain, self.players(pulse), episodes, seed, probes, errors)

    def stored_model(self, learned: Arrays, policy: Arrays) -> LearnedModel:
        from ...models.stored.networks import NetworksModel

        plan = current_plan(policy, self.domain.task)
        return NetworksModel(self.domain, plan, self._networks(), learned, self.fixed)

    def _read_plan(self, knowledge: Arrays) -> Iterator[tuple[str, Arrays, Row]]:
        """The learner has planned already."""
        name = self.settings.learning.affordances
        plan = knowledge | {"set_name": np.array(name)}
        costs = {name: int(cost) for name, cost in unnest("costs", knowledge).items()}
        yield name, plan | {"notes": self.notes()(plan, self.fixed)}, costs

    def _networks(self) -> "Networks":
        from ...models.factored.learning import Networks

        settings = self.settings
        parts = settings.training, settings.learning, settings.planning, settings.factoring
        return Networks(self.domain.task, *parts, self.fixed)
