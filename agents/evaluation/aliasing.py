"""Noticing features that hide what an option's outcome depends on.

If the features are all that matters, then in any one state nothing else foretells how an option
ends. Two kinds of thing are tested: each number of the observation, and whether the option has
just been tried there in vain.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from ...envs.simulators.experience import Experience
from ...models.counts.sparse import distinct_rows

MOST_NUMBERS = 256  # of an array that is looked into; a picture has too many to name one
MOST_CHOICES, MOST_EPISODES = 100, 200  # that are looked at: of each episode, and in all
LEAST_EPISODES = 8  # that meet a pair. With fewer, a success that ends the tries looks foretold.
LEAST_OUTCOMES = 5  # of either kind
STRONG = 0.5  # a correlation
FALSE_ALARMS = 1e-3  # their chance, over all that is tested

Numbers = dict[str, np.ndarray]  # by the part's place in the observation, such as "['pos']"


def kept(observation: Any) -> Any:
    """A copy, which the next step cannot change, without its large arrays."""
    if isinstance(observation, np.ndarray):
        return observation.copy() if observation.size <= MOST_NUMBERS else None
    if isinstance(observation, dict):
        return {key: x if type(x) is int else kept(x) for key, x in observation.items()}
    return kept(dict(enumerate(observation))) if isinstance(observation, tuple) else observation


def numbers_in(seen: Sequence[Any], place: str = "") -> Numbers:
    """[N, ...] for each part of these `kept` observations that has numbers of one shape in all."""
    found: Numbers = {}
    if seen and all(isinstance(each, dict) for each in seen):
        for key in seen[0]:
            found |= numbers_in([each.get(key) for each in seen], f"{place}[{key!r}]")
    elif seen and isinstance(seen[0], Real | np.ndarray | np.bool_):
        with suppress(ValueError):  # their shapes differ
            if (numbers := np.array(seen)).dtype.kind in "biuf":
                found[place] = numbers.astype(np.float32)
    return found


def hidden_causes(
    blocks: Sequence[Experience], observed: Sequence[Numbers], options: Sequence[str]
) -> list[str]:
    """A sentence on the clearest case, if there is one.

    Args:
        blocks: The options of each episode.
        observed: For each episode, the observations in which its first `MOST_CHOICES` began.
        options: The options' names.
    """
    blocks = [block.rows(slice(MOST_CHOICES)) for block in blocks[:MOST_EPISODES]]
    rows = Experience.joined(blocks)
    episode = np.repeat(np.arange(len(blocks)), [block.size for block in blocks])
    numbers = dict(_columns(observed[:MOST_EPISODES]))
    clues = np.column_stack([np.concatenate([*map(_is_retry, blocks)]), *numbers.values()])
    found = list(_correlations(rows, episode, np.nan_to_num(clues, posinf=0, neginf=0)))
    bar = 2 * np.log(max(len(found), 1) * clues.shape[1] / FALSE_ALARMS)
    for option, tries, correlation in sorted(found, key=lambda x: -np.abs(x[2]).max()):
        clue = int(np.abs(correlation).argmax())
        if (strength := abs(correlation[clue])) > STRONG and tries * strength**2 > bar:
            cause = f"observation{list(numbers)[clue - 1]}" if clue else "a failure just before"
            remedy = "add a feature for that" if clue else "add a feature for the cause"
            return [
                f"the features hide what the outcome of {options[option]!r} depends on, as with "
                f"the same features {cause} foretells it (a correlation of {strength:.2f} over "
                f"{tries:,} tries): {remedy}"
            ]
    return []


def _columns(observed: Sequence[Numbers]) -> Iterator[tuple[str, np.ndarray]]:
    for place, first in observed[0].items():
        if all(place in x and x[place].shape[1:] == first.shape[1:] for x in observed):
            numbers = np.concatenate([each[place] for each in observed])
            for index in np.ndindex(first.shape[1:]):
                yield place + str(list(index) or ""), numbers[(slice(None), *index)]


def _is_retry(rows: Experience) -> np.ndarray:
    """[N]: whether the option has been tried since the features last changed."""
    stay = np.r_[0, (rows.features[1:] != rows.features[:-1]).any(axis=1).cumsum()]
    _, first = np.unique(np.c_[stay, rows.option], axis=0, return_index=True)
    return ~np.isin(np.arange(rows.size), first)


def _correlations(
    rows: Experience, episode: np.ndarray, clues: np.ndarray
) -> Iterator[tuple[int, int, np.ndarray]]:
    """For each option that can end in several ways: its tries, and the correlation [C] of each
    clue with its usual outcome, within states."""
    whole = ~rows.cut
    pairs = _numbered(np.c_[rows.features, rows.option])
    outcomes = _numbered(np.c_[rows.next_features, np.sign(rows.reward), rows.terminal])
    sums: dict[int, np.ndarray] = {}
    for pair in np.flatnonzero(np.bincount(pairs) >= 2 * LEAST_OUTCOMES):
        (at,) = np.nonzero(whole & (pairs == pair))
        if len(np.unique(episode[at])) < LEAST_EPISODES:
            continue
        usual = outcomes[at] == np.bincount(outcomes[at]).argmax()
        if LEAST_OUTCOMES <= usual.sum() <= len(at) - LEAST_OUTCOMES:
            x, y = clues[at] - clues[at].mean(axis=0), usual - usual.mean()
            parts = np.broadcast_arrays(y @ x, (x**2).sum(axis=0), y @ y, len(at))
            option = int(rows.option[at[0]])
            sums[option] = sums.get(option, 0) + np.array(parts)
    for option, (xy, xx, yy, tries) in sums.items():
        yield option, int(tries[0]), xy / np.sqrt(np.maximum(xx * yy, 1e-12))


def _numbered(rows: np.ndarray) -> np.ndarray:
    return distinct_rows(rows)[1]
