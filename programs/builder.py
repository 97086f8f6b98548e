"""From resolved settings to the three agents and their parts. Every runtime builds them here."""

import math
from functools import partial

from ..agents.actor import Actor
from ..agents.collectors.anywhere import AnywhereCollector
from ..agents.evaluator import Evaluator
from ..agents.fitters.table import TableFitter
from ..agents.judges.exact import ExactJudge
from ..agents.learner import Learner
from ..agents.planners.table import PlanningSet, TablePlanner
from ..agents.records import EvaluatorLog
from ..envs import Domain
from ..models.adapters import OneShapeClassifier, OneShapeModel, takes_mask
from ..models.counts.recovery import WithOwnTries
from ..models.interface import Classifier, OptionModel
from ..models.planning.iteration import value_iteration
from ..models.registry import BUILT_IN, classifier_class, is_network, model_class
from ..models.sets import LEARNED, RANDOM_LIKE_LEARNED, random_set
from ..models.truth.named_sets import named_set
from ..store.rundir import RunDir
from .settings.domains import domain_of, first_set
from .settings.resolved import Settings


def make_actor(settings: Settings, index: int, restarts: int = 0) -> Actor:
    """`restarts` gives a restarted actor a random stream of its own."""
    collector = AnywhereCollector(domain_of(settings.source), first_set(settings), settings.acting)
    return Actor(collector, (settings.seed, index, restarts))


def make_learner(settings: Settings) -> Learner:
    domain, learning = domain_of(settings.source), settings.learning
    fixed = None if learning.affordances == LEARNED else first_set(settings)
    classifier, model = _classifier(settings, domain), _model(settings, domain)
    if rows := _one_shape(settings, learning.model):
        model = OneShapeModel(model, rows)
    fitter = TableFitter(domain.task, model, classifier, fixed, learning.threshold)
    return Learner(fitter, settings.schedule)


def make_evaluator(settings: Settings) -> Evaluator:
    domain, planning = domain_of(settings.source), settings.planning
    sets = {name: _planning_set(name, domain, settings.seed) for name in planning.plan_affordances}
    plan = partial(
        value_iteration, tolerance=planning.tolerance, max_iterations=planning.max_iterations
    )
    return Evaluator(TablePlanner(domain, _model(settings, domain), sets, plan), ExactJudge(domain))


def make_evaluator_log(run: RunDir, settings: Settings) -> EvaluatorLog:
    return EvaluatorLog(run, make_evaluator(settings), len(settings.planning.plan_affordances))


def _model(settings: Settings, domain: Domain) -> OptionModel:
    return model_class(settings.learning.model)(domain.task, settings.training)


def _classifier(settings: Settings, domain: Domain) -> Classifier | None:
    """None if no set needs one."""
    name, sets = settings.learning.classifier, settings.planning.plan_affordances
    if not {LEARNED, RANDOM_LIKE_LEARNED} & {settings.learning.affordances, *sets}:
        return None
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
