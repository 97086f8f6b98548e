"""A walk along a path, with switches that each give a run one thing to complain of."""

import gymnasium
import numpy as np
from gymnasium.spaces import Dict, Discrete

from tapm.envs import Intent, Skill, from_simulator

WAIT, FORWARD, BACK, PICK_RED, PICK_BLUE = range(5)


class Path(gymnasium.Env):
    """A step forward works with `chance`, and the last place pays `prize` and ends the episode.

    In a `muddy` share of episodes no step works, and nothing shows it. With a `lamp`, the last step
    is to pick its colour, and the wrong one ends the episode with nothing.
    """

    action_space = Discrete(5)
    observation_space = Dict({"place": Discrete(50), "lamp": Discrete(2), "wind": Discrete(3)})

    def __init__(self, length=3, chance=1.0, prize=1.0, cost=0.0, muddy=0.0, lamp=False):
        self.length, self.chance, self.prize, self.cost = length, chance, prize, cost
        self.muddy, self.has_lamp = muddy, lamp

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.lamp = 0, int(self.np_random.integers(2))
        self.stuck = self.np_random.random() < self.muddy
        return self.seen(), {}

    def step(self, action):
        at_the_lamp = self.has_lamp and self.place == self.length - 1
        if at_the_lamp and action >= PICK_RED:
            self.place += action - PICK_RED == self.lamp
        elif action == FORWARD and not (at_the_lamp or self.stuck):
            self.place += self.np_random.random() < self.chance
        elif action == BACK:
            self.place = max(self.place - 1, 0)
        won = self.place == self.length
        ended = won or (at_the_lamp and action >= PICK_RED)
        return self.seen(), self.prize * won - self.cost, ended, False, {}

    def seen(self):
        return {"place": int(self.place), "lamp": self.lamp, "wind": self.np_random.integers(3)}


def doing(action, times=1):
    def script(observation, info):
        for _ in range(times):
            yield action

    return script


def walk(steps=20, success=True, idlers=0, dozes=False, flies=False, hat=False, places=50, **path):
    """`idlers` and `dozes` add options, `flies` an intent, and `hat` a feature."""
    actions = {"wait": WAIT, "forward": FORWARD, "back": BACK}
    actions |= {"red": PICK_RED, "blue": PICK_BLUE} if path.get("lamp") else {}
    actions |= {f"idle_{n}": WAIT for n in range(idlers)}
    options = {name: Skill(doing(action)) for name, action in actions.items()}
    options |= {"doze": Skill(doing(WAIT, 100), max_steps=4)} if dozes else {}
    intents = {"advance": Intent(lambda before, _, after: after["place"] > before["place"])}
    intents |= {"fly": Intent(lambda b, _, a: a["place"] > b["place"] + 1)} if flies else {}
    sizes = {"place": places} | ({"hat": 2} if hat else {})
    return from_simulator(
        lambda: Path(**path),
        features=lambda seen, _: {name: seen.get(name, 0) for name in sizes},
        sizes=sizes,
        options=options,
        intents=intents,
        success=(lambda features: features["place"] == path.get("length", 3)) if success else None,
        achievements=["place"],
        max_steps=steps,
    )


class Cue(gymnasium.Env):
    """The first observation shows what to answer at the third step."""

    observation_space, action_space = (
        gymnasium.spaces.Box(-1, 1, (2,)),
        gymnasium.spaces.Discrete(2),
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.time = int(self.np_random.integers(2)), 0
        return np.float32([2 * self.cue - 1, 0]), {}

    def step(self, action):
        self.time += 1
        is_over = self.time == 3
        pay = is_over * (1.0 if action == self.cue else -1.0)
        return np.float32([0, self.time / 3]), pay, is_over, False, {}


def cue():
    return from_simulator(Cue, max_steps=3)
