"""Counts over a simulator's features, with value iteration or Q-learning."""

import math
import time
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ...envs import Simulator
from ...envs.inputs import UsageError
from ...envs.references import is_reference, own_class
from ...envs.registry import AnyDomain
from ...envs.simulators.discovered import Discovered
from ...envs.simulators.pulse import Pulse
from ...envs.simulators.spaces import COUNTABLE
from ...models.counts.learner import CountsLearner
from ...models.counts.own import OwnClassifier, OwnModel
from ...models.exploration.contexts import context_features
from ...models.format_2 import current_counts, current_plan
from ...models.registry import FACTORED, FITTED, Q_LEARNING, make_planner
from ...models.stored.counts import CountsModel
from ...models.stored.interface import LearnedModel
from ...models.values.planned import PlannedValues
from ...models.values.q_learning import QLearning
from ...store.arrays import Arrays
from ...store.logs import Row
from ..cores.counts import CountsCore
from ..evaluation.rollouts import RolloutEvaluation
from ..evaluator import PolicyEvaluation, Solver
from ..learner import LearnerCore
from ..q_functions import fixed_set
from ..solvers import planning_costs
from .interface import Choice, Unread
from .simulator import OnSimulator

_METHODS = {"model": "forecast", "classifier": "chances"}  # beside those that both have


class Counts(OnSimulator):
    """The default for a simulator. A user's model or classifier may take the place of ours."""

    CAN_DISCOVER = True

    @staticmethod
    def suits(choice: Choice, domain: AnyDomain) -> bool:
        return isinstance(domain, Simulator)

    def check(self, env: str) -> None:
        super().check(env)
        learning, planner = self.settings.learning, self.settings.planning.planner
        if learning.classifier == FACTORED or planner == FITTED:
            raise self.mismatch()
        if self._own("model") and planner == Q_LEARNING:
            raise UsageError(f"q-learning has no model, so it cannot use {learning.model}.")
        self._own("classifier")

    def unread(self) -> Unread:
        yield from super().unread()
        of_networks = "depth", "option_discount", "optimism", *vars(self.settings.factoring)
        yield of_networks, "without --model factored"
        if self.settings.planning.planner != Q_LEARNING:
            yield ("backups", "q_decay", "q_batch"), "on value iteration"

    def memory(self, actors: int) -> dict[str, float]:
        """Only where states are too many to count is it sure that each step may bring a new one."""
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
        """A class of the user's might."""
        return any(map(self._own, _METHODS))

    def core(self) -> LearnerCore:
        return CountsCore(self._learner(), self.fixed, self.settings.counting.replan_growth)

    def solver(self) -> Solver:
        return self._solve

    def evaluation(self, pulse: Pulse, episodes: int) -> PolicyEvaluation:
        seed = self.settings.training.seed
        return RolloutEvaluation(self.domain, self.players(pulse), episodes, seed)

    def stored_model(self, learned: Arrays, policy: Arrays) -> LearnedModel:
        fixed = fixed_set(str(policy["set_name"]), self.domain.affords)
        plan = current_plan(policy, self.domain.task)
        return CountsModel(self.domain, plan, self._restored(learned), fixed)

    def _solve(self, knowledge: Arrays) -> Iterator[tuple[str, Arrays, Row]]:
        learner = self._restored(knowledge)
        for name in self.settings.planning.plan_affordances:
            fixed, start = fixed_set(name, self.domain.affords), time.perf_counter()
            solution = learner.solve(fixed, counts=(counts := learner.generalised()))
            costs = planning_costs(solution.costs, solution.set_size, start)
            plan = learner.plan_arrays(solution, fixed, exploring=False)
            if counts is not learner.counts:  # notes and reports rest on real tries
                solution = learner.solve(fixed)
            plan |= learner.evidence(solution) | {"set_name": np.array(name)}
            yield name, plan | {"notes": self.notes()(plan, fixed)}, costs

    def _restored(self, arrays: Arrays) -> CountsLearner:
        self._copy.restore(current_counts(arrays, self._copy))
        return self._copy

    @cached_property
    def _copy(self) -> CountsLearner:
        return self._learner()

    def _learner(self) -> CountsLearner:
        settings, task, planning = self.settings, self.domain.task, self.settings.planning
        if planning.planner == Q_LEARNING:
            values = QLearning(task, planning, settings.training.seed)
        else:
            values = PlannedValues(make_planner(planning))
        parts = values, self.totals(), settings.acting.exploration
        learner = CountsLearner(task, settings.learning, settings.counting, *parts)
        if isinstance(self.domain, Discovered):
            learner.contexts.practice = settings.discovering.practice_successes
            learner.usual_reward = self.domain.abstraction.usual_reward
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
