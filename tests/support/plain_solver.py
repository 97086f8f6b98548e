"""An environment that steps by a table, and a dense solver that shares no code with tapm."""

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete


class TableEnv(gymnasium.Env):
    def __init__(self, P, isd, actions=None):
        self.P, self.isd, self._starts = P, np.array(isd, float), np.cumsum(isd)
        self.observation_space, self.action_space = Discrete(len(P)), Discrete(actions or len(P[0]))
        self._rng = np.random.default_rng(0)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=0 if self._np_random is None else None)
        self.s = int(self._starts.searchsorted(self._rng.random()))
        return self.s, {}

    def step(self, action):
        draw = self._rng.random()
        for outcome in self.P[self.s][action]:
            if (draw := draw - outcome[0]) < 0:
                break
        _, self.s, reward, ended = outcome
        return self.s, reward, ended, False, {}


def option_model(P, policy, beta, gamma, cap):
    """By start state: reward and duration, and the final states without and with discount."""
    count = len(P)
    model = {name: np.zeros(count) for name in ("reward", "discounted_reward", "duration")}
    model |= {name: np.zeros((count, count)) for name in ("final", "future")}
    running = np.eye(count)
    for time in range(cap):
        going_on = np.zeros((count, count))
        for state, action in zip(*np.nonzero(policy)):
            for chance, arrival, reward, ended in P[state][action]:
                mass = running[:, state] * policy[state][action] * chance
                stop = 1 if ended or time == cap - 1 else beta[arrival]
                model["duration"] += mass
                model["reward"] += mass * reward
                model["discounted_reward"] += mass * reward * gamma**time
                model["final"][:, arrival] += mass * stop
                model["future"][:, arrival] += mass * stop * gamma ** (time + 1) * (not ended)
                going_on[:, arrival] += mass * (1 - stop)
        running = going_on
    return model


def policy_values(rewards, futures, choice):
    """`rewards` is [O, S] and `futures` [O, S, S]."""
    states = np.arange(len(choice))
    return np.linalg.solve(np.eye(len(choice)) - futures[choice, states], rewards[choice, states])


def best_values(rewards, futures):
    """Policy iteration, for long enough."""
    choice = rewards.argmax(axis=0)
    for _ in range(3 * len(choice)):
        values = policy_values(rewards, futures, choice)
        choice = (rewards + futures @ values).argmax(axis=0)
    return values


def episode_totals(P, options, chances, starts, goals, cap):
    """(Success, return, length) of picking option o in s with `chances[s][o]`."""
    mass, totals = {(None, state): p for state, p in enumerate(starts) if p}, np.zeros(3)
    for _ in range(cap):
        after = {}
        for (active, state), p in mass.items():
            for option, picked in enumerate(chances[state]) if active is None else [(active, 1)]:
                policy, beta = options[option]
                for action in np.flatnonzero(picked * policy[state]):
                    for chance, arrival, reward, ended in P[state][action]:
                        q = p * picked * policy[state][action] * chance
                        totals += q * np.array([ended and arrival in goals, reward, 1])
                        for key, share in ((None, beta[arrival]), (option, 1 - beta[arrival])):
                            after[key, arrival] = after.get((key, arrival), 0) + q * share * (
                                not ended
                            )
        mass = after
    return totals
