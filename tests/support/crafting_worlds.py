"""Crafting worlds drawn from a seed, so that defaults are not fitted to the tutorial's."""

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete

from tapm.envs import Intent, Skill, from_simulator


def recipes(rng, chain, useless, luck, junk):
    """Rows of (item made, needs, uses up, chance, steps). Each job needs the one before it."""
    sizes, jobs = [], []
    for item in range(chain):
        sizes.append(int(rng.integers(3, 5)) if item < chain - 1 and rng.random() < 0.45 else 2)
        earlier = [item - 1, *rng.permutation(max(item - 1, 0))[:1]] if item else []
        needs = {int(x): int(rng.integers(1, min(sizes[x], 3))) for x in earlier}
        cheap = {x: n for x, n in needs.items() if sizes[x] > 2 and x < 5}
        chance = float(rng.uniform(luck, 1)) if rng.random() < 0.5 else 1.0
        jobs.append((item, needs, cheap, chance, int(rng.integers(1, 4))))
    for index in range(useless):
        sizes += [2] * (index < junk)
        made = (len(sizes) - 1, {}, {}, 1.0) if index < junk else (0, {}, {}, 0.0)
        jobs.append((*made, int(rng.integers(1, 4))))
    return sizes, [jobs[index] for index in rng.permutation(len(jobs))]


class Crafting(gymnasium.Env):
    def __init__(self, sizes, jobs, goal, step_cost):
        self.sizes, self.jobs, self.goal, self.step_cost = sizes, jobs, goal, step_cost
        self.observation_space, self.action_space = MultiDiscrete(sizes), Discrete(len(jobs) + 1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.has = [0] * len(self.sizes)
        return np.array(self.has), {}

    def step(self, action):
        if action:
            item, needs, uses, chance, _ = self.jobs[action - 1]
            able = all(self.has[x] >= n for x, n in needs.items())
            if able and self.has[item] < self.sizes[item] - 1 and self.np_random.random() < chance:
                for x, n in uses.items():
                    self.has[x] -= n
                self.has[item] += 1
        won = self.has[self.goal] == 1
        return np.array(self.has), float(won) - self.step_cost, won, False, {}


def world(
    seed=0,
    chain=10,
    useless=20,
    luck=0.4,
    junk=0,
    step_cost=0.0,
    max_steps=200,
    goal=None,
    moved=None,
):
    """`moved` names an item whose job has changed places with a useless one."""
    sizes, jobs = recipes(np.random.default_rng(seed), chain, useless, luck, junk)
    goal = chain - 1 if goal is None else goal
    if moved is not None:
        old = next(n for n, job in enumerate(jobs) if job[0] == moved and job[3])
        new = next(n for n, job in enumerate(jobs) if not job[3])
        jobs[old], jobs[new] = jobs[new], jobs[old]
    names = [f"item_{item}" for item in range(len(sizes))]

    def skill(job):
        def script(observation, info):
            for _ in range(jobs[job][-1] - 1):
                yield 0
            yield job + 1

        return Skill(script)

    def gains(name):
        return Intent(lambda before, option, after: after[name] > before[name])

    return from_simulator(
        lambda: Crafting(sizes, jobs, goal, step_cost),
        features=lambda observation, info: dict(zip(names, observation.tolist())),
        sizes=dict(zip(names, sizes)),
        options={f"job_{job}": skill(job) for job in range(len(jobs))},
        intents={name: gains(name) for name in names[:chain]},
        success=lambda features: features[names[goal]] == 1,
        max_steps=max_steps,
    )
