"""What the algorithms share that know a domain only by `reset` and `step`."""

from functools import partial
from typing import Any

from ...envs import Simulator
from ...envs.inputs import UsageError, unknown
from ...envs.simulators.pulse import Pulse
from ...envs.simulators.rules import readable_parts
from ...envs.simulators.world import World
from ...models.affordances.interface import Affords
from ...models.options.settings import usual_settings
from ...models.registry import FACTORED, FITTED, NETWORKS
from ...models.sets import EVERYTHING, LEARNED
from ...models.totals import Totals
from ..actor import Collector
from ..evaluation.achievements import Achievements
from ..evaluation.players import Player, Players
from ..evaluation.team import Team
from ..learner import Statistics
from ..notes import Notes
from ..q_functions import fixed_set
from ..settings import Given
from .episodes import check_episodes, episode_collector, episode_defaults
from .interface import Algorithm, Unread


class OnSimulator(Algorithm[Simulator]):
    """Actors play episodes, and so does the evaluator."""

    @classmethod
    def defaults(cls, given: Given, domain: Simulator) -> dict[str, Any]:
        learns = domain.learned or (given.discover and given.discover_more)
        of_options = usual_settings(domain.step_task) if learns else {}
        usual = episode_defaults(given, domain.default_steps) | cls.own_defaults(given)
        usual |= {"threshold": 0.1, "counts": domain.counts, "bins": domain.bins or None}
        usual["discover_more"] = domain.is_open and domain.has_features and cls.CAN_DISCOVER
        if domain.observations and domain.observations.has_goals:
            usual["jump_ratio"] = 0.0  # hindsight already makes their rewards frequent
        return of_options | usual | dict(domain.defaults)

    @staticmethod
    def own_defaults(given: Given) -> dict[str, Any]:
        return {}

    @property
    def is_asked_to_discover(self) -> bool:
        """Whether the settings say so, and there is something that rules can read."""
        settings, domain = self.settings.discovering, self.domain
        is_wanted = settings.discover_more or (domain.is_open and not domain.has_features)
        floats = settings.jump_ratio > 0
        return settings.discover and is_wanted and bool(readable_parts(domain.step_task, floats))

    def check(self, env: str) -> None:
        settings, learning = self.settings, self.settings.learning
        is_refused = self.is_asked_to_discover and not self.CAN_DISCOVER
        if is_refused and settings.discovering.discover_more:
            raise UsageError(
                f"The model {learning.model} needs features and options that stay the same, so it "
                "cannot discover more. Leave out --model, or --discover-more."
            )
        if not settings.acting.in_episodes:
            raise UsageError(
                f"{env} has no table, so actors cannot start anywhere. Leave out --starts."
            )
        check_episodes(settings.acting)
        for kind, name in (("model", learning.model), ("classifier", learning.classifier)):
            if name in NETWORKS:
                raise UsageError(
                    f"The {kind} {name} needs the numbered states of a table, and {env} has none. "
                    f"Use tabular or {FACTORED}."
                )
        known = [LEARNED, EVERYTHING, *self.domain.affordance_sets]
        for name in {learning.affordances, *settings.planning.plan_affordances} - set(known):
            raise unknown("affordance set of a simulator:", name, known)

    def mismatch(self) -> UsageError:
        learning = self.settings.learning
        return UsageError(
            f"The model {learning.model}, the classifier {learning.classifier} and the planner "
            f"{self.settings.planning.planner} do not go together. Networks over features need "
            f"--model {FACTORED}, with --planner {FITTED} or q-learning and no other --classifier."
        )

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
        discovers = self.CAN_DISCOVER and self.is_asked_to_discover
        if not (self.domain.learned or discovers):
            yield tuple(vars(self.settings.options)), "without Learned options"
        if not discovers:
            follow_the_domain = {"discover_more", "jump_ratio"}
            names = vars(self.settings.discovering).keys() - follow_the_domain
            if self.domain.is_open:
                names -= {"discover"}
            yield tuple(sorted(names)), "where nothing is discovered"

    def warning(self) -> str | None:
        if self.CAN_DISCOVER or not (self.domain.is_open and self.settings.discovering.discover):
            return None
        return (
            f"The model {self.settings.learning.model} cannot discover features and intents, so "
            "only the reward's option is learned. Leave out --model, or add --no-discover."
        )

    def statistics(self) -> Statistics:
        return Achievements(self.domain)

    def collector(self, pulse: Pulse) -> Collector:
        return self.collector_in(World(self.domain, partial(pulse.beat, 0)), pulse)

    def collector_in(self, world: World, pulse: Pulse) -> Collector:
        return episode_collector(world, self.fixed, self.settings.acting, pulse)

    @property
    def fixed(self) -> Affords | None:
        """The set that actors keep to, unless it is learned."""
        return fixed_set(self.settings.learning.affordances, self.domain.affords)

    def players(self, pulse: Pulse) -> Players:
        if pulse.processes > 1:
            return Team(self.rebuild, pulse, networks=bool(self.domain.learned))
        return Player(self.domain, pulse)

    def totals(self) -> Totals:
        return Totals(self.domain.task, [x.max_steps for x in self.domain.options])

    def notes(self) -> Notes:
        uncapped = [x.max_steps >= self.domain.max_steps for x in self.domain.options]
        return Notes(self.domain.option_names, uncapped, self.settings.acting.exploration)
