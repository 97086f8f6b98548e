"""Counts over a simulator's features, with value iteration or Q-learning."""

import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...envs.inputs import UsageError
from ...envs.references import is_reference, own_class
from ...envs.simulators.no_code import COUNTABLE
from ...models.counts.learner import CountsLearner
from ...models.counts.own import OwnClassifier, OwnModel
from ...models.discovery.abstraction import Abstraction
from ...models.discovery.discovered import under
from ...models.exploration.contexts import context_features
from ...models.registry import FACTORED, FITTED, Q_LEARNING, make_planner
from ...models.stored.counts import CountsModel
from ...models.stored.interface import LearnedModel
from ...models.values.planned import PlannedValues
from ...models.values.q_learning import QLearning
from ...store.arrays import Arrays
from ..cores.counts import OnlineCounts
from ..cores.simulator import OnlineModel
from ..evaluation.players import Players
from ..evaluation.rollouts import RolloutEvaluation
from ..evaluator import PolicyEvaluation
from ..messages import Knowledge
from ..plans import fixed_set
from ..solvers import planning_costs
from .interface import Unread
from .model_kind import ModelKind, Planned, new_totals

_METHODS = {"model": "forecast", "classifier": "chances"}  # beside those that both have


class Counts(ModelKind):
    """The default for a simulator. A user's model or classifier may take the place of ours."""

    CAN_DISCOVER = True

    _planning: tuple[Abstraction, CountsLearner] | None = None  # the last that was restored

    def check(self) -> None:
        learning, planner = self.settings.learning, self.settings.planning.planner
        if learning.classifier == FACTORED or planner == FITTED:
            raise self.mismatch()
        if self._own("model") and planner == Q_LEARNING:
            raise UsageError(f"q-learning has no model, so it cannot use {learning.model}.")
        self._own("classifier")

    def unread(self) -> Unread:
        of_networks = "depth", "option_discount", "optimism", *vars(self.settings.factoring)
        yield of_networks, "without --model factored"
        if self.settings.planning.planner != Q_LEARNING:
            yield ("backups", "q_decay", "q_batch"), "on value iteration"

    def memory(self, actors: int) -> dict[str, float]:
        """Counts are small unless states are so many that each try may bring a new one."""
        sizes = np.array(self.domain.task.sizes, float)
        if math.prod(self.domain.task.sizes) <= COUNTABLE:
            return {}
        first, second = context_features(len(sizes), self.settings.counting.paired_features)
        pairs = self.settings.schedule.steps / np.mean([x.max_steps for x in self.domain.options])
        contexts = np.minimum(sizes[first] * sizes[second] * self.domain.num_options, pairs).sum()
        each = pairs * (300 + 12 * len(sizes)) + 16 * contexts
        return {"fewer --steps or features, or --model factored": (actors + 4) * each}

    @property
    def trains_networks(self) -> bool:
        return any(map(self._own, _METHODS))

    def online(self, abstraction: Abstraction) -> OnlineModel:
        affords = under(abstraction, self.domain).affords
        fixed = fixed_set(self.settings.learning.affordances, affords)
        return OnlineCounts(self._learner(abstraction), fixed, self.settings.counting.replan_growth)

    def plans(self, knowledge: Knowledge) -> Iterator[Planned]:
        simulator = under(knowledge.abstraction, self.domain)
        learner = self._restored(knowledge.abstraction, knowledge.model)
        for name in self.settings.planning.plan_affordances:
            fixed, start = fixed_set(name, simulator.affords), time.perf_counter()
            solution = learner.solve(fixed, counts=(counts := learner.generalised()))
            costs = planning_costs(solution.costs, solution.set_size, start)
            plan = learner.standalone_plan(solution, fixed, exploring=False)
            if counts is not learner.counts:  # notes and reports rest on real tries
                solution = learner.solve(fixed)
            yield Planned(name, plan, learner.evidence(solution), costs)

    def evaluation(self, players: Players, episodes: int) -> PolicyEvaluation:
        return RolloutEvaluation(self.domain, players, episodes, self.settings.training.seed)

    def stored_model(self, learned: Arrays, policy: Arrays) -> LearnedModel:
        simulator = under(abstraction := Abstraction.of(learned), self.domain)
        fixed = fixed_set(str(policy["set_name"]), simulator.affords)
        return CountsModel(simulator, policy, self._restored(abstraction, learned), fixed)

    def _restored(self, abstraction: Abstraction, arrays: Arrays) -> CountsLearner:
        """One learner serves all snapshots of an abstraction, as a user's model may be slow to
        build."""
        if not self._planning or self._planning[0] != abstraction:
            self._planning = abstraction, self._learner(abstraction)
        learner = self._planning[1]
        learner.restore(arrays)
        return learner

    def _learner(self, abstraction: Abstraction) -> CountsLearner:
        simulator = under(abstraction, self.domain)
        settings, task, planning = self.settings, simulator.task, self.settings.planning
        if planning.planner == Q_LEARNING:
            values = QLearning(task, planning, settings.training.seed)
        else:
            values = PlannedValues(make_planner(planning))
        parts = values, new_totals(simulator), settings.acting.exploration
        learner = CountsLearner(task, settings.learning, settings.counting, *parts)
        if not abstraction.is_fixed:
            learner.contexts.practice = settings.discovering.practice_successes
            learner.usual_reward = abstraction.usual_reward
        if model := self._own("model"):
            learner.own_model = OwnModel(model(task, settings.training))
        if classifier := self._own("classifier"):
            made, k = classifier(task, settings.training), settings.learning.threshold
            learner.own_classifier = OwnClassifier(made, task.num_options, k)
        return learner

    def _own(self, kind: str) -> Any:
        """The user's class for the model or the classifier, if there is one."""
        name, methods = getattr(self.settings.learning, kind), ("update", "save", "restore")
        what = f"a simulator's {kind}"
        return own_class(name, what, [_METHODS[kind], *methods]) if is_reference(name) else None
