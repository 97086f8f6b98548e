"""The options' network: one torso, and a head of action values for each intent and the reward."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp

from ...envs.simulators.faults import SimulatorFault, raised
from ...envs.simulators.observation_spec import QUANTITIES, Part
from ...envs.simulators.spaces import rebuilt
from ...envs.simulators.trajectory import StepTask
from ...store.migrations.encoder import format_2_inputs
from .actions import ActionCode
from .heads import HeadValues, action_heads, dueling
from .inputs import Inputs, Observed, Standardiser, cell_categories, network_inputs
from .settings import OptionLearning
from .statistics import Moments
from .torsos import grid_torso

INTENT_HEADS, REWARD_HEAD, ENDING_HEAD = "heads", "reward_head", "ending_head"


class Architecture(NamedTuple):
    """What it takes to build the network again. It travels, and is stored, with the weights."""

    width: int
    depth: int
    frames: int
    action_levels: int
    frozen_encoder: int  # 1 if its weights were learned on the inputs of run format 2
    cell_channels: int
    window_channels: int
    cell_values: int
    grid_cells: int
    window_cells: int
    linear_range: int
    remembered_actions: int
    action_digits: int
    joint_width: int  # of the layer that fits an action's decisions to each other

    @classmethod
    def given(cls, settings: OptionLearning) -> "Architecture":
        """That of a new network. Most fields are the settings of the same names."""
        width, depth = settings.option_width, settings.option_depth
        own = {"width": width, "depth": depth, "frozen_encoder": 0, "joint_width": width // 2}
        return cls(*(own[name] if name in own else getattr(settings, name) for name in cls._fields))

    def action_code(self, task: StepTask) -> ActionCode:
        return ActionCode(task.actions, self.action_levels, self.action_digits)

    def reader(self, task: StepTask, moments: dict[str, Moments]) -> Callable[[Observed], Any]:
        """The function that makes the network's inputs of what is observed."""
        return (lambda seen: seen) if self.frozen_encoder else Standardiser(task, moments)


class AllHeads(NamedTuple):
    """The network's outputs."""

    intents: HeadValues  # the logit of Q, with a head for each intent
    reward: HeadValues  # Q standardised; it has one head, or none
    ending: HeadValues  # beside the reward's, the logit of the risk that a step ends the episode


def action_values(task: StepTask, architecture: Architecture, seen: Any) -> AllHeads:
    """`seen` is what `architecture.reader` gives."""
    if architecture.frozen_encoder:
        hidden = format_2_inputs(task, [*seen.frames, seen.features])
    else:
        inputs = network_inputs(task, seen, architecture.linear_range)
        hidden = _torso(task, architecture, inputs, seen)
    if seen.memory is not None:
        hidden = jnp.concatenate([hidden, seen.memory], axis=-1, dtype=jnp.float32)
    for layer in range(architecture.depth):
        hidden = hk.Linear(architecture.width, name=f"hidden_{layer}")(hidden)
        hidden = jax.nn.relu(hk.LayerNorm(-1, True, True, name=f"norm_{layer}")(hidden))
    code, rewards = architecture.action_code(task), int(task.pursues_reward)
    counts = {INTENT_HEADS: task.num_intents, REWARD_HEAD: rewards}
    intents, reward = action_heads(hidden, counts, code, architecture.joint_width)
    # This head only reads the last layer, so that it has no part in what the options learn.
    ending = dueling(jax.lax.stop_gradient(hidden), rewards, code.exists, ENDING_HEAD)
    return AllHeads(intents, reward, HeadValues(ending, None))


@lru_cache(maxsize=16)
def network(task: StepTask, architecture: Architecture) -> hk.Transformed:
    """`action_values` as pure functions. `apply(params, seen)` is compiled."""
    pure = hk.without_apply_rng(hk.transform(partial(action_values, task, architecture)))
    return hk.Transformed(jax.jit(pure.init), jax.jit(pure.apply))


def _torso(
    task: StepTask, architecture: Architecture, inputs: list[tuple[Part, jax.Array]], seen: Inputs
) -> jax.Array:
    """[B, K]. A user's torso reads the observation, and what is derived from it is added."""
    if task.torso is None:
        return _default_torso(architecture, inputs, seen)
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


def _default_torso(
    architecture: Architecture, inputs: list[tuple[Part, jax.Array]], seen: Inputs
) -> jax.Array:
    """Grids of the same height and width are taken for layers of one map, and read together."""
    layers: dict[Hashable, dict[int, jax.Array]] = defaultdict(dict)
    for place, (part, x) in enumerate(inputs):
        if part.is_grid:
            layers[x.shape[1:3]][place] = _with_kinds(architecture, part, x, seen.arrays[place])
    cells = architecture.grid_cells, architecture.cell_channels
    windows = architecture.window_cells, architecture.window_channels
    outputs = {place: x for place, (part, x) in enumerate(inputs) if not part.is_grid}
    for grids in layers.values():
        joined, first = jnp.concatenate(list(grids.values()), axis=-1), min(grids)
        outputs[first] = grid_torso(joined, f"grid_{first}", *cells, *windows)
    return jnp.concatenate([outputs[place] for place in sorted(outputs)], axis=-1)


def _with_kinds(architecture: Architecture, part: Part, x: jax.Array, raw: jax.Array) -> jax.Array:
    """The whole numbers of a small grid are also read as categories."""
    is_small = max(x.shape[1:3]) <= architecture.grid_cells
    if architecture.cell_values and is_small and part.kind == QUANTITIES and part.dtype.kind != "f":
        return jnp.concatenate([x, cell_categories(part, raw, architecture.cell_values)], axis=-1)
    return x
