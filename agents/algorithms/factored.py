"""Networks over a simulator's features, for those that are too many to count.

JAX is imported on demand: actors do without it.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ...envs.inputs import UsageError
from ...envs.simulators.no_code import MOST_VALUES
from ...models.affordances.interface import Affords
from ...models.discovery.abstraction import Abstraction
from ...models.factored.q_function import NetworksPlan
from ...models.registry import FACTORED, FITTED, Q_LEARNING
from ...models.sets import LEARNED
from ...models.stored.interface import LearnedModel
from ...models.totals import Evidence
from ...store.arrays import Arrays, unnest
from ..cores.simulator import OnlineModel
from ..evaluation.players import Players
from ..evaluation.rollouts import ProbingEvaluation
from ..evaluator import PolicyEvaluation
from ..messages import Knowledge
from ..plans import fixed_set
from ..settings import AgentSettings, Given
from .interface import Unread
from .model_kind import ModelKind, Planned, new_totals

if TYPE_CHECKING:
    from ...models.factored.learning import Networks


class Factored(ModelKind):
    """A classifier, a model and values as networks, with fitted value iteration or Q-learning."""

    CAN_DISCOVER = False

    @staticmethod
    def defaults(given: Given) -> dict[str, Any]:
        """Actors cannot head for what is untried, so they explore more outside the set."""
        exploration = 0.3 if given.affordances == LEARNED else 0.0
        return {"model": FACTORED, "planner": FITTED, "exploration": exploration}

    @staticmethod
    def stored_form(settings: AgentSettings) -> dict[str, Any]:
        factoring = settings.factoring
        return {
            "--hidden": factoring.hidden,
            "factoring.summary_width": factoring.summary_width,
            "factoring.largest_change": factoring.largest_change,
            "factoring.direct_gain": factoring.direct_gain,
        }

    def check(self) -> None:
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

    def online(self, abstraction: Abstraction) -> OnlineModel:
        from ..cores.networks import OnlineNetworks

        settings, totals = self.settings, new_totals(self.domain)
        detours = max(settings.factoring.detours - settings.acting.exploration, 0)
        exploring, seed = (detours, settings.counting.pruned_bonus), settings.training.seed
        return OnlineNetworks(self._networks(), totals, self._fixed, exploring, seed)

    def plans(self, knowledge: Knowledge) -> Iterator[Planned]:
        """The learner has planned already, so what it knows is the plan."""
        name, model = self.settings.learning.affordances, knowledge.model
        costs = {column: int(cost) for column, cost in unnest("costs", model).items()}
        yield Planned(name, NetworksPlan(model), Evidence.of(model), costs)

    def evaluation(self, players: Players, episodes: int) -> PolicyEvaluation:
        settings, errors = self.settings, None
        if settings.planning.planner == FITTED:
            from ...models.factored.errors import ModelErrors

            errors = ModelErrors(self.domain.task, settings.training, settings.factoring)
        seed, probes = settings.training.seed, settings.factoring.probes
        return ProbingEvaluation(self.domain, players, episodes, seed, probes, errors)

    def stored_model(self, learned: Arrays, policy: Arrays) -> LearnedModel:
        from ...models.stored.networks import NetworksModel

        return NetworksModel(self.domain, policy, self._networks(), learned, self._fixed)

    @property
    def _fixed(self) -> Affords | None:
        return fixed_set(self.settings.learning.affordances, self.domain.affords)

    def _networks(self) -> "Networks":
        from ...models.factored.learning import Networks

        settings = self.settings
        parts = settings.training, settings.learning, settings.planning, settings.factoring
        return Networks(self.domain.task, *parts, self._fixed)
