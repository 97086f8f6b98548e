"""`Follow` with real Stable-Baselines3 models. They need PyTorch, which `.venv` lacks.

So this file is skipped there, and tests/test_install.py runs it in an environment of its own.
"""

import gymnasium
import numpy as np
import pandas as pd
import pytest

from tapm.envs import Follow, from_gymnasium, from_simulator
from tapm.envs.simulators.labels import Hindsight
from tapm.envs.simulators.recording import RecordingWorld
from tapm.envs.simulators.world import World
from tapm.programs import Config, run

contrib = pytest.importorskip("sb3_contrib")
sb3 = pytest.importorskip("stable_baselines3")


class MaskedTaxi(gymnasium.Wrapper):
    def __init__(self):
        super().__init__(gymnasium.make("Taxi-v4"))

    def action_masks(self):
        return self.unwrapped.action_mask(self.unwrapped.s).astype(bool)


def cart_pole():
    return gymnasium.make("CartPole-v1")


def pendulum():
    return gymnasium.make("Pendulum-v1")


def own_loop(model, env, seed, steps):
    """The actions of the model as its library's manual runs it."""
    (observation, _), state, actions, ends = env.reset(seed=seed), None, [], ()
    while len(actions) < steps and not any(ends):
        masks = {"action_masks": env.action_masks()} if isinstance(env, MaskedTaxi) else {}
        starts = np.array([not actions])
        action, state = model.predict(observation, state, starts, deterministic=True, **masks)
        actions.append(action)
        observation, _, *ends, _ = env.step(action if action.ndim else int(action))
    return actions


@pytest.mark.parametrize(
    ("algorithm", "policy", "make"),
    [
        (sb3.PPO, "MlpPolicy", cart_pole),
        (sb3.SAC, "MlpPolicy", pendulum),
        (contrib.RecurrentPPO, "MlpLstmPolicy", pendulum),
        (contrib.MaskablePPO, "MlpPolicy", MaskedTaxi),
    ],
)
def test_a_model_acts_as_in_its_own_loop(algorithm, policy, make):
    model = algorithm(policy, make(), seed=0)
    world = World(from_simulator(make, options={"it": Follow(model, 0, max_steps=20)}))
    for seed in range(3):
        world.reset(seed)
        world.execute(0, np.random.default_rng(0))
        assert np.array_equal(world.actions, own_loop(model, make(), seed, 20))


def test_a_model_sees_what_its_vec_normalize_shows_it(tmp_path):
    vec_env = sb3.common.vec_env
    envs = vec_env.VecNormalize(vec_env.DummyVecEnv([pendulum]))
    model = sb3.PPO("MlpPolicy", envs, n_steps=64, n_epochs=1, seed=0).learn(64)
    envs.training = False
    envs.seed(3)
    observation, expected = envs.reset(), []
    for _ in range(20):
        expected.append(model.predict(observation, deterministic=True)[0][0])
        observation = envs.step(expected[-1][None])[0]

    domain = from_simulator(pendulum, options={"it": Follow(model, 0, max_steps=20)})
    (world := World(domain)).reset(3)
    world.execute(0, np.random.default_rng(0))
    assert np.array_equal(world.actions, expected) and not domain.notes

    model.save(tmp_path / "model")
    bare = sb3.PPO.load(tmp_path / "model")
    (note,) = from_simulator(pendulum, options={"it": Follow(bare, 0)}).notes
    assert "trained behind a VecNormalize" in note


def test_hindsight_replays_the_goal_environment_of_stable_baselines():
    from stable_baselines3.common.envs import BitFlippingEnv

    domain = from_simulator(lambda: BitFlippingEnv(4, max_steps=8), max_steps=8)
    world, hindsight, copies = RecordingWorld(domain, lambda: None), Hindsight(domain), []
    rng = np.random.default_rng(0)
    for seed in range(20):
        world.reset(seed)
        while not world.over:
            world.execute(0, rng)
        copies += hindsight(world.take_trajectory(1), 4, rng)
    assert len(copies) > 40 and not hindsight.notes
    for copy in copies:
        achieved, desired, _ = copy.observation
        arrived = (achieved == desired).all(axis=1)[1:]
        assert np.array_equal(copy.reward[:-1], arrived - 1.0)


def test_a_model_is_a_policy_on_a_table_too():
    model = sb3.DQN("MlpPolicy", "FrozenLake-v1", seed=0)
    domain = from_gymnasium(
        "FrozenLake-v1", options={"it": Follow(model, 0.5)}, intents={"end": 15}
    )
    expected = [model.predict(state, deterministic=True)[0] for state in range(16)]
    assert np.array_equal(domain.options[0].definition[0], expected)


def test_a_run_prefers_the_trained_model(tmp_path):
    trained = sb3.PPO("MlpPolicy", cart_pole(), n_steps=512, seed=0).learn(4096)
    options = {
        "left": Follow(lambda _: 0, 0, max_steps=50),
        "ppo": Follow(trained, 0, max_steps=50),
    }
    domain = from_simulator(cart_pole, options=options)
    out = run(Config(env=domain, steps=2000, eval_every=2000, eval_episodes=3, out=tmp_path))
    assert pd.read_csv(out / "options.csv").query("option == 'ppo'").chosen.iloc[-1] == 1
