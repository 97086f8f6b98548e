"""What the single steps of evaluation episodes show, where nobody has written any features."""

from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .aliasing import FALSE_ALARMS, STRONG, kept, numbers_in

FIRST_STEPS, LAST_STEPS = 100, 24  # that are kept of an episode
LONGEST_LAG, SPARE_STEPS = 8, 10  # of a cause that is looked for; steps beyond a fit's unknowns


class Trace(NamedTuple):
    """Of one episode.

    Attributes:
        seen: [N, D]: the numbers of the observations at which its first steps began.
        rewards: [N]: of those steps.
        places: How many different observations its last steps led to, or 0 if that is not known.
        frames: How many of the latest observations the policy goes by.
    """

    seen: np.ndarray = np.zeros((0, 0))
    rewards: np.ndarray = np.zeros(0)
    places: int = 0
    frames: int = 1


class Tracer:
    """Is told of each step of an episode."""

    def __init__(self, observation: Any) -> None:
        self._first, self._rewards = [kept(observation)], list[float]()
        self._last = deque[Any](maxlen=LAST_STEPS)

    def __call__(self, observation: Any, reward: float) -> None:
        self._last.append(copy := kept(observation))
        if len(self._rewards) < FIRST_STEPS:
            self._first.append(copy)
            self._rewards.append(reward)

    def trace(self, frames: int) -> Trace:
        last = _table(list(self._last))
        is_known = len(last) == LAST_STEPS and last.size
        places = len(np.unique(last, axis=0)) if is_known else 0
        return Trace(_table(self._first[:-1]), np.array(self._rewards), places, frames)


def _table(observations: list) -> np.ndarray:
    parts = [x.reshape(len(x), -1) for x in numbers_in(observations).values()]
    return np.nan_to_num(np.hstack([np.zeros((len(observations), 0)), *parts]), posinf=0, neginf=0)


def lacks_memory(traces: Sequence[Trace]) -> list[str]:
    """A sentence, if an observation that the policy no longer sees foretells its rewards.

    Only steps with an unusual reward count, and what their own observation foretells is taken out.
    """
    rewards = np.concatenate([x.rewards for x in traces])
    if len({x.seen.shape[1] for x in traces}) > 1 or not len(rewards):
        return []
    values, times = np.unique(rewards, return_counts=True)
    is_telling = (rewards != values[times.argmax()]) | (2 * times.max() < len(rewards))
    seen = np.vstack([x.seen for x in traces])
    time = np.concatenate([np.arange(len(x.rewards)) for x in traces])
    bar = 2 * np.log(LONGEST_LAG * max(seen.shape[1], 1) / FALSE_ALARMS)
    for lag in range(traces[0].frames, LONGEST_LAG + 1):
        (steps,) = (is_telling & (time >= lag)).nonzero()
        now = np.column_stack([np.ones(len(steps)), seen[steps]])
        if (spare := len(steps) - now.shape[1]) < SPARE_STEPS:
            break
        both = np.column_stack([rewards[steps], seen[steps - lag]])
        left = both - now @ np.linalg.lstsq(now, both, rcond=None)[0]
        left *= left.std(axis=0) > 1e-4 * np.abs(both).max(axis=0)
        scale = np.linalg.norm(left, axis=0)
        strength = np.abs(left[:, 0] @ left[:, 1:] / (scale[0] * scale[1:] + 1e-30)).max(initial=0)
        if strength > STRONG and -spare * np.log1p(1e-9 - strength**2) > bar:
            return [
                f"the policy lacks memory, as what it saw {lag} step{'s' * (lag > 1)} before "
                f"foretells a reward (a correlation of {strength:.2f} over {len(steps):,} steps): "
                f"show it more with `tapm run --config RUN/config.toml --frames {lag + 1}`"
            ]
    return []
