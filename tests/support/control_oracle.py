"""Small worlds for runs with no code, drawn from a seed, with their exact solutions.

Each is a hidden Markov decision process behind float observations and some kind of action space.
`loss` holds a run's stored policy against the optimum, on the scale of what random play loses.
"""

from functools import cached_property

import gymnasium
import numpy as np
from gymnasium import spaces

from tapm.agents import load_policy

MOVES, LIMIT, DISCOUNT = 4, 40, 0.99
ACTIONS = "discrete", "pair", "bits", "float", "floats", "whole", "mixed"
ENDINGS = "limit", "states", "chance", "clock", "trap"


def controls(kind, rng):
    """An action space, and the function from its actions to the moves 0 to 3.

    Where an action has two parts, each move needs both. A number's moves lie between drawn cuts.
    """
    low, span = rng.normal(0, 10), 10 ** rng.uniform(-2, 3)
    cuts = low + span * np.cumsum(0.1 + 0.6 * rng.dirichlet(np.ones(MOVES)))[:-1]

    def box(size):
        return spaces.Box(np.float32(low), np.float32(low + span), (size,))

    whole = rng.permutation(np.arange(12) % MOVES)
    return {
        "discrete": (spaces.Discrete(MOVES, start=-1), lambda x: x + 1),
        "pair": (spaces.MultiDiscrete([2, 2]), lambda x: 2 * x[0] + x[1]),
        "bits": (spaces.MultiBinary(3), lambda x: 2 * x[0] + (x[1] ^ x[2])),
        "float": (box(1), lambda x: np.searchsorted(cuts, x[0])),
        "floats": (box(2), lambda x: 2 * (x[0] > cuts[1]) + (x[1] > cuts[1])),
        "whole": (spaces.Box(0, 11, (1,), np.int64), lambda x: whole[x[0]]),
        "mixed": (
            spaces.Dict(gear=spaces.Discrete(2), pedal=box(1)),
            lambda x: 2 * x["gear"] + (x["pedal"][0] > cuts[1]),
        ),
    }[kind]


class Drawn(gymnasium.Env):
    """World number `world`. Any 35 in a row have every kind of action with every kind of ending.

    Attributes:
        chances: [state, move, next state]. The last state stands for the end of the episode.
        rewards: [state, move]
        hazard: The chance that a step ends the episode, whatever is done.
    """

    def __init__(self, world):
        rng = np.random.default_rng(world)
        self.kind, self.ending = ACTIONS[world % len(ACTIONS)], ENDINGS[world % len(ENDINGS)]
        self.action_space, self.move_of = controls(self.kind, rng)
        self.size = int(rng.integers(6, 11))
        leads, self.rewards = (self._trap if self.ending == "trap" else self._graph)(rng)
        slip = rng.choice([0, 0.1]) * (self.ending != "trap")
        sure = np.eye(self.size + 1)[leads]
        self.chances = (1 - slip) * sure + slip * sure.mean(axis=1, keepdims=True)
        self.hazard = {"chance": 0.05, "clock": 1 / LIMIT}.get(self.ending, 0)
        if self.ending == "limit":  # nothing ends, so no offset changes what is best
            self.rewards += rng.choice([-1000, -1, 0, 1000])
        self.rewards *= 10.0 ** rng.integers(-6, 7)

        self._codes = np.c_[rng.normal(size=(self.size + 1, 4)), np.zeros(self.size + 1)]
        self._scales = 10 ** rng.uniform(-3, 3, 5)
        self._offsets = self._scales * rng.choice([0, 1000], 5)
        dtype = (np.float32, np.float64)[rng.integers(2)]
        self.observation_space = spaces.Box(-np.inf, np.inf, (5,), dtype)

    def _graph(self, rng):
        """Moves lead anywhere and pay anything. One always leads on, so that all can be reached."""
        leads = rng.integers(self.size, size=(self.size, MOVES))
        if self.ending == "states":
            leads[rng.random(leads.shape) < 0.2] = self.size
        states = np.arange(self.size)
        leads[states, rng.integers(MOVES, size=self.size)] = (states + 1) % self.size
        return leads, rng.random(leads.shape) - rng.choice([0, 1]) * (self.ending == "states")

    def _trap(self, rng):
        """A corridor whose far end pays 1. Leaving near the start pays a tenth of that."""
        states = np.arange(self.size)
        leads = np.c_[states + 1, np.maximum(states - 1, 0), states, states]
        rewards = np.full(leads.shape, -rng.choice([0, 0.01]))
        leads[1, 3], rewards[1, 3], rewards[-1, 0] = self.size, 0.1, 1
        order = rng.permutation(MOVES)
        return leads[:, order], rewards[:, order]

    @cached_property
    def values(self):
        """[state, move]: the optimal action values, by value iteration."""
        values = np.zeros_like(self.rewards)
        for _ in range(5000):
            onward = self.chances[..., :-1] @ values.max(axis=1)
            values = self.rewards + DISCOUNT * (1 - self.hazard) * onward
        return values

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self._time = 0, 0
        return self._observe(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        move, self._time = self.move_of(action), self._time + 1
        reward = self.rewards[self.state, move]
        self.state = self.np_random.choice(self.size + 1, p=self.chances[self.state, move])
        ended = self.state == self.size or (self.ending == "clock" and self._time == LIMIT)
        ended = ended or (self.ending == "chance" and self.np_random.random() < self.hazard)
        return self._observe(), reward, bool(ended), False, {}

    def _observe(self):
        """The state's code, a little blurred. The last number is only noise."""
        blurred = self._codes[self.state] + self.np_random.normal(0, 0.05, 5)
        return (self._offsets + self._scales * blurred).astype(self.observation_space.dtype)


gymnasium.register("Drawn-v0", Drawn, max_episode_steps=LIMIT)


def regret(world, act, reset=lambda: None, episodes=50):
    """What a policy loses in an episode: the sum of what each move is worth less than the best."""
    env, lost = gymnasium.make("Drawn-v0", world=world), 0.0
    drawn = env.unwrapped
    for seed in range(episodes):
        (observation, info), weight, ends = env.reset(seed=seed), 1.0, ()
        reset()
        while not any(ends):
            action, values = act(observation, info), drawn.values[drawn.state]
            lost += weight * (values.max() - values[drawn.move_of(action)])
            observation, _, *ends, info = env.step(action)
            weight *= DISCOUNT
    return lost / episodes


def loss(world, run):
    """What the run's stored policy loses, as a share of what random play does."""
    policy, space = load_policy(run, seed=0), Drawn(world).action_space
    space.seed(0)
    return regret(world, policy.act, policy.reset) / regret(world, lambda *_: space.sample())
