"""A user's torso is tried before a run starts."""

import haiku as hk
import numpy as np
import pytest
from control_worlds import Boiler

from tapm.envs import UsageError, from_simulator
from tapm.programs import Config, run


@pytest.mark.parametrize(
    ("torso", "cause"),
    [
        (lambda x: x["picture"], r"(?s)The torso raised TypeError.*test_torso\.py"),
        (lambda x: np.tanh(x), "The torso raised TracerArrayConversionError"),
        (lambda x: x[..., None], r"must return one array \[batch, K\]"),
        (lambda x: x.reshape(1, -1), r"must return one array \[batch, K\]"),
        (lambda x: hk.dropout(hk.next_rng_key(), 0.1, x), "The torso draws random numbers"),
        (lambda x: hk.BatchNorm(True, True, 0.9)(x, is_training=True), "use hk.LayerNorm"),
    ],
)
def test_a_faulty_torso_is_refused_before_the_directory_is_made(torso, cause, tmp_path):
    domain = from_simulator(Boiler, torso=torso, max_steps=10)
    with pytest.raises(UsageError, match=cause):
        run(Config(env=domain, steps=10, out=tmp_path / "run"))
    assert not (tmp_path / "run").exists()
