"""Runs with no code on drawn worlds. `benchmarks/drawn_control.py` has fifty."""

import numpy as np
import pytest
from control_oracle import DISCOUNT, Drawn, loss
from helpers import run_without_report

from tapm.programs import Config


@pytest.mark.parametrize("world", [1002, 1004], ids=["chance", "trap"])
def test_the_solution_is_what_real_episodes_return(world):
    env, returns = Drawn(world), np.zeros(1000)
    env.action_space.seed(0)
    actions = {env.move_of(x): x for x in (env.action_space.sample() for _ in range(100))}
    for seed in range(len(returns)):
        weight, ended, _ = 1.0, False, env.reset(seed=seed)
        while not ended:
            _, reward, ended, *_ = env.step(actions[env.values[env.state].argmax()])
            returns[seed], weight = returns[seed] + weight * reward, weight * DISCOUNT
    error = returns.std() / np.sqrt(len(returns))
    assert returns.mean() == pytest.approx(env.values[0].max(), rel=1e-9, abs=3 * error)


@pytest.mark.parametrize("world", [1000, 1003, 1004])
def test_a_run_loses_little_of_what_random_play_does(world, tmp_path):
    given = {"env": "gym:control_oracle:Drawn-v0", "env_args": {"world": world}, "seed": world}
    quick = {"steps": 8000, "eval_every": 8000, "eval_episodes": 5, "runtime": "inline"}
    assert loss(world, run_without_report(Config(**given, **quick, out=tmp_path))) < 0.05
