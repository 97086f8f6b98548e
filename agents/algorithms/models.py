"""Making a simulator's model from the settings, for the learner, the evaluator and the user."""

import time
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ...envs import Simulator, UsageError
from ...envs.references import is_reference, own_class
from ...models.counts.own import OwnClassifier, OwnModel
from ...models.discovery.abstraction import Abstraction
from ...models.discovery.discovered import under
from ...models.learner import ModelLearner
from ...models.objects.learner import ObjectsLearner, SkillLearner
from ...models.plan import Conduct
from ...models.planning.q_function import EpisodePlan
from ...models.registry import Q_LEARNING, RULES, VALUE_ITERATION, make_planner
from ...models.rules.language import Term
from ...models.rules.learner import RuleLearner
from ...models.stored.objects import ObjectsModel
from ...models.stored.rules import RulesModel
from ...models.support import supported
from ...models.totals import Evidence, Totals
from ...models.values.planned import PlannedValues
from ...models.values.q_learning import QLearning
from ...store.arrays import Arrays
from ...store.logs import Row
from ..cores.model import OnlineModel
from ..explorer import BONUS
from ..messages import Knowledge
from ..plans import fixed_set
from ..settings import AgentSettings
from ..solvers import planning_costs

AnyLearner = ModelLearner | ObjectsLearner
_METHODS = {"model": "forecast", "classifier": "chances"}  # beside those that both have


class Planned(NamedTuple):
    """What a model gives the evaluator for one planning set."""

    set_name: str
    plan: EpisodePlan
    evidence: Evidence
    costs: Row  # of planning, by column of the log
    notes: list[str]  # on how the world has changed


class ModelMaker:
    """Builds the model over any version of the abstraction, with a user's own parts if any.

    Attributes:
        is_cautious: Whether its plans keep to what the tries support, as no more can be made.
    """

    is_cautious = False

    def __init__(self, settings: AgentSettings, domain: Simulator) -> None:
        self._settings, self._domain = settings, domain
        self._planning: tuple[Abstraction, AnyLearner] | None = None  # the last that was restored

    def check(self) -> None:
        """Raises `UsageError` for a part that cannot be used."""
        learning, settings = self._settings.learning, self._settings
        chosen = (
            learning.model,
            learning.classifier,
            settings.planning.planner,
            settings.acting.explorer,
        )
        for name in set(chosen) - {RULES, VALUE_ITERATION, BONUS} if self._domain.sight else ():
            raise UsageError(
                f"{name} is for features. A world of objects is learned by rules, and planned by "
                "search: leave out --model, --classifier, --planner and --explorer."
            )
        if self._own("model") and self._settings.planning.planner == Q_LEARNING:
            model = self._settings.learning.model
            raise UsageError(f"q-learning has no model, so it cannot use {model}.")
        self._own("classifier")

    @property
    def has_own_parts(self) -> bool:
        return any(map(self._own, _METHODS))

    def online(self, abstraction: Abstraction) -> OnlineModel:
        """An empty model for the learner, over the features and options of this abstraction."""
        settings, affords = self._settings, under(abstraction, self._domain).affords
        fixed = fixed_set(settings.learning.affordances, affords)
        return OnlineModel(self.learner(abstraction), fixed, settings.planning.replan_growth)

    def plans(self, knowledge: Knowledge) -> Iterator[Planned]:
        """For the evaluator: a plan for each planning set."""
        simulator = under(knowledge.abstraction, self._domain)
        learner = self._restored(knowledge.abstraction, knowledge.model)
        for name in self._settings.planning.plan_affordances:
            fixed, start = fixed_set(name, simulator.affords), time.perf_counter()
            solution = learner.solve(fixed)
            costs = planning_costs(solution.costs, solution.set_size, start)
            notes = [x.in_words(simulator.option_names[x.option]) for x in learner.changes]
            yield Planned(name, solution.plan, learner.evidence(solution, fixed), costs, notes)

    def stored_model(self, learned: Arrays, policy: Arrays) -> RulesModel | ObjectsModel:
        """What `load_model` gives, from the learner's checkpoint and the stored policy."""
        simulator = under(abstraction := Abstraction.of(learned), self._domain)
        fixed = fixed_set(str(policy["set_name"]), simulator.affords)
        if isinstance(learner := self._restored(abstraction, learned), ObjectsLearner):
            return ObjectsModel(simulator, policy, learner.solve(fixed).plan)
        return RulesModel(simulator, policy, learner, fixed)

    def _restored(self, abstraction: Abstraction, arrays: Arrays) -> AnyLearner:
        """With rules that know of every try. One learner serves all snapshots of an abstraction, as
        a user's model may be slow to build."""
        if not self._planning or self._planning[0] != abstraction:
            self._planning = abstraction, self.learner(abstraction)
        learner = self._planning[1]
        learner.restore(arrays)
        learner.fit(growth=0)
        if self.is_cautious:
            for rules in learner.skills if isinstance(learner, ObjectsLearner) else [learner.rules]:
                rules.rulebook = supported(rules)
        return learner

    def learner(self, abstraction: Abstraction) -> AnyLearner:
        """One that has had no try yet."""
        simulator = under(abstraction, self._domain)
        settings, task, planning = self._settings, simulator.task, self._settings.planning
        names = simulator.value_names
        terms = [Term(name, size, names.get(name, ())) for name, size in simulator.sizes.items()]
        totals = Totals(task, [option.max_steps for option in simulator.options])
        if simulator.sight:
            skills = [SkillLearner(task, terms, x.parameters) for x in simulator.options]
            for skill in skills:
                skill.watched = self._watched([0])
            conduct = Conduct.of(
                settings.learning, settings.acting.exploration, planning.search_budget
            )
            return ObjectsLearner(task, skills, totals, conduct)
        if planning.planner == Q_LEARNING:
            values = QLearning(task, planning, settings.training.seed)
        else:
            values = PlannedValues(make_planner(planning))
        # A user's own parts know only the features.
        rules = RuleLearner(task, terms, [] if self.has_own_parts else list(simulator.intents))
        rules.watched = self._watched(set(range(task.num_options)) - simulator.learned.keys())
        parts = rules, values, totals, settings.learning, planning, settings.acting.exploration
        learner = ModelLearner(task, *parts)
        if not abstraction.is_fixed:
            learner.practice = settings.discovering.practice_successes
        learner.learns_options = bool(simulator.learned)
        if model := self._own("model"):
            learner.own_model = OwnModel(model(task, settings.training))
        if classifier := self._own("classifier"):
            made = classifier(task, settings.training)
            learner.own_classifier = OwnClassifier(made, task.num_options)
        return learner

    def _watched(self, scripted: Iterable[int]) -> list[int]:
        """The options in which a change is looked for. The rows of a log may be in any order."""
        return [] if self.is_cautious else sorted(scripted)

    def _own(self, kind: str) -> Any:
        """The user's class for the model or the classifier, if there is one."""
        name, methods = getattr(self._settings.learning, kind), ("update", "save", "restore")
        what = f"a simulator's {kind}"
        return own_class(name, what, [_METHODS[kind], *methods]) if is_reference(name) else None
