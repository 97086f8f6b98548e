"""A robot arm that learns to carry a block to a target, from three intents and no skill.

python3 launch.py run --env examples/arm.py:arm --steps 300k --out runs/arm
python3 launch.py play runs/arm --gif arm.gif

It needs the extra `robotics`, which launch.py installs. To draw with no display, install
libosmesa6 and set MUJOCO_GL=osmesa.
"""

import gymnasium
import gymnasium_robotics
import numpy as np

from tapm.envs import Learned, Simulator, from_simulator

gymnasium.register_envs(gymnasium_robotics)

GRIPPER, BLOCK = slice(0, 3), slice(3, 6)  # their positions in the observation, in metres
WITHIN_GRASP, ABOVE_THE_TABLE, ON_TARGET = 0.03, 0.45, 0.05
STAGES = {"reach": "at_block", "lift": "holding", "place": "on_target"}


def features(observation: dict, info: dict) -> dict[str, bool]:
    gripper, block = observation["observation"][GRIPPER], observation["observation"][BLOCK]
    at_block = np.linalg.norm(block - gripper) < WITHIN_GRASP
    return {
        "at_block": at_block,
        "holding": at_block and block[2] > ABOVE_THE_TABLE,
        "on_target": np.linalg.norm(block - observation["desired_goal"]) < ON_TARGET,
    }


def arm(flat: bool = False) -> Simulator:
    """With `flat`, one option pursues the reward in place of the three."""
    intents = {feature: lambda final, x=feature: final[x] == 1 for feature in STAGES.values()}
    options = {name: Learned(intent, max_steps=15) for name, intent in STAGES.items()}
    return from_simulator(
        "FetchPickAndPlace-v4",
        name="arm",
        features=features,
        sizes=dict.fromkeys(STAGES.values(), 2),
        options={"reward": Learned()} if flat else options,
        intents=None if flat else intents,
        success=lambda final: final["on_target"] == 1,
    )
