"""Small worlds with something to discover. `shuffle` renames components, values and actions."""

import gymnasium
import numpy as np
from gymnasium import spaces

from tapm.envs import Skill, from_simulator

LEFT, RIGHT, TAKE, DROP, OPEN, FLICK = range(6)
FLOOR, KEY, GATE, ARCH, WALL = range(5)
PLACE, BEHIND, HERE, AHEAD, HAND, WEIGHT, LAMP = range(7)


class Vault(gymnasium.Env):
    """A corridor, seen from where one stands. The key opens the gate, and beyond it lies a prize.

    The key's weight shows while it is carried. The lamp is of no use, and flickers once the vault
    has had `lamp_life` steps. Taking the key pays `tip`, but only once in an episode.
    """

    def __init__(self, length=8, shuffle=None, lamp_life=np.inf, tip=0.0):
        self.lamp_life, self.tip = lamp_life, tip
        rng, self.length = np.random.default_rng(shuffle), length
        order = np.arange if shuffle is None else rng.permutation
        self.places, self.actions = order(7), order(6)
        self.values = np.array([order(16) for _ in range(7)])
        self.observation_space = spaces.MultiDiscrete([16] * 7)
        self.action_space = spaces.Discrete(6)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cells = [WALL, *[FLOOR] * self.length, WALL]
        self.at, key = self.np_random.integers(1, self.length - 2, 2)
        self.cells[key], self.cells[self.length - 2] = KEY, GATE
        self.hand = self.lamp = self.tipped = 0
        return self.observation(), {}

    def step(self, action):
        meant, cells = self.actions.tolist().index(action), self.cells
        if meant in (LEFT, RIGHT):
            ahead = self.at + (1 if meant == RIGHT else -1)
            self.at = self.at if cells[ahead] in (GATE, WALL) else ahead
        elif meant == TAKE and cells[self.at] == KEY:
            cells[self.at], self.hand = FLOOR, 1
        elif meant == DROP and self.hand and cells[self.at] == FLOOR and self.at % 2:
            cells[self.at], self.hand = KEY, 0
        elif meant == OPEN and self.hand and cells[self.at + 1] == GATE:
            cells[self.at + 1] = ARCH
        elif meant == FLICK and self.at % 3 == 1:
            self.lamp = 1 - self.lamp
        self.lamp_life -= 1
        if self.lamp_life < 0:
            self.lamp = self.np_random.integers(2)
        won = bool(self.at == self.length)
        tip, self.tipped = self.tip * (self.hand > self.tipped), self.hand | self.tipped
        return self.observation(), won + tip, won, False, {}

    def observation(self):
        true = [
            self.at,
            *self.cells[self.at - 1 : self.at + 2],
            self.hand,
            3 * self.hand,
            self.lamp,
        ]
        shown = np.zeros(7, np.int64)
        shown[self.places] = self.values[np.arange(7), true]
        return shown


class Orchard(gymnasium.Env):
    """A fixed grid, in which every action is a move. Apples are picked by walking over them, and
    the last one pays. A wasp flies about."""

    APPLE, WALKER, WASP = 3, 1, 2
    STEPS = np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])

    observation_space = spaces.Dict({"grid": spaces.Box(0, 3, (6, 6, 2), np.uint8)})
    action_space = spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        places = [divmod(x, 6) for x in self.np_random.choice(36, 5, replace=False).tolist()]
        self.walker, self.wasp, *self.apples = places
        return self.observation(), {}

    def step(self, action):
        self.walker = tuple(np.clip(self.walker + self.STEPS[action], 0, 5))
        self.wasp = tuple(np.clip(self.wasp + self.np_random.choice(self.STEPS), 0, 5))
        self.apples = [x for x in self.apples if x != self.walker]
        return self.observation(), float(not self.apples), not self.apples, False, {}

    def observation(self):
        grid = np.zeros((6, 6, 2), np.uint8)
        for apple in self.apples:
            grid[(*apple, 0)] = self.APPLE
        grid[(*self.walker, 0)], grid[(*self.wasp, 1)] = self.WALKER, self.WASP
        return {"grid": grid}


class Ring(gymnasium.Env):
    """A cart is pushed round a ring, and all that it sees are floats. On each lap it trips a latch,
    which stays shut, swings a lever over or back, strikes a bell, and earns a coin."""

    PLACE, LATCH, BELL, LEVER, COINS, NOISE = range(6)

    observation_space = spaces.Box(-np.inf, np.inf, (6,), np.float32)
    action_space = spaces.Box(-1, 1, (1,), np.float32)

    def __init__(self, scale=1.0):
        self.scale = scale

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at, self.latch, self.lever, self.coins = self.np_random.uniform(0, 12), 0.0, 0.0, 0
        return self.observation(0.0), {}

    def step(self, action):
        before, self.at = self.at, self.at + 0.15 + 0.15 * float(action[0])
        latch, lever, bell, coin = (before < mark <= self.at for mark in (3, 6, 9, 12))
        self.latch, self.lever = max(self.latch, 0.7 * latch), abs(self.lever - 0.4 * lever)
        self.at, self.coins = self.at % 12, self.coins + coin
        return self.observation(float(bell)), 0.0, False, False, {}

    def observation(self, blow):
        jitter = self.np_random.normal(0, 0.002, 4)
        true = np.add([np.sin(self.at * np.pi / 6), self.latch, blow, self.lever], jitter)
        return np.float32([*(self.scale * true), self.coins, self.np_random.normal()])


def vault(**arguments):
    return from_simulator(lambda: Vault(**arguments), max_steps=100, name="vault")


def described(given="features"):
    """The vault with some of it written by hand: `features`, or also `intents`, or `skills`."""

    def snatch(observation, info):
        for action in (LEFT,) * 4 + (TAKE, RIGHT) * 5:
            observation, _ = yield action
            if observation[HAND]:
                return

    def stroll(observation, info):
        for action in (RIGHT, OPEN, RIGHT, FLICK):  # noqa: UP028  it is sent observations
            yield action

    def holds(state):
        assert list(state) == ["key", "cell"], "the user's function got features that were found"
        return state["key"] == 1

    more = {"intents": {"hold": holds}}
    if given == "skills":
        more["options"] = {"snatch": Skill(snatch), "stroll": Skill(stroll)}
    return from_simulator(
        Vault,
        features=lambda seen, info: {"key": seen[HAND], "cell": seen[PLACE] % 2},
        sizes={"key": 2, "cell": 2},
        max_steps=100,
        **({} if given == "features" else more),
    )


def ring():
    return from_simulator(Ring, max_steps=200, name="ring")
