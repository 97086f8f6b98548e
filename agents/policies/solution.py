"""A policy on a simulator as data: what the evaluator plays, and a run stores."""

from typing import NamedTuple

from ...envs.simulators.option_set import OptionSet
from ...envs.simulators.simulator import Simulator
from ...models.discovery.abstraction import Abstraction
from ...models.discovery.discovered import under
from ...models.options.weights import OptionWeights
from ...models.planning.q_function import EpisodePlan, QFunction, SoleOption
from ...models.totals import Evidence
from ...store.arrays import Arrays, flatten, nest, unnest
from ..plans import fixed_set, plan_of
from .options import LearnedOptions


class SimulatorSolution(NamedTuple):
    """A plan, with the features and options that it is about.

    Attributes:
        plan: Gives each option's value in any state.
        set_name: The affordance set that it keeps to.
        abstraction: The features and intents that were discovered, beside the given ones.
        weights: Those of the learned options, if there are any.
        sole_option: The option that is always taken whatever the plan, if any.
        evidence: What was tried in training, and how it went.
        notes: What a user should know of it.
    """

    plan: EpisodePlan
    set_name: str
    abstraction: Abstraction
    weights: OptionWeights | None
    sole_option: int | None
    evidence: Evidence
    notes: tuple[str, ...]

    def simulator(self, given: Simulator) -> Simulator:
        """The run's domain, with the features and options that the plan is about."""
        return under(self.abstraction, given)

    def q_function(self, given: Simulator) -> QFunction:
        simulator = self.simulator(given)
        values = self.plan.q_function(simulator.task, fixed_set(self.set_name, simulator.affords))
        return values if self.sole_option is None else SoleOption(values, self.sole_option)

    def options(self, given: Simulator) -> OptionSet:
        """The options as a policy plays them: with no random actions, and a memory of their own."""
        if not ((simulator := self.simulator(given)).learned and self.weights):
            return OptionSet(simulator)
        options = LearnedOptions(simulator, explores=False)
        options.use(self.weights)
        return options

    def arrays(self) -> Arrays:
        """As `policy.npz` holds it. The evaluation adds to the notes, and stores them."""
        own = {"set_name": self.set_name, "sole_option": self.sole_option}
        weights = nest("options", self.weights.arrays()) if self.weights else {}
        parts = self.plan.arrays() | self.abstraction.arrays() | weights
        return parts | self.evidence.arrays() | flatten(own)

    @classmethod
    def of(cls, arrays: Arrays) -> "SimulatorSolution":
        weights = unnest("options", arrays)
        return cls(
            plan=plan_of(arrays),
            set_name=str(arrays["set_name"]),
            abstraction=Abstraction.of(arrays),
            weights=OptionWeights.of(weights) if weights else None,
            sole_option=int(arrays["sole_option"]) if "sole_option" in arrays else None,
            evidence=Evidence.of(arrays),
            notes=tuple(map(str, arrays.get("notes", ()))),
        )
