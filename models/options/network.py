"""The options' network: one torso, and a head of action values for each intent and the reward."""

from functools import lru_cache, partial
from typing import Any, NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np

from ...envs.simulators.action_spec import ActionGrid
from ...envs.simulators.faults import SimulatorFault, raised
from ...envs.simulators.trajectory import StepTask
from ...envs.simulators.trees import rebuilt
from ..interface import Arrays
from .inputs import Observed, network_inputs
from .released import released_inputs
from .torsos import grid_torso

FIRST_LOGIT = -3.0  # until an intent has been completed, its option expects little
INTENT_HEADS, REWARD_HEAD = "heads", "reward_head"


class Architecture(NamedTuple):
    """What it takes to build the network again. It travels, and is stored, with the weights."""

    width: int
    depth: int
    frames: int
    action_levels: int
    released: int = 0  # 1 for a network of run format 2

    @classmethod
    def of(cls, arrays: Arrays) -> "Architecture":
        return cls(*arrays["architecture"].tolist())


def action_values(
    task: StepTask, architecture: Architecture, moments: Any, seen: Observed
) -> jax.Array:
    """[B, heads, D, A]: the value of each choice in each dimension of the action.

    An action's value is the mean over its dimensions (Seyde et al., 2023), so the best action is
    the best choice in each. Intents' heads come first, and give the logit of Q. The reward's head
    gives Q standardised.
    """
    if architecture.released:
        hidden = released_inputs(task, seen)
    else:
        hidden = _torso(task, network_inputs(task, moments, seen))
    for layer in range(architecture.depth):
        hidden = hk.Linear(architecture.width, name=f"hidden_{layer}")(hidden)
        hidden = jax.nn.relu(hk.LayerNorm(-1, True, True, name=f"norm_{layer}")(hidden))
    exists, outputs = ActionGrid(task.actions, architecture.action_levels).exists, []
    for name, count, first in (
        (INTENT_HEADS, task.num_intents, FIRST_LOGIT),
        (REWARD_HEAD, int(task.pursues_reward), 0.0),
    ):
        if count:
            bias = hk.initializers.Constant(first)
            head = hk.Linear(count * (1 + exists.size), w_init=jnp.zeros, b_init=bias, name=name)
            outputs.append(head(hidden).reshape(len(hidden), count, -1))
    value, advantage = jnp.split(jnp.concatenate(outputs, axis=1), [1], axis=-1)
    advantage = advantage.reshape(*advantage.shape[:2], *exists.shape)
    shares = (exists / exists.sum(axis=-1, keepdims=True)).astype(np.float32)
    return value[..., None] + advantage - (advantage * shares).sum(axis=-1, keepdims=True)


@lru_cache(maxsize=16)
def network(task: StepTask, architecture: Architecture) -> hk.Transformed:
    """`action_values` as pure functions. `apply(params, moments, seen)` is compiled."""
    pure = hk.without_apply_rng(hk.transform(partial(action_values, task, architecture)))
    return hk.Transformed(jax.jit(pure.init), jax.jit(pure.apply))


def _torso(task: StepTask, inputs: list[tuple[Any, jax.Array]]) -> jax.Array:
    """[B, K]. A user's torso reads the observation, and what is derived from it is added."""
    if task.torso is None:
        outputs = [
            grid_torso(x, f"grid_{place}") if part.is_grid else x
            for place, (part, x) in enumerate(inputs)
        ]
        return jnp.concatenate(outputs, axis=-1)
    count, batch = len(task.observations.parts), len(inputs[0][1])
    observation = rebuilt(task.observations.space, {part.path: x for part, x in inputs[:count]})
    try:
        with hk.name_scope("torso"):
            output = task.torso(observation)
    except Exception as error:
        raise raised("The torso", error) from error
    if len(shape := getattr(output, "shape", ())) != 2 or shape[0] != batch:
        raise SimulatorFault(f"The torso must return one array [batch, K], not {output!r:.100}.")
    return jnp.concatenate([output, *(x.reshape(batch, -1) for _, x in inputs[count:])], axis=-1)
