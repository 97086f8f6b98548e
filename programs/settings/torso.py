"""A trial of the options' network, which tells its size, and any mistake in a user's torso."""

from functools import lru_cache
from typing import NamedTuple

import haiku as hk
import jax
import numpy as np

from ...envs.simulators.faults import ERRORS, SimulatorFault, raised
from ...envs.simulators.trajectory import StepTask
from ...models.options.inputs import InputStatistics, Observed
from ...models.options.network import Architecture, action_values
from ...models.options.settings import OptionLearning

BATCHES = 1, 3  # actors pass one observation, and the learner many, to the same weights
RANDOM = "The torso draws random numbers, as for dropout, and the options' network has no key."
STATEFUL = (
    "The torso keeps a state, and the options' network has only weights. In place of hk.BatchNorm, "
    "use hk.LayerNorm."
)


class NetworkSize(NamedTuple):
    weights: int
    outputs: int  # for one observation


@lru_cache(maxsize=4)
def try_torso(task: StepTask, settings: OptionLearning) -> NetworkSize:
    """Measures the options' network, or raises `SimulatorFault` for a mistake in its torso.

    Only shapes are traced, so nothing is compiled or computed.
    """
    architecture = Architecture.given(settings)
    read = architecture.reader(task, InputStatistics(task).moments)
    batches = [read(_blank(task, settings.frames, size)) for size in BATCHES]
    network = hk.transform_with_state(lambda seen: action_values(task, architecture, seen))
    try:
        params, state = jax.eval_shape(network.init, np.zeros(2, np.uint32), batches[0])
        outputs = [jax.eval_shape(network.apply, params, state, None, x) for x in batches]
    except ERRORS as error:
        if "MissingRNGError" in str(error):
            raise SimulatorFault(RANDOM) from error
        raise raised("The torso", error) from error
    if state:
        raise SimulatorFault(STATEFUL)
    return NetworkSize(*(sum(x.size for x in jax.tree.leaves(y)) for y in (params, outputs[0])))


def _blank(task: StepTask, frames: int, batch: int) -> Observed:
    arrays = (np.zeros((batch, frames, *x.shape), x.dtype) for x in task.observations.parts)
    return Observed(tuple(arrays), np.zeros((batch, len(task.feature_sizes)), np.int32))
