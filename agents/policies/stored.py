"""The policy that a run has left."""

from pathlib import Path

from ...envs.simulators.simulator import Simulator
from ...store.domain import stored_domain
from ...store.rundir import RunDir
from .interface import Policy
from .simulator import SimulatorPolicy
from .table import TablePolicy


def load_policy(directory: str | Path, seed: int | None = None) -> Policy:
    """The last policy of a run, for its first planning set. `seed` drives what is random in it.

    For a simulator this builds the run's domain, whose features and skills the policy needs.
    """
    run = RunDir(Path(directory).expanduser())
    arrays = run.policy()
    if "choice" in arrays:
        return TablePolicy(arrays, seed)
    simulator = stored_domain(RunDir.open(directory))
    assert isinstance(simulator, Simulator)
    return SimulatorPolicy(simulator, arrays, seed)
