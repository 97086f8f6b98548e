"""The torso for grids and pictures. Its weights are shared across cells."""

import haiku as hk
import jax
import jax.numpy as jnp


def grid_torso(
    grid: jax.Array,
    name: str,
    most_cells: int,
    cell_channels: int,
    window: int,
    window_channels: int,
) -> jax.Array:
    """From [B, height, width, channels] to [B, K]: a layer on each patch, and one on each window.

    Both are convolutions. They are written as matrix products, whose gradients XLA computes many
    times faster on a CPU.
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
    batch, height, width, _ = grid.shape
    side = 1
    while max(height, width) > side * most_cells:
        side *= 2
    grid = jnp.pad(grid, ((0, 0), (0, -height % side), (0, -width % side), (0, 0)))
    rows, columns = grid.shape[1] // side, grid.shape[2] // side
    grid = grid.reshape(batch, rows, side, columns, -1).swapaxes(2, 3)
    return grid.reshape(batch, rows, columns, -1)
