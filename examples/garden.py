"""Options that are learned from their intents, beside one that is scripted. Run it with

tapm run --env examples/garden.py:garden --steps 10k
"""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

from tapm.envs import Intent, Learned, Simulator, Skill, from_simulator

LEFT, RIGHT, USE = range(3)
LENGTH = 9
EMPTY_HANDED, HAS_CAN, HAS_WATER, WATERED = range(4)


class Garden(gymnasium.Env):
    """A can, a tap and a plant stand anywhere along a path, and have to be used in that order."""

    action_space = Discrete(3)
    observation_space = Dict(offsets=Box(-LENGTH, LENGTH, (3,), int), stage=Discrete(4))

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        self.place, *self.things = self.np_random.permutation(LENGTH)[:4]
        self.stage = EMPTY_HANDED
        return self.observe(), {}

    def step(self, action: int) -> tuple[dict, float, bool, bool, dict]:
        if action == USE:
            self.stage += int(self.place == self.things[self.stage])
        else:
            self.place = min(max(self.place + (1 if action == RIGHT else -1), 0), LENGTH - 1)
        done = self.stage == WATERED
        return self.observe(), float(done), done, False, {}

    def observe(self) -> dict:
        return {"offsets": np.subtract(self.things, self.place), "stage": self.stage}


def water(observation, info):  # noqa: ANN001, ANN201
    while offset := observation["offsets"][2]:
        observation, _ = yield RIGHT if offset > 0 else LEFT
    yield USE


def reaches(stage: int) -> Intent:
    return Intent(lambda before, option, after: before["stage"] < stage == after["stage"])


def garden() -> Simulator:
    return from_simulator(
        Garden,
        name="garden",
        features=lambda observation, info: {"stage": observation["stage"]},
        sizes={"stage": 4},
        options={"fetch": Learned("has_can"), "fill": Learned("has_water"), "water": Skill(water)},
        intents={
            "has_can": reaches(HAS_CAN),
            "has_water": reaches(HAS_WATER),
            "watered": reaches(WATERED),
        },
        success=lambda features: features["stage"] == WATERED,
        max_steps=60,
    )
