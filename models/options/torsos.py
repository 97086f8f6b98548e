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
    if not window_channels:
        return cells.reshape(len(grid), -1)
    height, width = cells.shape[1:3]
    rows, columns = min(window, height), min(window, width)
    shifted = [
        cells[:, row : height - rows + 1 + row, column : width - columns + 1 + column]
        for row in range(rows)
        for column in range(columns)
    ]
    windows = hk.Linear(window_channels, name=f"{name}_windows")(jnp.concatenate(shifted, axis=-1))
    return jax.nn.relu(windows).reshape(len(grid), -1)


def _patches(grid: jax.Array, most_cells: int) -> jax.Array:
    batch, height, width, _ = grid.shape
    side = 1
    while max(height, width) > side * most_cells:
        side *= 2
    grid = jnp.pad(grid, ((0, 0), (0, -height % side), (0, -width % side), (0, 0)))
    rows, columns = grid.shape[1] // side, grid.shape[2] // side
    grid = grid.reshape(batch, rows, side, columns, -1).swapaxes(2, 3)
    return grid.reshape(batch, rows, columns, -1)
