"""Steps until control tasks, robots and pictures reach their targets, with default settings.

`targets.py` has the method. Needs the extras `box2d`, `robotics` and `minigrid`.
"""

from pathlib import Path

from targets import TargetTask, main, succeeded

HERE = Path(__file__).parent
DOMAINS, ARM = HERE / "control_domains.py", HERE.parent / "examples" / "arm.py"

TASKS = {
    "cartpole": TargetTask("gym:CartPole-v1", 475, 100_000),
    "acrobot": TargetTask("gym:Acrobot-v1", -100, 100_000),
    "pendulum": TargetTask("gym:Pendulum-v1", -200, 50_000),
    "car": TargetTask("gym:MountainCarContinuous-v0", 90, 100_000),
    "lander": TargetTask("gym:LunarLander-v3", 200, 400_000),
    "lander-continuous": TargetTask("gym:LunarLanderContinuous-v3", 200, 400_000),
    "controllers": TargetTask(f"{DOMAINS}:maze_with_controllers", 0.9, 60_000, succeeded),
    "moves": TargetTask(f"{DOMAINS}:maze_with_moves", 0.9, 500_000, succeeded),
    "arm": TargetTask(f"{ARM}:arm", 0.9, 300_000, succeeded),
    "arm-flat": TargetTask(f"{ARM}:arm", 0.9, 300_000, succeeded, ("--env-args", "flat=true")),
    "pixels": TargetTask(f"{DOMAINS}:door_key_from_pixels", 0.9, 150_000, succeeded),
}

if __name__ == "__main__":
    main(TASKS, __doc__)
