"""Small domains for the theory's tests, and their trajectories enumerated in plain Python."""

from collections import defaultdict

import numpy as np

from tapm.envs import Domain
from tapm.envs.tables.dynamics import Dynamics
from tapm.envs.tables.options import Option, primitive


def domain_from(table, options=None, discount=0.9, max_steps=3):
    """`table` is a Gymnasium `P`, and `options` maps names to (π [S, A], β [S])."""
    states, actions = len(table), len(table[0])
    built = [
        Option(name, lambda pi=pi: np.array(pi, float), lambda s, a, s2, b=beta: np.take(b, s2))
        for name, (pi, beta) in (options or {}).items()
    ]
    return Domain(
        name="small",
        dynamics=Dynamics.from_table(table, states, actions),
        options=tuple(built or (primitive(f"a{a}", a, states) for a in range(actions))),
        intents={"last": np.arange(states) == states - 1},
        actor_starts=np.arange(states),
        episode_starts=np.full(states, 1 / states),
        success=np.arange(states) == states - 1,
        discount=discount,
        max_steps=max_steps,
    )


def random_table(rng, states, actions, low=0.0):
    """Two outcomes for each action. In half of the tables, the last state ends the episode."""
    end = states - rng.integers(2)
    return [
        [
            [
                (p, int(s2), rng.uniform(low, 1), s2 == end)
                for p, s2 in zip(rng.dirichlet([1, 1]), rng.permutation(states), strict=False)
            ]
            for _ in range(actions)
        ]
        for _ in range(states)
    ]


def random_options(rng, states, actions, count=3):
    return {
        f"o{index}": (rng.dirichlet([0.5] * actions, states), rng.uniform(0.1, 1, states))
        for index in range(count)
    }


def trajectories(table, option, state, steps_left):
    """{(s₀, a₀, s₁, …): probability}, by the product of Section 3.1."""
    (policy, beta), found = option, defaultdict(float)
    for action, outcomes in enumerate(table[state]):
        for chance, arrival, _, ended in outcomes:
            step = policy[state][action] * chance
            stop = 1 if ended or steps_left == 1 else beta[arrival]
            found[state, action, arrival] += step * stop
            if stop < 1:
                for rest, p in trajectories(table, option, arrival, steps_left - 1).items():
                    found[(state, action, *rest)] += step * (1 - stop) * p
    return dict(found)


def marginal(distribution, key):
    summed = defaultdict(float)
    for path, chance in distribution.items():
        summed[key(path)] += chance
    return dict(summed)
