"""The paper's algorithm: a model and a classifier over the state ids of a table."""

import math
from functools import cached_property, partial
from typing import Any

import numpy as np

from ...envs import Affordances, Domain, UsageError
from ...envs.simulators.faults import Pulse
from ...envs.simulators.of_table import as_simulator
from ...models.counts.own_tries import WithOwnTries
from ...models.interface import Classifier
from ...models.registry import (
    BUILT_IN,
    NETWORKS,
    Q_LEARNING,
    RULES,
    OneShapeClassifier,
    OneShapeModel,
    classifier_class,
    is_network,
    make_planner,
    model_class,
)
from ...models.sets import EVERYTHING, LEARNED, RANDOM_LIKE_LEARNED, random_set
from ...models.stored.interface import LearnedModel
from ...models.stored.table import TableModel
from ...models.truth.named_sets import named_set
from ...models.values.q_table import Affordable, QTable
from ...models.values.table import ModelBased, TableValues
from ...store.arrays import Arrays, unnest
from ..actor import Collector
from ..collectors.episodes import EpisodeCollector
from ..cores.table import TableCore
from ..evaluation.exact import ExactEvaluation
from ..evaluator import PolicyEvaluation, Solver
from ..learner import LearnerCore
from ..settings import AgentSettings, Given
from ..solvers import PlanningSet, solve_table
from .interface import Algorithm, Unread, check_episodes, episode_defaults

SLOW_SWEEP = 3e8  # products; from here an evaluation takes several seconds on one core


