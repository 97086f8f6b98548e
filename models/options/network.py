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

INTENT_HEADS, REWARD_HEAD, ENDING_HEAD = "heads", "reward_head", "ending_head"


class Architecture(NamedTuple):
    """The shape of the network. It is sent and stored with the weights, so that they always fit."""

    width: int
    depth: int
    frames: int
    action_levels: int
    frozen_encoder: int = 0  # 1 if its weights were learned on the inputs of run format 2
    cell_channels: int = 8  # outputs of the layer that reads each cell of a grid, or each patch
    window_channels: int = 16  # outputs of the layer that reads each window of those, if any
    cell_values: int = 16  # whole numbers in a small grid are also categories, modulo this
    grid_cells: int = 12  # a grid with a longer side is cut into square patches
    window_cells: int = 3  # the side of a window
    linear_range: int = 4  # standard deviations beyond which an input grows only logarithmically
    remembered_actions: int = 0
    action_digits: int = 1
    joint_width: int = 0  # of the layer that fits an action's decisions to each other

    @classmethod
    def given(cls, settings: OptionLearning) -> "Architecture":
        """The architecture of a new network."""
        return cls(
            width=settings.option_width,
            depth=settings.option_depth,
            frames=settings.frames,
            action_levels=settings.action_levels,
            remembered_actions=settings.remembered_actions,
            action_digits=settings.action_digits,
            joint_width=settings.option_width // 2,
        )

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
    """The whole network, from the inputs that `architecture.reader` gives to all heads."""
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
    """Reads the inputs into one vector [B, K], by the user's torso or else the default one.

    A user's torso gets only the observation. The features and derived parts are appended to its
    output.
    """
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
    """Reads grids by convolutions, and passes all other inputs on as they are.

    Grids of the same height and width are taken for layers of one map, and are read together.
    """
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
    """Adds one-hot channels to a small grid of whole numbers, which may stand for kinds."""
    is_small = max(x.shape[1:3]) <= architecture.grid_cells
    if architecture.cell_values and is_small and part.kind == QUANTITIES and part.dtype.kind != "f":
        return jnp.concatenate([x, cell_categories(part, raw, architecture.cell_values)], axis=-1)
    return x


def grid_torso(
    grid: jax.Array,
    name: str,
    most_cells: int,
    cell_channels: int,
    window: int,
    window_channels: int,
) -> jax.Array:
    """Reads a grid [B, height, width, channels] into [B, K], by two convolutions.

    The first reads each cell, or each patch of a grid with a side over `most_cells`. The second
    reads each `window` × `window` of those. Both are written as matrix products, whose gradients
    XLA computes many times faster on a CPU.
    """
    cells = jax.nn.relu(hk.Linear(cell_channels, name=f"{name}_cells")(_patches(grid, most_cells)))
    if window_channels:
        cells = jax.nn.relu(_Windows(window, window_channels, f"{name}_windows")(cells))
    return cells.reshape(len(grid), -1)


class _Windows(hk.Module):
    """A convolution without padding, as one product for each row of windows.

    The kernel is laid out as a band, once for each column. Multiplying by the zeros between costs
    far less than copying each window out of a small grid.
    """

    def __init__(self, side: int, channels: int, name: str) -> None:
        super().__init__(name)
        self._side, self._channels = side, channels

    def __call__(self, cells: jax.Array) -> jax.Array:
        """From [B, height, width, C] to [B · rows of windows, columns of windows · channels]."""
        batch, height, width, depth = cells.shape
        rows, columns = min(self._side, height), min(self._side, width)
        down, across, inputs = height - rows + 1, width - columns + 1, rows * columns * depth
        normal = hk.initializers.TruncatedNormal(inputs**-0.5)
        kernel = hk.get_parameter("w", (inputs, self._channels), init=normal)
        bias = hk.get_parameter("b", (self._channels,), init=jnp.zeros)
        kernel = kernel.reshape(rows, columns * depth, -1)
        margins = ((depth * x, depth * (across - 1 - x)) for x in range(across))
        band = jnp.concatenate([jnp.pad(kernel, ((0, 0), x, (0, 0))) for x in margins], axis=-1)
        lines = cells.reshape(batch, height, -1)
        lines = jnp.concatenate([lines[:, row : row + down] for row in range(rows)], axis=-1)
        products = lines.reshape(batch * down, -1) @ band.reshape(rows * width * depth, -1)
        return products + jnp.tile(bias, across)


def _patches(grid: jax.Array, most_cells: int) -> jax.Array:
    """Merges square patches of cells into one cell each, so that no side exceeds `most_cells`."""
    batch, height, width, _ = grid.shape
    side = 1
    while max(height, width) > side * most_cells:
        side *= 2
    grid = jnp.pad(grid, ((0, 0), (0, -height % side), (0, -width % side), (0, 0)))
    rows, columns = grid.shape[1] // side, grid.shape[2] // side
    grid = grid.reshape(batch, rows, side, columns, -1).swapaxes(2, 3)
    return grid.reshape(batch, rows, columns, -1)
