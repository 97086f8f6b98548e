"""The parts for a domain whose table is known."""

import math

from ...agents.actor import Collector
from ...agents.collectors.anywhere import AnywhereCollector
from ...agents.evaluator import Judge, Solver
from ...agents.fitters.table import TableFitter
from ...agents.fitters.table_episodes import TableEpisodesFitter
from ...agents.judges.exact import ExactJudge
from ...agents.learner import Fitter
from ...agents.planners.table import PlanningSet, TablePlanner
from ...envs import Affordances, Domain
from ...envs.simulators.of_table import as_simulator
from ...envs.simulators.pulse import Pulse
from ...models.adapters import OneShapeClassifier, OneShapeModel, takes_mask
from ...models.counts.recovery import WithOwnTries
from ...models.interface import Classifier, OptionModel
from ...models.planning.iteration import Planner
from ...models.registry import BUILT_IN, Q_LEARNING, classifier_class, is_network, model_class
from ...models.sets import LEARNED, RANDOM_LIKE_LEARNED, random_set
from ...models.truth.named_sets import named_set
from ...models.values.q_table import Affordable, QTable
from ..settings.resolved import Settings
from .simulators import episode_collector


class TableParts:
    def __init__(self, settings: Settings, domain: Domain) -> None:
        self._settings, self._domain = settings, domain

    def prepare(self) -> None:
        self._domain.solve(self._first_set().options)

    def collector(self, pulse: Pulse) -> Collector:
        acting = self._settings.acting
        if acting.in_episodes:
            return episode_collector(as_simulator(self._domain), None, acting, pulse)
        return AnywhereCollector(self._domain, self._first_set(), acting)

    def fitter(self, planner: Planner) -> Fitter:
        settings, domain, learning = self._settings, self._domain, self._settings.learning
        fixed = None if learning.affordances == LEARNED else self._first_set()
        classifier = _classifier(settings, domain)
        model = _model(settings, domain, lambda *pairs: fitter.affordances.contains(*pairs))
        if rows := _one_shape(settings, learning.model):
            model = OneShapeModel(model, rows)
        fitter = TableFitter(domain.task, model, classifier, fixed, learning.threshold)
        if settings.acting.in_episodes:
            growth = settings.counting.replan_growth
            return TableEpisodesFitter(domain.task, fitter, model, planner, growth)
        return fitter

    def solver(self, planner: Planner) -> Solver:
        settings, domain = self._settings, self._domain
        names = settings.planning.plan_affordances
        sets = {name: _planning_set(name, domain, settings.seed) for name in names}
        return TablePlanner(domain, _model(settings, domain), sets, planner.plan)

    def judge(self, pulse: Pulse) -> Judge:
        return ExactJudge(self._domain)

    def _first_set(self) -> Affordances:
        """What actors begin with. A learned set starts out as everything."""
        name = self._settings.learning.affordances
        return named_set(
            "everything" if name == LEARNED else name, self._domain, self._settings.seed
        )


def _model(settings: Settings, domain: Domain, affordable: Affordable | None = None) -> OptionModel:
    if settings.planning.planner == Q_LEARNING:
        return QTable(domain.task, affordable)
    return model_class(settings.learning.model)(domain.task, settings.training)


def _classifier(settings: Settings, domain: Domain) -> Classifier | None:
    """None if no set needs one."""
    if not settings.classifies:
        return None
    name = settings.learning.classifier
    classifier = classifier_class(name)(domain.task, settings.training)
    if settings.acting.exploration and is_network(name):
        return WithOwnTries(classifier, domain.task, settings.training)
    if (rows := _one_shape(settings, name)) and takes_mask(classifier):
        return OneShapeClassifier(classifier, rows)
    return classifier


def _one_shape(settings: Settings, name: str) -> int | None:
    """The rows of each batch for a user's class. Ours, and networks, take any number."""
    if name in BUILT_IN or is_network(name):
        return None
    size = settings.training.batch_size
    return math.ceil(settings.acting.block_size / size) * size


def _planning_set(name: str, domain: Domain, seed: int) -> PlanningSet:
    if name == LEARNED:
        return lambda learned: learned
    if name == RANDOM_LIKE_LEARNED:
        return lambda learned: random_set(domain.task, learned.size, seed)
    fixed = named_set(name, domain, seed)
    return lambda learned: fixed
