"""An account of each option of a simulator, from what happened when actors tried it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..store.arrays import Arrays, unnest
from .conditions import Condition, Feature, Tries, holds, in_words, rule_for, suspects
from .wording import percent

FEW = 5  # tries, or successes, from which nothing follows
MOST_NAMED = 4  # features that an option was never tried with
VERDICT = 4.0  # the tries that a verdict of the classifier counts for
MOST_CHANGES, NEARLY_ALL = 6, 0.95
OFTEN = 0.6  # a change is listed if it is this frequent, relative to the commonest


class Account(NamedTuple):
    """Two cells of a table. What follows a cell's first line is its evidence."""

    where: str
    changes: str = "–"


class _Outcomes(NamedTuple):
    """Of the tries in which an option has worked."""

    before: np.ndarray  # [M, F]
    after: np.ndarray
    weight: np.ndarray  # [M], summing to 1
    duration: np.ndarray
    reward: np.ndarray


def features_in(policy: Arrays) -> list[Feature]:
    names, values = policy["feature_names"].tolist(), unnest("value_names", policy)
    sizes = policy.get("feature_sizes")
    if sizes is None:  # in format 2, whose states must show them
        sizes = policy["learned/states"].max(axis=0, initial=0) + 1
    pairs = zip(names, sizes.tolist(), strict=True)
    return [Feature(name, size, tuple(values.get(name, ()))) for name, size in pairs]


def accounts(policy: Arrays, sampled: bool = False) -> Iterator[Account]:
    """For each option of a stored policy that has the arrays `tries/` and `outcomes/`.

    If they are `sampled`, a row is one real try, and its count says how many it stands for.
    """
    tries, outcomes = unnest("tries", policy), unnest("outcomes", policy)
    features = features_in(policy)
    varied = _open_features(features, tries["features"], outcomes["next_features"])
    for option in range(len(policy["option_names"])):
        (pairs,) = np.nonzero((tries["option"] == option) & (tries["count"] > 0))
        states, count, completed, changed = (
            tries[name][pairs] for name in ("features", "count", "completions", "changed")
        )
        # Where every try completes an intent, only what changes tells anything.
        by_intent = completed.any() and not (np.allclose(completed, count) and changed.any())
        own = Tries(states, count, np.minimum(completed if by_intent else changed, count))
        if not own.worked.any():
            yield Account(_never_worked(own, features, varied))
            continue
        ends = _outcomes(outcomes, pairs, own, must_change=bool((own.worked <= changed).all()))
        if completed.any() or _is_regular(ends):
            where = _where(own, _as_seen(own) if sampled else own, features, _uses(ends, features))
            prefix = "" if completed.any() else "completes no intent, but has an effect: "
            yield Account(prefix + where, _changes(ends, features))
        else:  # features drift while it acts, which says nothing of where it would work
            yield Account(_never_worked(own, features, varied))


def _is_regular(ends: _Outcomes) -> bool:
    """Whether some feature nearly always changes by the same step, or to the same value."""
    moved = ends.before != ends.after
    for index in np.flatnonzero(ends.weight @ moved >= NEARLY_ALL):
        for changes in (ends.after[:, index], (ends.after - ends.before)[:, index]):
            if np.bincount(changes - changes.min(), ends.weight).max() >= NEARLY_ALL:
                return True
    return False


def _as_seen(sample: Tries) -> Tries:
    """Each row counts once, and those of one state are put together."""
    states, group = np.unique(sample.states, axis=0, return_inverse=True)
    return Tries(states, np.bincount(group.ravel()), np.bincount(group.ravel(), sample.worked > 0))


def _where(tries: Tries, seen: Tries, features: Sequence[Feature], uses: dict[int, int]) -> str:
    """The rule rests on what was `seen`, and the counts beside it are of all `tries`."""
    if seen.worked.sum() < FEW:
        return f"too few tries to tell where\nworked in {_share(tries, slice(None))}"
    rule = rule_for(seen, features, uses)
    maybe, inside = in_words(suspects(seen, features, rule), features), holds(rule, tries.states)
    always = tries.worked.sum() >= NEARLY_ALL * tries.tried.sum()
    verdict = in_words(rule, features) or (
        "wherever it was tried" if always else "no sure condition"
    )
    evidence = f"worked in {_share(tries, inside)}"
    if rule:
        evidence += f" there, and {_share(tries, ~inside)} elsewhere"
    if maybe:
        verdict, evidence = f"{verdict}; maybe {maybe}", f"{evidence}; too few tries to be sure"
    return f"{verdict}\n{evidence}"


def _share(tries: Tries, rows: np.ndarray | slice) -> str:
    return f"{tries.worked[rows].sum():,.0f} of {tries.tried[rows].sum():,.0f}"


def _open_features(features: Sequence[Feature], starts: np.ndarray, ends: np.ndarray) -> list[int]:
    """Those that could differ where an option starts: all but what has only ever ended episodes."""
    if not len(starts):
        return []
    only_ends = (starts == starts[0]).all(axis=0) & (ends != starts[0]).any(axis=0)
    return [x for x, feature in enumerate(features) if feature.size > 1 and not only_ends[x]]


