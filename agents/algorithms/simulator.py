"""The algorithm for every domain that is known only by `reset` and `step`.

JAX is imported on demand, as a run with scripted options and counts does without it.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any

from ...envs import Simulator
from ...envs.inputs import UsageError, unknown
from ...envs.logs.writing import check_writable
from ...envs.references import is_reference
from ...envs.simulators.custom import check_bounded
from ...envs.simulators.faults import Pulse
from ...envs.simulators.labels import Hindsight, step_labels
from ...envs.simulators.probes import longest_episode
from ...envs.simulators.simulator import KEPT
from ...envs.simulators.trajectory import StepTask
from ...models.discovery.abstraction import FIXED, Abstraction
from ...models.discovery.discovered import under
from ...models.discovery.discoverer import Discoverer
from ...models.discovery.revision import GivenParts
from ...models.discovery.rules import readable_parts
from ...models.options.settings import usual_settings
from ...models.options.weights import OptionWeights
from ...models.registry import NETWORKS, Q_LEARNING, RULES, TABULAR
from ...models.sets import EVERYTHING, LEARNED
from ...models.stored.interface import LearnedModel
from ...store.arrays import Arrays, unnest
from ...store.logs import Row
from ...store.settings import is_unset
from ..actor import Collector
from ..collectors.episodes import EpisodeCollector
from ..cores.simulator import SimulatorCore
from ..evaluation.achievements import Achievements
from ..evaluation.players import Player
from ..evaluation.rollouts import RolloutEvaluation
from ..evaluation.team import Team
from ..evaluator import PolicyEvaluation, Solver
from ..learner import LearnerCore, Statistics
from ..messages import Knowledge, Snapshot
from ..notes import Notes
from ..plans import fixed_set
from ..policies.simulator import SimulatorSolution
from ..settings import AgentSettings, Given
from .interface import Algorithm, Unread, check_episodes, episode_defaults
from .models import ModelMaker

if TYPE_CHECKING:
    from ...models.options.learner import OptionLearner

OBJECTS_STEPS, OBJECTS_BUDGET = 500, 20_000  # the defaults in a world of objects
EVAL_SHARE = 0.25


def _spacing(steps: int, episode: int) -> int:
    """The steps from one evaluation to the next. There are 20, or fewer if each could then not
    afford one episode."""
    affordable = EVAL_SHARE * steps / episode
    return max(steps // next((x for x in (20, 10, 5, 2) if x <= affordable), 1), 1)


class OnSimulator(Algorithm[Simulator]):
    """Plans over options with a model, and learns whatever the domain does not give.

    Features and intents are given or discovered, and options are scripted or learned. The model is
    made of rules and counts. Actors play episodes, and so does the evaluator.
    """

    def __init__(
        self, settings: AgentSettings, domain: Simulator, rebuild: Callable[[], Any]
    ) -> None:
        super().__init__(settings, domain, rebuild)
        self._model = ModelMaker(settings, domain)

    # What the run learns

    @cached_property
    def _abstraction(self) -> Abstraction:
        """Version 0: the given features and intents, and the slots for those to be discovered."""
        if not self._is_asked_to_discover:
            return FIXED
        slots = self.settings.discovering.intent_slots
        return Abstraction(slots, first_slot=len(self.domain.intent_options))

    @property
    def _is_asked_to_discover(self) -> bool:
        """Whether the settings say so, and there is something that rules can read."""
        settings, domain = self.settings.discovering, self.domain
        is_wanted = settings.discover_more or (domain.is_open and not domain.has_features)
        is_wanted = is_wanted and not domain.sight
        floats = settings.jump_ratio > 0
        return settings.discover and is_wanted and bool(readable_parts(domain.step_task, floats))

    @property
    def options_task(self) -> StepTask | None:
        """It has a head for each intent that is given, and for each slot."""
        if self._abstraction.is_fixed and not self.domain.learned:
            return None
        return under(self._abstraction, self.domain).step_task

    # The agents' parts

    def collector(self, pulse: Pulse) -> Collector:
        set_name, acting = self.settings.learning.affordances, self.settings.acting
        return EpisodeCollector(self.domain, set_name, acting, pulse, self._abstraction)

    def core(self) -> LearnerCore:
        parts = self._model.online, self._abstraction, self._discoverer(), self._option_learner()
        return SimulatorCore(*parts, self._is_learned, self.settings.options.forgetting)

    def statistics(self) -> Statistics:
        return Achievements(self.domain)

    def solver(self) -> Solver:
        return self._solve

    def evaluation(self, pulse: Pulse) -> PolicyEvaluation:
        if pulse.processes > 1:
            players = Team(self.rebuild, pulse, networks=bool(self.domain.learned))
        else:
            players = Player(self.domain, pulse)
        settings = self.settings
        return RolloutEvaluation(self.domain, players, settings.schedule, settings.training.seed)

    def stored_model(self, learned: Arrays, policy: Arrays) -> LearnedModel:
        """A run that was stopped between snapshots may have changed its abstraction since its
        last policy, which is then made anew."""
        if (abstraction := Abstraction.of(learned)) != Abstraction.of(policy):
            options = unnest("options", learned)
            weights = OptionWeights.of(options | unnest("policy", options))
            snapshot = Snapshot(int(policy["env_steps"]), Knowledge(learned, abstraction, weights))
            policy = next(self._solve(snapshot))[1].arrays()
        return self._model.stored_model(learned, policy)

    @property
    def _is_learned(self) -> tuple[bool, ...]:
        return tuple(x in self.domain.learned for x in range(self.domain.num_options))

    def _discoverer(self) -> Discoverer | None:
        if self._abstraction.is_fixed or not (task := self.options_task):
            return None
        domain, settings = self.domain, self.settings
        given = GivenParts(
            features=len(task.feature_names),
            intents=len(domain.intents),
            is_learned=self._is_learned,
            names=(*domain.option_names, *domain.intents),
            pursued=tuple(domain.learned[option] for option in domain.intent_options),
        )
        return Discoverer(task, given, settings.discovering)

    def _option_learner(self) -> "OptionLearner | None":
        if not (task := self.options_task):
            return None
        from ...models.options.learner import OptionLearner

        settings, label = self.settings, lru_cache(KEPT)(partial(step_labels, self.domain))
        options = OptionLearner(task, label, settings.options, settings.training, self._abstraction)
        if task.observations.has_goals:
            options.hindsight = Hindsight(self.domain)
        return options

    def _solve(self, snapshot: Snapshot) -> Iterator[tuple[str, SimulatorSolution, Row]]:
        """Joins each of the model's plans with the options that it is about, and with notes."""
        knowledge = snapshot.knowledge
        simulator = under(knowledge.abstraction, self.domain)
        uncapped = [x.max_steps >= simulator.max_steps for x in simulator.options]
        conduct = self.settings.acting.exploration, self.settings.learning.recovery
        notes_on = Notes(simulator.option_names, uncapped, *conduct)
        for name, plan, evidence, costs, changes in self._model.plans(knowledge):
            notes = [
                *changes,
                *notes_on(evidence, name, fixed_set(name, simulator.affords)),
                *knowledge.notes,
            ]
            about = knowledge.abstraction, knowledge.options
            yield name, SimulatorSolution(plan, name, *about, evidence, tuple(notes)), costs

    # Its settings

    @classmethod
    def defaults(cls, given: Given, domain: Simulator) -> dict[str, Any]:
        learns = domain.learned or (given.discover and given.discover_more)
        of_options = usual_settings(domain.step_task) if learns else {}
        usual = episode_defaults(given, domain.default_steps) | {"model": RULES}
        usual |= {"threshold": 0.1, "counts": domain.counts, "bins": domain.bins or None}
        usual["eval_share"] = EVAL_SHARE if is_unset(given.eval_episodes) else 0
        usual["eval_every"] = _spacing(given.steps or domain.default_steps, longest_episode(domain))
        usual["discover_more"] = domain.is_open and domain.has_features
        if domain.observations and domain.observations.has_goals:
            usual["jump_ratio"] = 0.0  # hindsight already makes their rewards frequent
        if domain.sight:  # few tries teach much, so each is to be learned from at once
            steps = given.steps or OBJECTS_STEPS
            usual |= {
                "steps": steps,
                "eval_every": max(steps // 10, 1),
                "block_size": steps // 1000 + 1,
            }
            usual |= {"search_budget": OBJECTS_BUDGET, "eval_episodes": 10, "discover_more": False}
            usual |= {"actors": 1, "replan_growth": 0.002}
        return of_options | usual | dict(domain.defaults)

    def stored_form(self, settings: AgentSettings) -> dict[str, Any]:
        """Rules and counts are stored alike, whichever of them is planned with."""
        return {
            "kind of planner": self.has_model(settings),
            "own model or classifier": [
                is_reference(x) for x in (settings.learning.model, settings.learning.classifier)
            ],
        }

    def check(self, env: str) -> None:
        settings, learning = self.settings, self.settings.learning
        if not settings.acting.in_episodes:
            raise UsageError(
                f"{env} has no table, so actors cannot start anywhere. Leave out --starts."
            )
        check_episodes(settings.acting)
        for kind, name in (("model", learning.model), ("classifier", learning.classifier)):
            if name in NETWORKS:
                raise UsageError(
                    f"The {kind} {name} needs the numbered states of a table, and {env} has none. "
                    f"Use {RULES}."
                )
            if name not in (RULES, TABULAR) and not is_reference(name):
                raise unknown(kind, name, [RULES, TABULAR, "FILE.py:CLASS"])
        known = [LEARNED, EVERYTHING, *self.domain.affordance_sets]
        for name in {learning.affordances, *settings.planning.plan_affordances} - set(known):
            raise unknown("affordance set of a simulator:", name, known)
        self._model.check()
        if settings.acting.write_tries:
            check_writable(self.domain)
            if not self._abstraction.is_fixed:
                raise UsageError("--write-tries needs features that stay. Add --no-discover.")
        remembers = self.options_task and settings.options.remembered_actions
        if remembers and not self.domain.action_spec.is_discrete:
            raise UsageError(f"--remembered-actions needs Discrete actions, which {env} lacks.")
        if not self._abstraction.is_fixed:
            check_bounded(self.domain.action_spec)

    def unread(self) -> Unread:
        yield ("pruned_draws", "trial_share", "mlp_width", "least_likely"), "on a simulator"
        yield (
            ("untried_chance", "untried_weight", "option_weight", "least_arrival"),
            "on a simulator",
        )
        if not self.domain.bins:
            yield ("bins",), "unless the domain is a gym:ID with no table"
        if self.domain.counts is None:
            yield ("counts",), "unless the domain is a gym:ID with no table"
        if not self.domain.make_uncapped:
            yield ("episode_cap",), "where a time limit is stated"
        if not self.options_task:
            yield tuple(vars(self.settings.options)), "without Learned options"
        if self._abstraction.is_fixed:
            follow_the_domain = {"discover_more", "jump_ratio"}
            names = vars(self.settings.discovering).keys() - follow_the_domain
            if self.domain.is_open:
                names -= {"discover"}
            yield tuple(sorted(names)), "where nothing is discovered"
        if self.settings.planning.planner != Q_LEARNING:
            yield ("backups", "q_decay", "q_batch"), "on value iteration"

    def memory(self, actors: int) -> dict[str, float]:
        if not (task := self.options_task):
            return {}
        settings, size = self.settings, task.observations.nbytes
        kept = min(settings.options.step_capacity, settings.schedule.steps)
        rows = settings.options.round_updates * settings.training.batch_size
        drawn = 3 * 2 * rows * settings.options.frames
        return {
            "a smaller --step-capacity, or smaller observations": size * kept,
            "a smaller --batch-size, fewer --frames, or smaller observations": size * drawn,
        }

    @property
    def trains_networks(self) -> bool:
        return bool(self.options_task) or self._model.has_own_parts
