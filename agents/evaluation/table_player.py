"""Playing a table's stored policy, for episodes like those that a simulator gives."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...envs import Domain
from ...envs.simulators.experience import Experience
from ...store.arrays import Arrays
from ..policies.table import TablePolicy
from .players import Episode


class _Watched(TablePolicy):
    chosen: int | None = None  # by the last call that began an option

    def _choose(self, state: int) -> int:
        self.chosen = super()._choose(state)
        return self.chosen


class TablePlayer:
    """Steps the stored policy through the table, and counts its illegal actions."""

    def __init__(self, domain: Domain) -> None:
        self._domain, self._env = domain, domain.make_env()
        self.illegal: list[int] = []  # actions, in each episode so far

    def play(self, plan: Arrays, seeds: Sequence[int], probing: bool = False) -> list[Episode]:
        return [self._episode(plan, seed) for seed in seeds]

    def close(self) -> None:
        self._env.close()

    def _episode(self, plan: Arrays, seed: int) -> Episode:
        domain, policy = self._domain, _Watched(plan, 2**32 + seed)  # apart from the table's draws
        states, actions, rewards, begun = [self._env.reset(seed=seed)[0]], [], [], {}
        terminal = truncated = False
        while not (terminal or truncated):
            actions.append(policy.act(states[-1]))
            if policy.chosen is not None:
                begun[len(rewards)], policy.chosen = policy.chosen, None
            state, reward, terminal, truncated, _ = self._env.step(actions[-1])
            states.append(state)
            rewards.append(reward)
        illegal = domain.illegal
        self.illegal.append(0 if illegal is None else int(illegal[states[:-1], actions].sum()))
        paid = domain.success_sign in (None, np.sign(rewards[-1]))
        succeeded = bool(terminal and paid and domain.success[states[-1]])
        rows = self._options(np.array(states), np.array(rewards), begun, terminal)
        affordable = np.zeros(domain.num_options, int)
        affordable[plan["affordable_options"]] = plan["affordable_mask"][rows.features[:, 0]].sum(0)
        return Episode(rows, affordable, succeeded if domain.success.any() else None)

    def _options(
        self, states: np.ndarray, rewards: np.ndarray, begun: dict[int, int], terminal: bool
    ) -> Experience:
        """`begun` has the option for each step at which one began."""
        spans = np.array(list(pairwise([*begun, len(rewards)])))
        (first, final), option = states[spans.T], np.array(list(begun.values()))
        last, duration = spans[:, 1] == len(rewards), spans[:, 1] - spans[:, 0]
        discounts = self._domain.discount ** np.concatenate([np.arange(x) for x in duration])
        return Experience(
            features=first[:, None],
            option=option,
            duration=duration,
            reward=np.add.reduceat(rewards, spans[:, 0]),
            discounted_reward=np.add.reduceat(discounts * rewards, spans[:, 0]),
            next_features=final[:, None],
            terminal=last & terminal,
            truncated=last & (not terminal),
            cut=last & (not terminal) & (2 * duration < len(rewards)),
            completed=(completed := self._domain.task.completes(first, option, final)),
            recall=np.zeros(completed.shape, np.int8),
        )
