"""SBX's SAC with its default settings. `continuous.py` runs this in the peers' environment."""

import sys

import gymnasium
import numpy as np
from sbx import SAC


def mean_return(model: SAC, env: gymnasium.Env, episodes: int) -> float:
    totals = np.zeros(episodes)
    for seed in range(episodes):
        (observation, _), ends = env.reset(seed=seed), []
        while not any(ends):
            action, _ = model.predict(observation, deterministic=True)
            observation, reward, *ends, _ = env.step(action)
            totals[seed] += reward
    return float(totals.mean())


if __name__ == "__main__":
    gym_id, (steps, seed, episodes) = sys.argv[1], map(int, sys.argv[2:])
    model = SAC("MlpPolicy", gym_id, seed=seed).learn(steps)
    print(mean_return(model, gymnasium.make(gym_id), episodes))