def _never_worked(tries: Tries, features: Sequence[Feature], varied: Sequence[int]) -> str:
    """Tells an option that does nothing from one that may yet need something."""
    if (total := tries.tried.sum()) < FEW:
        return f"too few tries\nworked in 0 of {total:,.0f}" if total else "not tried"
    untried = []
    for index in varied:
        by_value = np.bincount(tries.states[:, index], tries.tried, features[index].size)
        # Options mostly need to have things, so it takes more tries to rule that out.
        if (others := total - by_value.max()) < (1 if by_value.argmax() else FEW / 2):
            unusual = Condition(index, np.arange(len(by_value)) != by_value.argmax())
            untried.append((others, in_words([unusual], features)))
    failed = f"no {'intent completed' if tries.worked.any() else 'effect'} in {total:,.0f} tries"
    if not untried:
        verdict = "completes no intent, and has no regular effect"
        verdict = verdict if tries.worked.any() else "never works"
        return f"{verdict}\n{failed}, in which every feature varied"
    named = ", ".join(words for _, words in sorted(untried, key=lambda x: -x[0])[:MOST_NAMED])
    more = f" and {len(untried) - MOST_NAMED} more" * (len(untried) > MOST_NAMED)
    verdict = "maybe never tried where it could work"
    return f"{verdict}\n{failed}, but hardly any were with {named}{more}"


def _outcomes(outcomes: Arrays, pairs: np.ndarray, tries: Tries, must_change: bool) -> _Outcomes:
    """An outcome does not say whether it worked, so it counts by its pair's rate. If working
    `must_change` something, an outcome that does not is left out, unless all are like it."""
    (rows,) = np.nonzero(np.isin(outcomes["pair"], pairs[tries.worked > 0]))
    at = pairs.searchsorted(outcomes["pair"][rows])
    before, after = tries.states[at].astype(int), outcomes["next_features"][rows].astype(int)
    kept = (before != after).any(axis=1)
    kept |= not (must_change and kept.any())
    weight = outcomes["count"][rows] * kept
    weight = weight * tries.worked[at] / np.maximum(np.bincount(at, weight)[at], 1e-12)
    columns = before, after, weight / max(weight.sum(), 1e-12)
    columns += outcomes["duration"][rows], outcomes["reward"][rows]
    return _Outcomes(*(column[weight > 0] for column in columns))


def _uses(ends: _Outcomes, features: Sequence[Feature]) -> dict[int, int]:
    """As `rule_for` takes them."""
    taken = ends.before - ends.after
    always = np.flatnonzero(taken.all(axis=0)).tolist() if len(taken) else []
    fixed = [x for x in always if not features[x].values and np.ptp(taken[:, x]) == 0]
    return dict.fromkeys(always, 0) | {x: max(int(taken[0, x]), 0) for x in fixed}


def _changes(ends: _Outcomes, features: Sequence[Feature]) -> str:
    if not len(ends.weight):
        return "–"
    shares = ends.weight @ (ends.before != ends.after)
    often = np.argsort(-shares.round(6), kind="stable")[:MOST_CHANGES]
    words = [_change(ends, x, features[x]) for x in often if shares[x] > OFTEN * shares.max()]
    duration, reward = ends.weight @ ends.duration, ends.weight @ ends.reward
    listed = ", ".join(words) or "nothing"
    return f"{listed}\n{duration:.3g} steps, reward {reward:.3g}"


def _change(ends: _Outcomes, index: int, feature: Feature) -> str:
    """The commonest step of an amount, or the commonest new value. A mean would be neither."""
    moved = ends.before[:, index] != ends.after[:, index]
    before, after, weight = ends.before[moved, index], ends.after[moved, index], ends.weight[moved]
    by_value = np.bincount(after, weight)
    by_step = np.bincount(after - before + feature.size, weight)
    if feature.values or by_value.max() > by_step.max() + 1e-9:
        value, share = int(by_value.argmax()), by_value.max()
        words = f"{feature.name} → {feature.values[value] if feature.values else value}"
    else:
        words, share = f"{feature.name} {by_step.argmax() - feature.size:+}", by_step.max()
    if share < weight.sum() / 2:
        words, share = f"{feature.name} varies", weight.sum()
    return words + f" ({percent(share, 0)})" * bool(share < NEARLY_ALL)


def classifier_accounts(policy: Arrays) -> Iterator[Account]:
    """For a policy of format 2, which holds the classifier's verdicts in place of outcomes."""
    learned, features = unnest("learned", policy), features_in(policy)
    for option, tried in enumerate(learned["tried"].T):
        states, works = learned["states"][tried], learned["works"][tried, option]
        if not works.any():
            verdict = f"not thought affordable\nin any of {len(states):,} states"
            yield Account(verdict if len(states) else "not tried")
            continue
        rule = rule_for(Tries(states, np.full(len(states), VERDICT), VERDICT * works), features)
        agreement = percent(np.mean(holds(rule, states) == works), 0)
        where = (
            f"{in_words(rule, features) or 'no condition found'}\n"
            f"agrees with the classifier in {agreement} of {len(states):,} states"
        )
        change = np.nan_to_num(learned["change"][option])
        largest = np.argsort(-np.abs(change), kind="stable")[:MOST_CHANGES]
        means = [f"{features[x].name} {change[x]:+.2g}" for x in largest if abs(change[x]) > 0.05]
        duration, reward = learned["duration"][option], learned["reward"][option]
        effect = f"on average; {duration:.3g} steps, reward {reward:.3g}"
        yield Account(
            where, "–" if np.isnan(duration) else f"{', '.join(means) or 'nothing'}\n{effect}"
        )
