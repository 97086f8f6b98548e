"""Small simulators whose right answers are known, and which can be made to misbehave."""

import os
import pathlib
import signal
import time

import gymnasium
from gymnasium.spaces import Discrete

from tapm.envs import Intent, Skill, from_simulator

FILE = pathlib.Path(__file__)


class Corridor(gymnasium.Env):
    """Action 1 goes right with a chance of 0.8, and 0 stays. The end pays a noisy 1.

    `fault` strikes once among all processes, after `after` steps in one; `folder` is their record.
    From then on, each step waits for `pause` seconds.
    """

    observation_space, action_space = Discrete(6), Discrete(2)

    def __init__(self, fault="", folder="", after=600, pause=0):
        self.pause = pause
        self.fault, self.folder, self.after, self.steps = fault, folder, after, 0
        self.token = folder and pathlib.Path(folder, f"open-{os.getpid()}-{id(self)}")
        if self.token:
            self.token.touch()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at, self.judged = 0, 2**29 <= (seed or 0) < 2**30
        return 0, {}

    def step(self, action):
        self.steps += 1
        if self.steps > self.after:
            self.misbehave()
            if self.pause:
                time.sleep(self.pause)
        self.at += int(action == 1 and self.np_random.random() < 0.8)
        return self.at, (self.at == 5) * self.np_random.normal(1, 0.1), self.at == 5, False, {}

    def misbehave(self):
        for fault in self.fault.split():
            mark = pathlib.Path(self.folder, fault)
            if mark.exists() or self.judged != fault.startswith("judge-"):
                continue
            if self.judged:  # one fault for each evaluator, or one restart would cure two
                try:
                    pathlib.Path(self.folder, f"struck-{os.getppid()}").touch(exist_ok=False)
                except FileExistsError:
                    break
            mark.touch()
            kind = fault.removeprefix("judge-")
            if kind == "slow":  # longer than any heartbeat in all, but step by step
                self.slow_until = time.monotonic() + 7
            elif kind == "hang":
                time.sleep(1000)
            elif kind == "exit":
                os._exit(1)
            else:
                os.kill(os.getpid(), signal.SIGSEGV)
        if time.monotonic() < getattr(self, "slow_until", 0):
            time.sleep(0.5)

    def close(self):
        if self.token:
            self.token.unlink()


def press(action):
    def script(observation, info):
        yield action

    return Skill(script)


def corridor(fault="", folder="", after=600, pause=0, **changes):
    given = {
        "features": lambda at, info: {"at": at},
        "sizes": {"at": 6},
        "options": {"stay": press(0), "go": press(1)},
        "intents": {"on": Intent(lambda before, option, after: after["at"] > before["at"])},
        "success": lambda features: features["at"] == 5,
        "max_steps": 30,
    }
    make = changes.pop("make", lambda: Corridor(fault, folder, after, pause))
    return from_simulator(make, **given | changes)


def late_mistake():
    calls = iter(range(10**9))

    def tired(observation, info):
        yield 1 // (next(calls) < 700)

    return corridor(options={"tired": Skill(tired)})


class Door(gymnasium.Env):
    """Half the time the door is bolted, which does not show. 0 pushes it, 1 draws the bolt."""

    observation_space, action_space = Discrete(2), Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.bolted = self.np_random.random() < 0.5
        return 0, {}

    def step(self, action):
        self.bolted &= action != 1
        through = action == 0 and not self.bolted
        return int(through), float(through), through, False, {}


def door():
    return from_simulator(
        Door,
        features=lambda through, info: {"through": through},
        sizes={"through": 2},
        options={},
        primitives=True,
        intents={"through": lambda features: features["through"]},
        success=lambda features: features["through"],
        max_steps=20,
    )


class Toll(gymnasium.Env):
    """Going on costs 1 a step for ever, and leaving costs 8 once."""

    observation_space, action_space = Discrete(1), Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, -8.0 if action else -1.0, bool(action), False, {}


def toll():
    """Were the limit of 2 steps an ending, going on would seem the cheaper."""
    return from_simulator(
        Toll,
        features=lambda observation, info: {"none": 0},
        sizes={"none": 1},
        options={},
        primitives=True,
        intents={"any": lambda features: True},
        max_steps=2,
    )
