"""Small semi-Markov worlds drawn from a seed, with their exact solutions.

A world is played through `reset` and `step` like any simulator. `loss` and `errors` hold a run's
stored policy, values and forecasts against what the rules give.
"""

from functools import cached_property
from typing import NamedTuple

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete
from scipy.stats import binom, norm

from tapm.agents import load_model, load_policy
from tapm.agents.policies.simulator import SimulatorSolution
from tapm.envs import Intent, Skill, from_simulator

ALWAYS = {"anything": Intent(lambda before, option, after: True)}


class Way(NamedTuple):
    """One way in which an option can go."""

    chance: float
    rewards: list  # one for each step
    final: tuple
    ends: bool = False


class Rules:
    """`ways[state][option]` lists an option's ways. The first state starts.

    With `clock`, the step's number is one more feature, so the time limit is a true ending.
    """

    def __init__(self, ways, intents=ALWAYS, discount=0.99, limit=100, clock=False, **more):
        self.ways, self.intents, self.more = ways, intents, more
        self.discount, self.limit, self.clock = discount, limit, clock
        self.start = next(iter(ways))
        self.options = list(ways[self.start])
        finals = [way.final for row in ways.values() for each in row.values() for way in each]
        self.sizes = [*np.max([*ways, *finals], axis=0) + 1, *[limit + 1] * clock]
        self.names = [f"f{index}" for index in range(len(self.sizes))]

    def simulator(self):
        def skill(action):
            def script(observation, info):
                while (yield action)[0][-1]:
                    pass

            return Skill(script, self.limit)

        return from_simulator(
            lambda: Play(self),
            features=lambda observation, info: dict(zip(self.names, observation.tolist())),
            sizes=dict(zip(self.names, self.sizes)),
            options={name: skill(action) for action, name in enumerate(self.options)},
            intents=self.intents,
            discount=self.discount,
            max_steps=self.limit,
            **self.more,
        )

    @cached_property
    def states(self):
        times = [(time,) for time in range(self.limit)] if self.clock else [()]
        return {state: n for n, state in enumerate(x + time for time in times for x in self.ways)}

    def ways_of(self, state, option):
        """As the features show them."""
        if not self.clock:
            return self.ways[state][option]
        left = self.limit - state[-1]
        return [
            Way(x.chance, x.rewards, (*x.final, state[-1] + len(x.rewards)), x.ends)
            if len(x.rewards) < left
            else Way(
                x.chance,
                x.rewards[:left],
                (*(x.final if len(x.rewards) == left else state[:-1]), self.limit),
                True,
            )
            for x in self.ways[state[:-1]][option]
        ]

    def paid(self, way):
        return sum(reward * self.discount**step for step, reward in enumerate(way.rewards))

    @cached_property
    def tables(self):
        """The mean discounted reward [S, O], and E[γ^T; s′] as [S, O, S]."""
        shape = len(self.states), len(self.options)
        reward, future = np.zeros(shape), np.zeros((*shape, shape[0]))
        for state, row in self.states.items():
            for column, option in enumerate(self.options):
                for way in self.ways_of(state, option):
                    reward[row, column] += way.chance * self.paid(way)
                    if not way.ends:
                        onward = way.chance * self.discount ** len(way.rewards)
                        future[row, column, self.states[way.final]] += onward
        return reward, future

    @cached_property
    def q(self):
        """Q*, by policy iteration."""
        reward, future = self.tables
        rows, policy = np.arange(len(reward)), reward.argmax(axis=1)
        while True:
            values = np.linalg.solve(np.eye(len(rows)) - future[rows, policy], reward[rows, policy])
            q = reward + future @ values
            if np.all(q.max(axis=1) <= q[rows, policy] + 1e-10):
                return q
            policy = q.argmax(axis=1)


class Play(gymnasium.Env):
    """Shows the features, and whether an option is under way, during which actions are idle."""

    def __init__(self, rules):
        self.rules, self.action_space = rules, Discrete(len(rules.options))
        self.observation_space = MultiDiscrete([*rules.sizes, 2])

    def seen(self):
        return np.array([*self.state, *[self.time] * self.rules.clock, bool(self.due)])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.time, self.due = self.rules.start, 0, []
        return self.seen(), {}

    def step(self, action):
        if not self.due:
            ways, luck = (
                self.rules.ways[self.state][self.rules.options[action]],
                self.np_random.random(),
            )
            self.way = next((x for x in ways if (luck := luck - x.chance) < 0), ways[-1])
            self.due = list(self.way.rewards)
        reward, self.time = self.due.pop(0), self.time + 1
        self.state = self.state if self.due else self.way.final
        return self.seen(), float(reward), self.way.ends and not self.due, False, {}


