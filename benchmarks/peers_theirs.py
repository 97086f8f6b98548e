"""One peer on one task, set up by RL Zoo itself. `peers.py` runs this in its environment."""

import json
import sys
import tempfile
import time
from argparse import Namespace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import rl_zoo3
import yaml
from rl_zoo3.exp_manager import ExperimentManager
from stable_baselines3.common.callbacks import BaseCallback

JOB = Namespace(**json.loads(sys.argv[1]))
JOB.algorithm, _, SIZE = JOB.algorithm.partition("-")
IS_GRID, IS_ARM = JOB.gym_id.startswith("MiniGrid"), JOB.gym_id.startswith("Fetch")


class Staged(gymnasium.Wrapper):
    """Shows the features that `examples/arm.py` gives by hand, and pays for two of its intents.

    The third is the task's own reward.
    """

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        stages = gymnasium.spaces.Box(0, 1, (2,), np.float32)
        self.observation_space = gymnasium.spaces.Dict({**env.observation_space, "stages": stages})

    def reset(self, **arguments: Any) -> tuple[Any, dict]:
        observation, info = self.env.reset(**arguments)
        return self._with_stages(observation), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        observation, reward, *ends, info = self.env.step(action)
        observation = self._with_stages(observation)
        bonus = JOB.bonus * observation["stages"].sum()
        return observation, reward + bonus, *ends, info | {"bonus": bonus}

    def compute_reward(self, achieved: Any, desired: Any, infos: Any) -> np.ndarray:
        own = self.unwrapped.compute_reward(achieved, desired, infos)
        return own + np.array([x["bonus"] for x in infos])

    def _with_stages(self, observation: dict) -> dict:
        gripper, block = np.split(observation["observation"][:6], 2)
        at_block = np.linalg.norm(block - gripper) < 0.03
        return observation | {"stages": np.float32([at_block, at_block and block[2] > 0.45])}


def wrapped(env: gymnasium.Env) -> gymnasium.Env:
    """PPO stores normalised observations in the space's type. In bytes it learns nothing."""
    if IS_GRID:
        from minigrid.wrappers import FlatObsWrapper

        return gymnasium.wrappers.DtypeObservation(FlatObsWrapper(env), np.float32)
    return Staged(env) if IS_ARM else env


class Judge(BaseCallback):
    """Stops at the target or the time limit. The clock stands still while it plays."""

    def __init__(self) -> None:
        super().__init__()
        self.reached, self._due, self._judging = False, JOB.every, 0.0
        self._env = wrapped(gymnasium.make(JOB.gym_id))

    @property
    def seconds(self) -> float:
        return time.time() - JOB.started - self._judging

    def score(self) -> float:
        return float(np.mean([*map(self._play, range(JOB.episodes))]))

    def _on_step(self) -> bool:
        if self.num_timesteps >= self._due:
            start, self._due = time.time(), self._due + JOB.every
            seeds = JOB.episodes + self.num_timesteps + np.arange(JOB.screening)
            scores = map(self._play, seeds.tolist())
            if all(scores) if JOB.by_success else np.mean([*scores]) >= JOB.target:
                self.reached = self.score() >= JOB.target
            self._judging += time.time() - start
        return not self.reached and self.seconds < JOB.limit

    def _play(self, seed: int) -> float:
        """As in RL Zoo, actions are drawn in MiniGrid, and the likeliest elsewhere."""
        (observation, info), total, ends = self._env.reset(seed=seed), 0.0, []
        scaling = self.model.get_vec_normalize_env()
        while not any(ends):
            seen = scaling.normalize_obs(observation) if scaling else observation
            action, _ = self.model.predict(seen, deterministic=not IS_GRID)
            observation, reward, *ends, info = self._env.step(action[()])
            total += reward
        return float(info.get("is_success", total > 0)) if JOB.by_success else total


def zoo_settings() -> dict[str, Any]:
    file = Path(rl_zoo3.__file__).with_name("hyperparams") / f"{JOB.algorithm}.yml"
    settings = yaml.safe_load(file.read_text())[JOB.zoo_entry]
    if IS_GRID:  # the entry's budget is for a smaller task, and nothing is scheduled by it
        settings["n_timesteps"] = 10**8
    if IS_ARM:
        settings["replay_buffer_kwargs"] += " | dict(copy_info_dict=True)"
        settings["learning_starts"] = 100  # HER needs a whole episode
    if SIZE == "small":  # Zoo's own networks and batches are for a GPU
        settings |= {"batch_size": 256, "policy_kwargs": "dict(net_arch=[64, 64], n_critics=2)"}
        settings["train_freq"] = 2
    return settings | {"env_wrapper": "__main__.wrapped"}


def train(folder: str) -> dict[str, Any]:
    if IS_ARM:
        import gymnasium_robotics

        gymnasium.register_envs(gymnasium_robotics)
    if JOB.library == "sbx":
        import sbx

        rl_zoo3.ALGOS[JOB.algorithm] = getattr(sbx, rl_zoo3.ALGOS[JOB.algorithm].__name__)
    (config := Path(folder, "zoo.yml")).write_text(yaml.safe_dump({JOB.gym_id: zoo_settings()}))
    given = {"eval_freq": -1, "seed": JOB.seed, "verbose": 0, "device": "cpu"}
    zoo = ExperimentManager(JOB, JOB.algorithm, JOB.gym_id, folder, config=str(config), **given)
    model, _ = zoo.setup_experiment()
    model.learn(zoo.n_timesteps, judge := Judge())
    result = {"reached": judge.reached, "steps": model.num_timesteps, "seconds": judge.seconds}
    if judge.reached:
        return result
    score = judge.score()  # as for tapm, the last policy counts too
    return result | {"reached": score >= JOB.target, "score": score}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(train(scratch)))
