"""Episodes of a run's policy, stepped through the run's own domain."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..agents import Policy
from ..envs import Domain
from ..envs.layout import Layout


class Moment(NamedTuple):
    """A state, and the step that led to it. The first moment of an episode has no such step."""

    episode: int
    state: int
    steps: int = 0
    total_reward: float = 0.0
    option: str = "–"
    action: str = "–"
    outcome: str = ""  # in the last moment of an episode

    def place(self, layout: Layout) -> str:
        """The state, and its situation if the domain has several."""
        names = layout.situation_names
        return f"state {self.state}" + f": {names[layout.situation[self.state]]}" * (len(names) > 1)

    def caption(self) -> str:
        text = f"episode {self.episode}, step {self.steps}, return {self.total_reward:g}"
        return f"{text}: {self.outcome}" if self.outcome else text


def play(
    domain: Domain, policy: Policy, episodes: int, seed: int | None, start: int | None
) -> Iterator[Moment]:
    """Each episode goes from `start`, or a drawn start, until it ends or reaches the cap."""
    rng = np.random.default_rng(None if seed is None else [seed, 1])  # apart from the policy's
    for episode in range(1, episodes + 1):
        drawn = int(rng.choice(domain.num_states, p=domain.episode_starts))
        policy.reset()
        yield (moment := Moment(episode, drawn if start is None else start))
        while not moment.outcome:
            yield (moment := _step(domain, policy, moment, rng))


def _step(domain: Domain, policy: Policy, last: Moment, rng: np.random.Generator) -> Moment:
    dynamics, action = domain.dynamics, policy.act(last.state)
    chances = dynamics.probability[last.state, action]
    drawn = last.state, action, rng.choice(len(chances), p=chances)
    state, steps = int(dynamics.next_state[drawn]), last.steps + 1
    if dynamics.terminal[drawn]:
        outcome = "success" if domain.succeeds[drawn] else "failure"
        outcome = outcome if domain.success.any() else "ended"
    else:
        outcome = "out of steps" if steps >= domain.max_steps else ""
    total = last.total_reward + float(dynamics.reward[drawn])
    name = domain.action_names[action] if domain.action_names else str(action)
    return Moment(last.episode, state, steps, total, str(policy.option), name, outcome)
