"""From a resolved `Config` to the three agents. Every runtime builds them here."""

from collections.abc import Callable

from ..agents.actor import Acting, Actor
from ..agents.evaluator import Evaluator
from ..agents.learner import Learner, Schedule
from ..agents.messages import Snapshot
from ..envs import Affordances
from ..models.counts.recovery import WithRecord
from ..models.interface import OptionModel, Training
from ..models.registry import classifier_class, is_network, model_class
from ..models.sets import LEARNED, random_set
from ..models.truth.named_sets import named_set
from .settings.config import Config
from .settings.validation import RANDOM_LIKE_LEARNED, domain_of, first_set


def make_actor(config: Config, index: int, life: int = 0) -> Actor:
    """`life` gives a restarted actor a random stream of its own."""
    assert config.block_size and config.exploration is not None
    least_tried = config.sampling == "least-tried"
    acting = Acting(config.block_size, config.exploration, least_tried, bool(config.intra_option))
    return Actor(domain_of(config), first_set(config), acting, (config.seed, index, life))


def make_learner(config: Config) -> Learner:
    assert config.classifier and config.plan_affordances and config.steps and config.eval_every
    domain, classifier, fixed = domain_of(config), None, None
    if {LEARNED, RANDOM_LIKE_LEARNED} & {config.affordances, *config.plan_affordances}:
        classifier = classifier_class(config.classifier)(domain.task, _training(config))
        if config.exploration and is_network(config.classifier):
            classifier = WithRecord(classifier, domain.task, _training(config))
    if config.affordances != LEARNED:
        fixed = named_set(config.affordances, domain, config.seed)
    schedule = Schedule(config.steps, config.eval_every)
    return Learner(domain.task, _model(config), classifier, fixed, config.threshold, schedule)


def make_evaluator(config: Config) -> Evaluator:
    assert config.plan_affordances
    sets = {name: _planning_set(name, config) for name in config.plan_affordances}
    stopping = config.tolerance, config.max_iterations
    return Evaluator(domain_of(config), _model(config), sets, *stopping)


def _training(config: Config) -> Training:
    return Training(config.learning_rate, config.batch_size, config.seed)


def _model(config: Config) -> OptionModel:
    assert config.model
    return model_class(config.model)(domain_of(config).task, _training(config))


def _planning_set(name: str, config: Config) -> Callable[[Snapshot], Affordances]:
    domain = domain_of(config)
    if name == LEARNED:
        return lambda snapshot: snapshot.affordances
    if name == RANDOM_LIKE_LEARNED:
        return lambda snapshot: random_set(domain.task, snapshot.affordances.size, config.seed)
    fixed = named_set(name, domain, config.seed)
    return lambda snapshot: fixed
