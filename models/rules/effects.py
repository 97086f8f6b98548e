"""Describing how tries have changed the terms, in a way that carries over to other states.

That wood went from 2 to 3 may mean "wood + 1", "wood becomes 3" or "wood becomes what stone is".
Each term gets the reading on which its changes agree the most.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .language import ADD, AT_LEAST, COPY, SET, Condition, Effect, Term, applied

UNCHANGED = np.iinfo(np.int32).min
SMALL_STEP = 3  # a larger change is read as setting a value, unless the tries say otherwise
FASTER = 2.5
REGULAR = 0.8  # the share of an option's successes that must move a drifting term the same way
LEAST_COPIES = 5  # fewer changes may agree with some other term by chance


class Reading(NamedTuple):
    """The effects of N tries on K terms.

    Attributes:
        kinds: For each of the K terms, its index and the kind of the effects on it.
        values: [N, K]: the value of each try's effect, or `UNCHANGED`.
        usual: The effects that most of the successes have had.
    """

    kinds: list[tuple[int, str]]
    values: np.ndarray
    usual: list[Effect]

    def effects(self, row: np.ndarray) -> tuple[Effect, ...]:
        """Those of a row of `values`."""
        pairs = zip(self.kinds, row.tolist(), strict=True)
        return tuple(Effect(*kind, value) for kind, value in pairs if value != UNCHANGED)


def read_effects(
    terms: Sequence[Term],
    own: Sequence[int],
    before: np.ndarray,
    after: np.ndarray,
    worked: np.ndarray,
) -> Reading:
    """The effects of some tries of one option on its `own` terms.

    A try that `worked` is credited with a usual effect even where that effect had nothing left to
    change, as when a door that it opens was open already.
    """
    sizes, kinds, columns, usual = [x.size for x in terms], [], [], []
    for term in own:
        if not (changed := before[:, term] != after[:, term]).any():
            continue
        kind, values = _best_reading(terms, term, before[changed], after[changed, term])
        column = np.full(len(before), UNCHANGED, np.int32)
        column[changed] = values
        effect = Effect(term, kind, _commonest(values)[0])
        result = effect.result(before, sizes)
        fits, shows = worked & (result == after[:, term]), worked & (result != before[:, term])
        if 2 * np.count_nonzero(fits & shows) > np.count_nonzero(shows):
            column[fits] = effect.value
            usual.append(effect)
        kinds.append((term, kind))
        columns.append(column)
    return Reading(kinds, np.array(columns, np.int32).reshape(-1, len(before)).T, usual)


def _best_reading(
    terms: Sequence[Term], term: int, before: np.ndarray, new: np.ndarray
) -> tuple[str, np.ndarray]:
    """The kind of effect, and its value for each of the changes from the states `before`."""
    if terms[term].size == 2:
        return SET, new
    readings = [(ADD, new - before[:, term]), (SET, new)]
    if terms[term].values or np.abs(readings[0][1]).max() > SMALL_STEP:
        readings.reverse()
    copies = (before == new[:, None]).sum(axis=0)
    if copies.max() == len(new):
        readings.append((COPY, np.full(len(new), copies.argmax())))

    def agreement(reading: tuple[str, np.ndarray]) -> int:
        kind, values = reading
        value, times = _commonest(values)
        if kind == ADD:  # a sum that was cut off at the end of the range agrees too
            return np.count_nonzero(
                np.clip(before[:, term] + value, 0, terms[term].size - 1) == new
            )
        return times

    return max(readings, key=agreement)


def _commonest(values: np.ndarray) -> tuple[int, int]:
    distinct, times = np.unique(values, return_counts=True)
    return int(distinct[times.argmax()]), int(times.max())


def own_terms(
    before: np.ndarray,
    after: np.ndarray,
    completed: np.ndarray,
    steps: np.ndarray,
    drift: np.ndarray,
) -> list[int]:
    """The terms that an option's rules speak of.

    They are all that it changes. But of those that `drift` by so much a step whatever is done, they
    are only the ones that its completions move regularly, and much faster.
    """
    is_own = (before != after).any(axis=0) & (drift == 0)
    if completed.any():
        before, after = before[completed], after[completed]
        is_fast = np.abs(after - before).sum(axis=0) > FASTER * drift * steps[completed].sum()
        is_own |= is_regular(before, after) & is_fast
    return np.flatnonzero(is_own).tolist()


def is_regular(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """[T]: whether these tries nearly always raise a term, lower it or set it to one value, or
    always copy another term into it."""
    changed = before != after
    middle = np.sort(after, axis=0)[len(after) // 2]
    would_change = before != middle
    is_set = (would_change & (after == middle)).sum(axis=0) >= REGULAR * would_change.sum(axis=0)
    one_way = np.maximum((after > before).mean(axis=0), (after < before).mean(axis=0))
    regular = changed.any(axis=0) & ((one_way >= REGULAR) | is_set)
    for term in np.flatnonzero(~regular & (changed.sum(axis=0) >= LEAST_COPIES)):
        regular[term] = (before == after[:, [term]]).all(axis=0).any()
    return regular


def is_idle(usual: Sequence[Effect], states: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
    """[N]: where an option's usual effects would change nothing, so that success and failure look
    alike."""
    return (applied(usual, states, sizes) == states).all(axis=1) & bool(usual)


def used_up(usual: Sequence[Effect], terms: Sequence[Term]) -> list[Condition]:
    """The conditions that an option's usual effects suggest: it needs what it takes away."""
    taken = [x for x in usual if x.kind == ADD and x.value < 0]
    needs = [Condition(x.term, AT_LEAST, -x.value) for x in taken]
    cleared = [x for x in usual if x.kind == SET and not x.value and terms[x.term].size == 2]
    return needs + [Condition(x.term, AT_LEAST, 1) for x in cleared]
