"""The torso for grids, against XLA's own convolution."""

import haiku as hk
import jax
import numpy as np
import pytest

from tapm.models.options.network import grid_torso


@pytest.mark.parametrize("shape", [(9, 7), (5, 12), (2, 6)])
def test_it_is_two_convolutions(shape):
    torso = hk.without_apply_rng(hk.transform(lambda x: grid_torso(x, "grid", 12, 4, 3, 5)))
    rng = np.random.default_rng(0)
    grid = rng.normal(size=(2, *shape, 3)).astype(np.float32)
    shapes = jax.eval_shape(torso.init, jax.random.key(0), grid)
    weights = jax.tree.map(lambda x: rng.normal(size=x.shape).astype(np.float32), shapes)

    def layer(x, name, window):
        kernel = weights[name]["w"].reshape(*window, x.shape[-1], -1)
        layout = "NHWC", "HWIO", "NHWC"
        x = jax.lax.conv_general_dilated(x, kernel, (1, 1), "VALID", dimension_numbers=layout)
        return np.maximum(x + weights[name]["b"], 0)

    expected = layer(layer(grid, "grid_cells", (1, 1)), "grid_windows", (min(shape[0], 3), 3))
    assert jax.jit(torso.apply)(weights, grid) == pytest.approx(expected.reshape(2, -1), abs=1e-4)
