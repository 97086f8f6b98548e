"""A domain of one's own: the slippery 8×8 frozen lake. Run it with

tapm run --env examples/lake.py:lake
"""

import gymnasium

from tapm.envs import Domain, Follow, Subgoal, from_gymnasium

RIGHT = 2
WAYPOINTS = {"top_right": 7, "middle": 27, "east_shore": 39, "goal": 63}


def lake(slippery: bool = True) -> Domain:
    env = gymnasium.make("FrozenLake8x8-v1", is_slippery=slippery)
    return from_gymnasium(
        env,
        name="lake",
        options={
            **{f"to_{name}": Subgoal(state) for name, state in WAYPOINTS.items()},
            "dash_right": Follow(policy=lambda s: RIGHT, termination=lambda s: s % 8 == 7),
        },
        intents={
            "reach_the_east_side": lambda s: s % 8 == 7,
            "reach_the_middle": WAYPOINTS["middle"],
        },
        success=WAYPOINTS["goal"],
        affordance_sets={"careful": ["to_top_right", "to_goal"]},
    )
