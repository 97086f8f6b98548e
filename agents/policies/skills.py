"""A run's learned option, as a skill for another domain."""

from pathlib import Path
from typing import Any

import numpy as np

from ...envs.inputs import UsageError, unknown
from ...envs.simulators.simulator import Simulator
from ...envs.simulators.skills import LoadedSkill, Skill, Steps
from ...store.domain import open_with, stored_domain
from ...store.migrations.policies import current_plan
from .solution import SimulatorSolution


def load_option(directory: str | Path, name: str, **objects: Any) -> Skill:
    """A learned option of a run, as a `Skill` for `from_simulator`. It learns no further.

    It reads its own domain's features, and ends on its own intent or after its `max_steps`. So the
    new environment needs the same observations and actions.

    Args:
        directory: The run.
        name: The option's name in that run's domain.
        objects: As for `load_policy`.
    """
    run = open_with(directory, objects)
    given, refusal = stored_domain(run), UsageError(f"The run {directory} has no learned options.")
    if not isinstance(given, Simulator):
        raise refusal
    solution = SimulatorSolution.of(current_plan(run.policy(), given.task))
    if not (simulator := solution.simulator(given)).learned:
        raise refusal
    learned = {simulator.option_names[option]: option for option in simulator.learned}
    if name not in learned:
        raise unknown("learned option", name, learned)
    option = learned[name]

    def script(observation: Any, info: dict, rng: np.random.Generator | None = None) -> Steps:
        memory = solution.options(given)  # its own, as several episodes may be under way
        memory.see(observation, info)
        steps = memory[option].begin(observation, info, rng or np.random.default_rng())
        try:
            action = next(steps)
            while True:
                observation, info = yield action
                memory.see(observation, info, action)
                action = steps.send((observation, info))
        except StopIteration:
            return

    return LoadedSkill(script, simulator.options[option].max_steps, task=simulator.step_task)
