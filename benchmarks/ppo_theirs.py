"""PPO on a MiniGrid task, until it succeeds often enough. `ppo.py` runs this in its environment.

The settings are the defaults for MiniGrid in RL Baselines3 Zoo's `hyperparams/ppo.yml`. As
there, episodes are judged with actions drawn from the policy. It gets the same fast view as tapm.
"""

import argparse
import json
import math
import time
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import DtypeObservation, FlattenObservation, TransformObservation
from minigrid.wrappers import FlatObsWrapper
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.utils import safe_mean
from stable_baselines3.common.vec_env import VecNormalize

from tapm.envs.domains.minigrid.domain import INTENTS
from tapm.envs.domains.minigrid.senses import Remembering
from tapm.envs.domains.minigrid.view import speed_up

ENVIRONMENTS, FIRST_SEED = 8, 2**29
ZOO = {
    "n_steps": 128,
    "batch_size": 64,
    "n_epochs": 10,
    "gae_lambda": 0.95,
    "gamma": 0.99,
    "ent_coef": 0.0,
    "learning_rate": 2.5e-4,
    "clip_range": 0.2,
}


class Bonus(gymnasium.Wrapper):
    """Pays for the first completion of each intent in an episode."""

    def __init__(self, env: gymnasium.Env, bonus: float) -> None:
        super().__init__(env)
        self._bonus = bonus

    def reset(self, **arguments: Any) -> tuple[Any, dict]:
        observation, info = self.env.reset(**arguments)
        self._features, self._open = info["features"], set(INTENTS)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        observation, reward, terminal, truncated, info = self.env.step(action)
        before, self._features = self._features, info["features"]
        done = {x for x in self._open if INTENTS[x].completed(before, x, self._features)}
        self._open -= done
        return observation, float(reward) + self._bonus * len(done), terminal, truncated, info


def make(arguments: argparse.Namespace, training: bool) -> gymnasium.Env:
    """PPO stores normalised observations in the space's own type. In bytes it learns nothing."""
    return DtypeObservation(_observed(arguments, training), np.float32)


def _observed(arguments: argparse.Namespace, training: bool) -> gymnasium.Env:
    env = gymnasium.make(arguments.task)
    speed_up(env.unwrapped)
    flat, pays = FlatObsWrapper(env), training and arguments.with_bonus
    if arguments.with_memory:
        return FlattenObservation(Bonus(Remembering(env), arguments.bonus * pays))
    if not pays:
        return flat
    return TransformObservation(
        Bonus(Remembering(env), arguments.bonus),
        lambda _: flat.observation(env.unwrapped.gen_obs()),
        flat.observation_space,
    )


def wins(model: PPO, training: VecNormalize, arguments: argparse.Namespace, count: int) -> int:
    """Of episodes that are played side by side, on layouts of their own."""
    envs = make_vec_env(partial(make, arguments, False), count, FIRST_SEED)
    observations, (over, won) = envs.reset(), np.zeros((2, count), bool)
    while not over.all():
        actions, _ = model.predict(training.normalize_obs(observations))
        observations, rewards, ended, _ = envs.step(actions)
        won |= (rewards > 0) & ~over
        over |= ended
    return int(won.sum())


def succeeds(model: PPO, training: VecNormalize, arguments: argparse.Namespace) -> bool:
    """A lost episode runs to the time limit, so a few are tried before all."""
    needed = math.ceil(round(arguments.success * arguments.episodes, 6))
    too_many_losses = arguments.episodes - needed + 1
    play = partial(wins, model, training, arguments)
    return play(too_many_losses) > 0 and play(arguments.episodes) >= needed


def train(arguments: argparse.Namespace) -> None:
    envs = make_vec_env(partial(make, arguments, True), ENVIRONMENTS, arguments.seed * ENVIRONMENTS)
    envs = VecNormalize(envs, gamma=ZOO["gamma"])
    model = PPO("MlpPolicy", envs, seed=arguments.seed * ENVIRONMENTS, device="cpu", **ZOO)
    seconds, reached = 0.0, False
    while not reached and model.num_timesteps < arguments.steps:
        start, left = time.perf_counter(), arguments.steps - model.num_timesteps
        model.learn(min(arguments.every, left), reset_num_timesteps=False)
        seconds += time.perf_counter() - start
        reached = succeeds(model, envs, arguments)
        row = {"steps": model.num_timesteps, "seconds": seconds, "reached": reached}
        for name, key in (("training_return", "r"), ("training_length", "l")):
            row[name] = float(safe_mean([episode[key] for episode in model.ep_info_buffer or ()]))
        print(json.dumps(row))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    for name in ("seed", "steps", "every", "episodes"):
        parser.add_argument(f"--{name}", type=int, required=True)
    for name in ("success", "bonus"):
        parser.add_argument(f"--{name}", type=float, required=True)
    for name in ("with-bonus", "with-memory"):
        parser.add_argument(f"--{name}", action="store_true")
    train(parser.parse_args())
