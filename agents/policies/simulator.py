"""A policy on a simulator: as the data that a run stores, and as something that acts."""

from typing import Any, NamedTuple

import numpy as np

from ...envs.inputs import UsageError
from ...envs.simulators.action_spec import MASK
from ...envs.simulators.experience import Features
from ...envs.simulators.option_set import OptionSet
from ...envs.simulators.simulator import Simulator
from ...envs.simulators.skills import Execution
from ...envs.simulators.wrappers import OBSERVATIONS, UNSCALED
from ...models.discovery.abstraction import Abstraction
from ...models.discovery.discovered import under
from ...models.options.weights import OptionWeights
from ...models.planning.q_function import EpisodePlan, QFunction
from ...models.totals import Evidence
from ...store.arrays import Arrays, flatten, nest, unnest
from ..choosing import Chooser
from ..plans import fixed_set, plan_of
from .interface import Policy
from .options import LearnedOptions

NO_MASK = (
    "This policy has learned within the environment's action masks, and was given none. Call "
    "act(observation, info) with the info of the same step or, if the environment has the method "
    f'action_masks(), act(observation, info | {{"{MASK}": env.action_masks()}}).'
)
MAY_BE_SCALED = (
    "This policy has learned with the environment's scaling by running statistics switched off "
    "({names}), and these observations may be scaled. Play it on make_domain(...).make_env(), and "
    "pass that environment's info. If you have left the scaling out yourself, call "
    'act(observation, info | {{"{key}": True}}).'
)
NOT_SCALED = (
    "This policy has learned on observations that a wrapper scaled by running statistics, and "
    "make_env() switches such wrappers off. Play it on the environment as you make it yourself."
)


class SimulatorSolution(NamedTuple):
    """A plan, with the features and options that it is about.

    Attributes:
        plan: Gives each option's value in any state.
        set_name: The affordance set that it keeps to.
        abstraction: The features and intents that were discovered, beside the given ones.
        weights: Those of the learned options, if there are any.
        evidence: What was tried in training, and how it went.
        notes: What a user should know of it.
    """

    plan: EpisodePlan
    set_name: str
    abstraction: Abstraction
    weights: OptionWeights | None
    evidence: Evidence
    notes: tuple[str, ...]

    def simulator(self, given: Simulator) -> Simulator:
        """The run's domain, with the features and options that the plan is about."""
        return under(self.abstraction, given)

    def q_function(self, given: Simulator) -> QFunction:
        simulator = self.simulator(given)
        return self.plan.q_function(simulator.task, fixed_set(self.set_name, simulator.affords))

    def options(self, given: Simulator) -> OptionSet:
        """The options as a policy plays them: with no random actions, and a memory of their own."""
        if not ((simulator := self.simulator(given)).learned and self.weights):
            return OptionSet(simulator)
        options = LearnedOptions(simulator, explores=False)
        options.use(self.weights)
        return options

    def arrays(self) -> Arrays:
        """As `policy.npz` holds it. The evaluation adds to the notes, and stores them."""
        weights = nest("options", self.weights.arrays()) if self.weights else {}
        parts = self.plan.arrays() | self.abstraction.arrays() | weights
        return parts | self.evidence.arrays() | flatten({"set_name": self.set_name})

    @classmethod
    def of(cls, arrays: Arrays) -> "SimulatorSolution":
        weights = unnest("options", arrays)
        return cls(
            plan=plan_of(arrays),
            set_name=str(arrays["set_name"]),
            abstraction=Abstraction.of(arrays),
            weights=OptionWeights.of(weights) if weights else None,
            evidence=Evidence.of(arrays),
            notes=tuple(map(str, arrays.get("notes", ()))),
        )


class SimulatorPolicy(Policy):
    """Chooses an option by the plan whenever the last one has ended."""

    def __init__(self, simulator: Simulator, stored: Arrays, seed: int | None = None) -> None:
        """`stored` is a policy as a run's directory holds it."""
        solution, self._rng = SimulatorSolution.of(stored), np.random.default_rng(seed)
        self._options, self._q_function = (
            solution.options(simulator),
            solution.q_function(simulator),
        )
        self.domain, self._simulator = simulator, self._options.simulator
        self._needs_mask = bool(stored.get("masked", simulator.has_mask_method))
        self._switched_off = [x.name for x in simulator.switched_off if x.scaled == OBSERVATIONS]
        self.reset()

    @property
    def option(self) -> str | None:
        return None if self._execution is None else self._options.behaviour(self._active).name

    def reset(self) -> None:
        self._chooser = Chooser(self._q_function, self._rng)
        self._execution: Execution | None = None
        self._active = 0
        self._action: Any = None  # the last
        self._before: Features = ()

    def act(self, observation: Any, info: dict | None = None) -> Any:
        simulator = self._simulator
        self._check(info := simulator.full_info(observation, info or {}))
        self._options.see(observation, info, self._action)
        while (
            not self._execution
            or (action := self._execution.next_action(observation, info)) is None
        ):
            features = self._options.features(observation, info)
            if self._execution:
                self._end_option(features)
            self._before = features
            self._active = self._chooser.best(features, self._options.achieved)
            behaviour = self._options.behaviour(self._active)
            self._execution = Execution(behaviour, simulator.action_spec, self._rng)
        self._action = action
        return action

    def _end_option(self, after: Features) -> None:
        assert self._execution
        if self._execution.duration:
            self._options.completed(self._before, self._active, after)
        self._chooser.note(self._before, self._active, after, self._execution.duration)

    def _check(self, info: dict) -> None:
        """Refuses to act where the policy would go wrong with no sign of it."""
        if self._needs_mask and info.get(MASK) is None:
            raise UsageError(NO_MASK)
        if self._switched_off and not info.get(UNSCALED):
            names = ", ".join(self._switched_off)
            raise UsageError(MAY_BE_SCALED.format(names=names, key=UNSCALED))
        if self._simulator.as_declared and info.get(UNSCALED):
            raise UsageError(NOT_SCALED)
