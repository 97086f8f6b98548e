"""A simulator's policy. It runs the domain's own features and skills."""

import warnings
from typing import Any

import numpy as np

from ...envs.simulators.action_spec import MASK
from ...envs.simulators.experience import Features
from ...envs.simulators.simulator import Simulator
from ...envs.simulators.skills import Execution
from ...models.interface import Arrays
from ...models.planning.q_function import QFunction
from ..choosing import Chooser
from ..q_functions import fixed_set, q_function_of
from .interface import Policy
from .options import options_of

NO_MASK = (
    "This policy has learned within the environment's action_masks(), and `info` has no mask, so "
    f'it may take a masked action. Call act(observation, info | {{"{MASK}": env.action_masks()}}).'
)


class SimulatorPolicy(Policy):
    """Chooses an option by the plan whenever the last one has ended."""

    def __init__(self, simulator: Simulator, plan: Arrays, seed: int | None = None) -> None:
        self._options, self._rng = options_of(plan, simulator), np.random.default_rng(seed)
        self._simulator = self._options.simulator
        self._q_function = stored_q_function(plan, self._simulator)
        self.reset()

    @property
    def option(self) -> str | None:
        return None if self._execution is None else self._simulator.option_names[self._active]

    def reset(self) -> None:
        self._chooser = Chooser(self._q_function, self._rng)
        self._execution: Execution | None = None
        self._active = 0
        self._action: Any = None  # the last
        self._before: Features = ()

    def act(self, observation: Any, info: dict | None = None) -> Any:
        simulator, info = self._simulator, info or {}
        if simulator.has_mask_method and MASK not in info:
            warnings.warn(NO_MASK, stacklevel=2)
        self._options.see(observation, info, self._action)
        while (
            not self._execution
            or (action := self._execution.next_action(observation, info)) is None
        ):
            features = self._options.features(observation, info)
            if self._execution:
                self._chooser.note(self._before, self._active, features, self._execution.duration)
            self._before, self._active = features, self._chooser.best(features)
            behaviour = self._options[self._active]
            self._execution = Execution(behaviour, simulator.action_spec, self._rng)
        self._action = action
        return action


def stored_q_function(plan: Arrays, simulator: Simulator) -> QFunction:
    """For a plan that names its set, as the evaluator's do."""
    return q_function_of(plan, simulator.task, fixed_set(str(plan["set_name"]), simulator.affords))
