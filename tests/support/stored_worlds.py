"""A world that a stored run of the fixtures was made in. It must not change."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Depot(gymnasium.Env):
    """Observes keys out of order, text, a table and float64. Its action has three parts."""

    observation_space = spaces.Dict(
        [
            ("stock", spaces.Box(-1, 1, (2,), np.float64)),
            ("order", spaces.Text(8)),
            ("prices", spaces.Box(0, 100, (5, 5))),
            ("demand", spaces.Box(-1, 1, (2,), np.float64)),
        ]
    )
    action_space = spaces.Dict(
        [
            ("truck", spaces.Discrete(3)),
            ("price", spaces.Box(-1, 1, (1,))),
            ("crates", spaces.Box(0, 7, (1,), np.int64)),
        ]
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._observe(), {}

    def step(self, action):
        stock, demand = self._seen["stock"][0], self._seen["demand"][0]
        reward = (action["truck"] == (stock > 0)) - abs(action["price"][0] - demand)
        return self._observe(), float(reward + action["crates"][0] / 7), False, False, {}

    def _observe(self):
        rng = self.np_random
        self._seen = {
            "stock": rng.uniform(-1, 1, 2),
            "order": str(rng.choice(["tea", "rice"])),
            "prices": rng.uniform(0, 100, (5, 5)).astype(np.float32),
            "demand": rng.uniform(-1, 1, 2),
        }
        return self._seen


gymnasium.register("Depot-v0", Depot, max_episode_steps=10)
