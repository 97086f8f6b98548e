"""Intra-option samples: one transition from each state that an execution passes through."""

from typing import NamedTuple

import numpy as np

from ..transitions import Transitions


class Paths(NamedTuple):
    """N executions, and for each time [cap, N] the state and both returns from there on."""

    whole: Transitions
    capped: np.ndarray  # [N]: the option would have gone on
    state: np.ndarray
    reward: np.ndarray
    discounted_reward: np.ndarray


def suffixes(paths: Paths) -> Transitions:
    """Each execution, followed by its rest from each later step."""
    count = paths.whole.duration
    lane = np.repeat(np.arange(len(count)), count)
    step = (np.arange(len(lane)) - np.repeat(np.cumsum(count) - count, count)).astype(np.int32)
    rows = paths.whole.rows(lane)
    return rows._replace(
        state=paths.state[step, lane],
        duration=rows.duration - step,
        reward=paths.reward[step, lane],
        discounted_reward=paths.discounted_reward[step, lane],
        suffix=step > 0,
    )


def extended(rows: Transitions, first: Paths, second: Paths, discount: float) -> Transitions:
    """The `suffixes` of `first`, with those that the cap cut short carried on by `second`.

    Its lanes follow the capped ones in order. The suffix from step j takes their first j steps.
    """
    cap, lanes = len(first.state), np.arange(first.capped.sum())
    whole, time = second.whole.rows(lanes), np.arange(1, cap)[:, None]
    rewards = -np.diff(second.reward[:, lanes].astype(float), axis=0)  # of steps 1 to cap − 1
    ends = time >= whole.duration
    start = (np.cumsum(first.whole.duration) - cap)[first.capped]
    index = start + time
    rows.duration[index] += np.minimum(time, whole.duration)
    rows.reward[index] += rewards.cumsum(axis=0)
    later = (discount ** (time - 1) * rewards).cumsum(axis=0)
    rows.discounted_reward[index] += discount ** (cap - time) * later
    rows.next_state[index] = np.where(ends, whole.next_state, second.state[1:, lanes])
    rows.terminal[index] = ends & whole.terminal
    # The second execution is listed first: its steps are paid for before a suffix uses them.
    return Transitions(*(np.insert(old, start, new) for old, new in zip(rows, whole, strict=True)))


def first_visits(rows: Transitions, num_states: int) -> Transitions:
    """Without the suffixes from a state that their execution has been in before.

    They share one outcome, so they would pass for many samples, and give long executions too much
    weight.
    """
    execution = np.cumsum(~rows.suffix)
    _, first = np.unique(execution * num_states + rows.state, return_index=True)
    return rows.rows(np.sort(first))
