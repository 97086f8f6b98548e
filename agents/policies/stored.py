"""The policy that a run has left, and new ones from its model."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...envs import UsageError
from ...envs.simulators.simulator import Simulator
from ...models import load_model
from ...models.stored.interface import FeatureModel
from ...models.stored.table import TableModel
from ...store.domain import open_with, stored_domain
from ...store.rundir import RunDir
from ..planners.choices import complete
from .interface import Policy
from .simulator import SimulatorPolicy
from .table import TablePolicy, policy_arrays


def load_policy(directory: str | Path, seed: int | None = None, **objects: Any) -> Policy:
    """The last policy of a run, for its first planning set. `seed` drives what is random in it.

    For a simulator this builds the run's domain, whose features and skills the policy needs. If
    that was an object of another process, pass it as `env`.
    """
    run = RunDir(Path(directory).expanduser())
    arrays = run.policy()
    if "choice" in arrays:
        return TablePolicy(arrays, seed)
    simulator = stored_domain(open_with(directory, objects))
    assert isinstance(simulator, Simulator)
    return SimulatorPolicy(simulator, arrays, seed)


def plan(
    directory: str | Path, goal: Callable[[Any], bool], seed: int | None = None, **objects: Any
) -> Policy:
    """A policy that reaches `goal` soonest by the run's model, made with no new step.

    `goal` is a predicate of a state id, or of the features, and is asked when an option ends.
    Raises `UsageError` if the model knows no way there. `objects` are as for `load_model`.
    """
    if not callable(goal):
        raise UsageError("goal must be a function from a state id, or the features, to a bool.")
    model = load_model(directory, **objects)
    if isinstance(model, TableModel):
        affordances, partial, found = model.toward(goal)
        choice, tied = complete(model.domain, affordances, partial, found, has_data=True)
        return TablePolicy(policy_arrays(model.domain, choice, affordances, tied), seed)
    assert isinstance(model, FeatureModel)
    return SimulatorPolicy(model.domain, model.toward(goal), seed)