def drawn(seed):
    rng = np.random.default_rng([seed, 19])
    sizes = [(3,), (5,), (2, 2), (2, 3), (2, 2, 2)][rng.integers(5)]
    states, clock = list(np.ndindex(sizes)), rng.random() < 0.2
    durations = [1, 1, 2] if clock else [[1], [1, 1, 2, 3], [1, 1, 1, 2, 8]][rng.integers(3)]
    scale, shift = 10 ** rng.uniform(-2, 2), rng.choice([-0.7, 0, 0.7])
    endings = rng.choice([0, 0.1, 0.3])

    def way(state, chance, reward):
        rewards = [0.0] * int(rng.choice(durations))
        rewards[rng.integers(len(rewards))] = scale * reward
        final = state if rng.random() < 0.3 else states[rng.integers(len(states))]
        return Way(chance, rewards, final, bool(rng.random() < endings))

    def ways(state):
        prize = rng.uniform(0.03, 0.1) * (rng.random() < 0.15)
        chances = rng.dirichlet([1.5] * int(rng.integers(1, 4))) * (1 - prize)
        usual = [way(state, x, rng.normal(shift) * (rng.random() < 0.7)) for x in chances]
        return usual + [way(state, prize, rng.choice([-10, 15]))] * bool(prize)

    options, goal = [f"o{n}" for n in range(rng.integers(2, 5))], states[rng.integers(len(states))]
    names = [f"f{index}" for index in range(len(sizes))]

    def of(features):
        return tuple(features[name] for name in names)

    intents = [
        ALWAYS,
        {"change": Intent(lambda before, option, after: of(before) != of(after))},
        {"rise": Intent(lambda before, option, after: after["f0"] > before["f0"])},
        {"goal": Intent(lambda before, option, after: of(after) == goal)},
    ][rng.integers(4)]
    rules = {state: {option: ways(state) for option in options} for state in states}
    limit = int(rng.integers(3, 7) if clock else rng.choice([30, 100]))
    return Rules(rules, intents, float(rng.choice([0.8, 0.9, 0.99])), limit, clock)


def world(seed):
    return drawn(seed).simulator()


def regret(rules, act, reset, episodes):
    """V*(start) less a policy's value, as the discounted sum of what its choices give up.

    That has far less noise than returns have, and none for an optimal policy.
    """
    env, total, gaps = rules.simulator().make_env(), 0.0, rules.q.max(axis=1)[:, None] - rules.q
    for seed in range(episodes):
        (seen, _), weight, ends = env.reset(seed=seed), 1.0, ()
        reset()
        while not any(ends):
            action = act(seen)
            if not seen[-1]:
                total += weight * gaps[rules.states[tuple(seen[:-1].tolist())], action]
            seen, _, *ends, _ = env.step(action)
            weight *= rules.discount
    return total / episodes


def loss(rules, directory, episodes=100):
    """What the stored policy loses, as a share of what acting at random loses."""
    policy, rng = load_policy(directory, seed=0), np.random.default_rng(0)
    random = regret(rules, lambda seen: rng.integers(len(rules.options)), int, episodes)
    return regret(rules, policy.act, policy.reset, episodes) / max(random, 1e-12)


def errors(rules, directory):
    """In standard errors: that of the start's stated value, and the worst of the forecasts'.

    The forecasts are those of the best options, in the states that these lead to.
    """
    model, (_, future), values = load_model(directory), rules.tables, rules.q.max(axis=1)
    best, variance, worst = rules.q.argmax(axis=1), 0.0, 0.0
    visits = np.linalg.inv(np.eye(len(best)) - future[np.arange(len(best)), best])[0]
    for state, row in rules.states.items():
        option = rules.options[best[row]]
        forecast = (
            model.predict(dict(zip(rules.names, state)), option) if visits[row] > 1e-9 else None
        )
        if forecast is None or not forecast.tries:
            continue
        ways, tries = rules.ways_of(state, option), round(forecast.tries)
        chances = np.array([way.chance for way in ways])
        onward = [
            0 if x.ends else rules.discount ** len(x.rewards) * values[rules.states[x.final]]
            for x in ways
        ]
        backups = np.add(onward, [rules.paid(way) for way in ways])
        variance += visits[row] ** 2 * (chances @ (backups - values[row]) ** 2) / tries
        stated = {tuple(final.values()): chance for final, chance in forecast.outcomes}
        for final in {*stated, *(way.final for way in ways)}:
            true = min(sum(way.chance for way in ways if way.final == final), 1)
            # One try's worth of slack: a rule may lend a pair an outcome that it never has.
            seen, true = (
                stated.get(final, 0) * tries,
                np.clip(true, 1 / (tries + 1), tries / (tries + 1)),
            )
            tail = min(
                binom.cdf(np.ceil(seen), tries, true), binom.sf(np.floor(seen) - 1, tries, true)
            )
            worst = max(worst, -norm.ppf(max(tail, 1e-300)))
    with np.load(directory / "policy.npz") as file:
        plan = dict(file)
    q = SimulatorSolution.of(plan).q_function(simulator := rules.simulator())
    start = q.at(q.state(next(iter(rules.states)), [False] * len(simulator.intents)))
    value = start.value[start.affordable].max()
    return (value - values[0]) / (variance**0.5 + 1e-3 * np.abs(values).max() + 1e-12), worst