class Table(Algorithm[Domain]):
    """For every domain whose table is known. It is evaluated exactly."""

    @classmethod
    def defaults(cls, given: Given, domain: Domain) -> dict[str, Any]:
        if given.starts == "episodes":
            return episode_defaults(given, 2 * _counting_budget(given, domain)[0])
        model = given.model or ("tabular" if given.planner == Q_LEARNING else domain.default_model)
        counting = not is_network(model)
        steps, block_size = _counting_budget(given, domain) if counting else _network_budget(given)
        explores = given.affordances == LEARNED and model != "linear"
        return {
            "starts": "anywhere",
            "model": model,
            "exploration": 0.2 if explores else 0.0,
            "sampling": "least-tried" if counting else "uniform",
            "intra_option": counting,
            "steps": steps,
            "eval_every": max(steps // 50, 1),
            "block_size": block_size,
        }

    def stored_form(self, settings: AgentSettings) -> dict[str, Any]:
        return super().stored_form(settings) | {"--mlp-width": settings.training.mlp_width}

    def check(self, env: str) -> None:
        if self.settings.acting.write_tries:
            raise UsageError(f"--write-tries is for simulators, and {env} is a table.")
        learning, planner = self.settings.learning, self.settings.planning.planner
        if RULES in (learning.model, learning.classifier):
            raise UsageError(
                f"Rules are about a simulator's features, and {env} is a table. Its models are "
                "tabular, linear and mlp."
            )
        for name, find in ((learning.model, model_class), (learning.classifier, classifier_class)):
            if name not in BUILT_IN:
                find(name)
        if planner == Q_LEARNING and learning.model != "tabular":
            raise UsageError(
                f"q-learning has no model, so it cannot use {learning.model}. Leave out --model."
            )
        if self.settings.acting.in_episodes:
            check_episodes(self.settings.acting)
        self._check_plannable()

    def unread(self) -> Unread:
        settings = self.settings
        of_simulators = "bins episode_cap backups search_budget recovery recovery_margin"
        yield (*of_simulators.split(), "significance"), "on a table"
        yield tuple(vars(settings.options)), "without Learned options"
        yield ("eval_episodes",), "on a table, which is judged exactly"
        if not settings.acting.in_episodes:
            yield ("explorer", "replan_growth"), "without --starts episodes"
        if not settings.classifies:
            yield ("threshold",), "without a learned set"

    def memory(self, actors: int) -> dict[str, float]:
        """A learned set starts out as everything."""
        domain, learning, sets = self.domain, self.settings.learning, self._named_sets
        states, pairs = domain.num_states, domain.num_states * domain.num_options
        collecting = sets.get(learning.affordances)
        collected = collecting.size if collecting else pairs
        solved = states * len(collecting.options) if collecting else pairs
        planning = self.settings.planning.plan_affordances
        model = 60 * max(sets[name].size if name in sets else pairs for name in planning)
        branches = domain.dynamics.probability.shape[2]
        if learning.model == "tabular":  # counts, and copies of them on their way to the evaluator
            model = 300 * min(collected * branches, self.settings.schedule.steps / 10)
        own = domain.affordance_sets
        hint = f" (--affordances {min(own, key=lambda x: own[x].size)})" if own else ""
        return {
            f"a smaller affordance set{hint}": model
            + actors * 40 * (solved * branches + collected),
            "--model tabular": 60 * states * {"linear": states, "mlp": 200}.get(learning.model, 0),
        }

    @property
    def trains_networks(self) -> bool:
        learning = self.settings.learning
        classifies = learning.classifier != "tabular" and self.settings.classifies
        return learning.model != "tabular" or classifies

    def warning(self) -> str | None:
        """A network gives every state some chance, so each sweep takes pairs × states products."""
        model, schedule = self.settings.learning.model, self.settings.schedule
        states, known = self.domain.num_states, self.domain.affordance_sets
        everything = states * self.domain.num_options
        names = self.settings.planning.plan_affordances
        pairs = sum(known[name].size if name in known else everything for name in names)
        if model not in NETWORKS or pairs * states < SLOW_SWEEP:
            return None
        return (
            f"with the {model} model, planning weighs {states:,} final states for up to {pairs:,} "
            f"pairs, so each of the {math.ceil(schedule.steps / schedule.eval_every) + 1:,} "
            "evaluations may take a minute or more. Raise --eval-every, plan with a smaller set, "
            "or use --model tabular."
        )

    def prepare(self) -> None:
        self.domain.solve(self._first_set().options)

    def collector(self, pulse: Pulse) -> Collector:
        if not (acting := self.settings.acting).in_episodes:
            from ..collectors.anywhere import AnywhereCollector  # it brings JAX

            return AnywhereCollector(self.domain, self._first_set(), acting)
        return EpisodeCollector(as_simulator(self.domain), LEARNED, acting, pulse)

    def core(self) -> LearnerCore:
        settings, task, learning = self.settings, self.domain.task, self.settings.learning
        fixed = None if learning.affordances == LEARNED else self._first_set()
        episodes = settings.planning if settings.acting.in_episodes else None
        classifier = self._classifier()
        values = self._values(lambda *pairs: core.affordances.contains(*pairs))
        core = TableCore(task, values, classifier, fixed, learning, episodes)
        return core

    def solver(self) -> Solver:
        sets = {name: self._planning_set(name) for name in self.settings.planning.plan_affordances}
        return partial(solve_table, self.domain, self._values(), sets)

    def evaluation(self, pulse: Pulse) -> PolicyEvaluation:
        return ExactEvaluation(self.domain)

    def stored_model(self, learned: Arrays, policy: Arrays) -> LearnedModel:
        model = model_class(self.settings.learning.model)(self.domain.task, self.settings.training)
        model.restore(unnest("model", learned))
        affordances = Affordances(policy["affordable_options"], policy["affordable_mask"])
        return TableModel(self.domain, model, affordances, self.settings.planning.least_arrival)

    def _values(self, affordable: Affordable | None = None) -> TableValues:
        """`affordable` tells Q-learning which pairs its backups may use."""
        settings, task, name = self.settings, self.domain.task, self.settings.learning.model
        if settings.planning.planner == Q_LEARNING:
            return QTable(task, settings.planning, affordable)
        model = model_class(name)(task, settings.training)
        if rows := self._one_shape(name):
            model = OneShapeModel(model, rows)
        return ModelBased(model, make_planner(settings.planning))

    def _classifier(self) -> Classifier | None:
        """None if no set needs one."""
        settings, task, name = self.settings, self.domain.task, self.settings.learning.classifier
        if not settings.classifies:
            return None
        classifier = classifier_class(name)(task, settings.training)
        if settings.acting.exploration and is_network(name):
            return WithOwnTries(classifier, task, settings.training)
        if rows := self._one_shape(name):
            return OneShapeClassifier(classifier, rows)
        return classifier

    def _one_shape(self, name: str) -> int | None:
        """The rows of each batch for a user's class. Ours, and networks, take any number."""
        if name in BUILT_IN or is_network(name):
            return None
        return _round_up(self.settings.acting.block_size, self.settings.training.batch_size)

    def _first_set(self) -> Affordances:
        """What actors begin with. A learned set starts out as everything."""
        name, seed = self.settings.learning.affordances, self.settings.training.seed
        return named_set(EVERYTHING if name == LEARNED else name, self.domain, seed)

    def _planning_set(self, name: str) -> PlanningSet:
        if name == LEARNED:
            return lambda learned: learned
        if name == RANDOM_LIKE_LEARNED:
            return lambda x: random_set(self.domain.task, x.size, self.settings.training.seed)
        fixed = named_set(name, self.domain, self.settings.training.seed)
        return lambda learned: fixed

    @cached_property
    def _named_sets(self) -> dict[str, Affordances]:
        planning = set(self.settings.planning.plan_affordances) - {RANDOM_LIKE_LEARNED}
        names = sorted({self.settings.learning.affordances, *planning} - {LEARNED})
        return {name: named_set(name, self.domain, self.settings.training.seed) for name in names}

    def _check_plannable(self) -> None:
        step, sets = self.domain.dynamics, self._named_sets
        visited = step.reachable(self.domain.episode_starts)
        for name in sets.keys() & set(self.settings.planning.plan_affordances):
            if (mask := sets[name].mask).strides[0] and len(bare := visited[~mask[visited].any(1)]):
                raise UsageError(
                    f"The set {name} affords nothing in {len(bare):,} of the states that an "
                    f"episode can be in, such as {bare[0]}. To plan with it, give each an option."
                )
        endings = step.next_state[visited][step.terminal[visited]]
        model = self.settings.learning.model
        if is_network(model) and len(both := np.intersect1d(endings, visited)):
            raise UsageError(
                f"An episode can both end in state {both[0]} and go on from it, and the {model} "
                "model tells an ending by its final state alone. Use --model tabular."
            )


def _counting_budget(given: Given, domain: Domain) -> tuple[int, int]:
    """Enough steps to run a few options from every start, and many times that for noise."""
    starts, repeats = len(domain.actor_starts), 1 if domain.dynamics.deterministic else 20
    need = max(repeats * starts * domain.max_steps / 2, domain.least_steps)
    steps = given.steps or _round_up(need, 10 ** math.floor(math.log10(need)))
    return steps, min(max(starts // 12, steps // 4000, 16), 4096)


def _network_budget(given: Given) -> tuple[int, int]:
    """The steps, and a block of whole batches."""
    steps = given.steps or 5_000_000
    return steps, _round_up(min(steps / 2500, 10_000), given.batch_size)


def _round_up(number: float, unit: int) -> int:
    return math.ceil(number / unit) * unit
