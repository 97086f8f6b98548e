"""Proposing features and intents. It knows no position, no value and no action's meaning.

1. *Moves* are the actions that change much. The others are *special*.
2. A component is a feature if its changes *last*: moves seldom change it again, and hardly ever
   back. Left out are clocks, things that come and go by themselves, and whatever changes only
   along with another, as a carried thing's colour does.
3. A feature's changes are intents: "rises" and "falls" for a count, "becomes v" for a category.
   Those that happen whatever is done, as hunger does, are none. Eating is one, although food
   follows the clock and so is no feature.
4. A special action has a *site*: the component that changes whenever the action does anything, and
   best foretells whether it will. Each change there is an intent, and how often it has happened is
   a feature, since a moving view does not keep it. A site to which the action always adds the same
   is an amount, and a feature itself.
5. A float's jumps are an intent, and that it has jumped is a feature.
6. Being rewarded is an intent.
"""

from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, gammainc

from ...envs.simulators.observation_spec import FEW_VALUES, ObservationSpec
from .changes import Changes
from .jumps import jump_features
from .rules import (
    BECOMES,
    FALLS,
    HAPPENED,
    JUMPED,
    REWARDED,
    RISES,
    VALUE,
    Component,
    Rule,
    channel_of,
)
from .settings import Discovering


class Miner:
    """The rules that some steps suggest.

    Args:
        changes: The steps.
        spec: The observation's parts.
        settings: The thresholds.
        in_use: The rules of the present abstraction.
    """

    def __init__(
        self,
        changes: Changes,
        spec: ObservationSpec,
        settings: Discovering,
        in_use: Collection[Rule],
    ) -> None:
        self._changes, self._spec, self._settings, self._in_use = changes, spec, settings, in_use
        self._special = self._special_actions()

    def features(self) -> dict[Rule, int]:
        """Each with its usual value, those that change most often first."""
        changes, lasting = self._changes, self._lasting()
        found = {Rule(VALUE, changes.components[c]): changes.usual(c) for c in lasting}
        for action in self._special:
            for site in self._sites(action, lasting):
                at = changes.changed[site] & (changes.action == action)
                if self._is_amount(site, at) and not self._is_clock(changes.changed[site]):
                    found[Rule(VALUE, changes.components[site])] = changes.usual(site)
                    continue
                pairs = np.column_stack([changes.before[site, at], changes.after[site, at]])
                for before, after in np.unique(pairs.astype(int), axis=0).tolist():
                    rule = Rule(HAPPENED, changes.components[site], before, after, action)
                    if self._is_the_actions_own(rule):
                        found[rule] = 0
        for rule in jump_features(changes, self._settings, self._in_use):
            jumps = changes.meeting(rule)
            is_new = 2 * (jumps & self._meeting_any(found)).sum() < jumps.sum()
            if is_new and not (self._is_clock(jumps) or self._happens_anyway(jumps)):
                found[rule] = 0
        return {rule: usual for rule, usual in found.items() if self.has_seen(rule)}

    def intents(
        self, features: Collection[Rule], rewarded: Rule, given: Collection[np.ndarray]
    ) -> list[Rule]:
        """Those that go with these features, and `rewarded`. Of near twins, one is kept.

        Args:
            features: Those that will be in use.
            rewarded: The intent to be rewarded.
            given: For each intent that the user has given, the steps [N] that complete it.
        """
        proposed = [x for feature in features for x in self._intents_of(feature)]
        proposed += self._refills()
        kept, taken = [], list(map(self._changes.among, given))
        for rule in [rewarded, *sorted(proposed, key=lambda x: x not in self._in_use)]:
            steps = self._changes.meeting(rule)
            twins = (self._within(steps, x) and self._within(x, steps) for x in taken)
            if self.has_seen(rule) and not any(twins):
                kept.append(rule)
                taken.append(steps)
        return kept

    def has_seen(self, rule: Rule) -> bool:
        """Whether the steps hold enough of its events to judge it by. One reward is enough."""
        least = 1 if rule.kind == REWARDED else self._settings.least_events
        return self._changes.times[self._changes.meeting(rule)].sum() >= least

    def is_superseded(self, feature: Rule, found: Collection[Rule]) -> bool:
        """Whether a feature in use should go, given those that were `found`.

        An event that has been seen is a fact. It goes only if it has turned out to be no effect
        of a special action, or other features say as much.
        """
        if feature.component in self._changes.quantities and feature.kind != JUMPED:
            return True  # its values have turned out not to be whole
        if feature in found or not self.has_seen(feature):
            return False
        if feature.kind != HAPPENED or not self._is_the_actions_own(feature):
            return True
        return self._within(self._changes.meeting(feature), self._meeting_any(found))

    def _is_the_actions_own(self, event: Rule) -> bool:
        """Whether its action is special, and makes that change as often as all others that are."""
        met = [self._changes.meeting(event._replace(action=x)).sum() for x in self._special]
        return event.action in self._special and 2 * self._changes.meeting(event).sum() >= sum(met)

    def _meeting_any(self, rules: Collection[Rule]) -> np.ndarray:
        return np.any([*map(self._changes.meeting, rules)], axis=0)

    def _special_actions(self) -> list[int]:
        """Those that change little, and those that seldom do anything, and then always the same.

        Little is judged both in all and by the try: a policy that neglects a move lowers the
        first, and one that aims a special action raises the second. Where the mask forbids an
        action, that counts as a try that changes nothing.
        """
        changes, share = self._changes, self._settings.move_share
        is_number = np.array([x.counted is None for x in changes.components], bool)
        changed = np.vstack([changes.changed[is_number], changes.shifts != 0])
        actions, which = np.unique(changes.action, return_inverse=True)
        tries = np.bincount(which, 1 / np.maximum(changes.offered, 1 / len(which)))
        counts = np.array([changed[:, changes.action == x].sum(axis=1) for x in actions])
        total, effects = counts.sum(axis=1), np.bincount(which, changed.any(axis=0))
        sure = (counts * (counts >= self._settings.twin_overlap * effects[:, None])).sum(axis=1)
        little = _below(total, share) & _below(total / tries, 2 * share)
        seldom = _below(effects / tries, 2 * share) & (2 * sure > total)
        return actions[little | seldom | [*map(self._keeps_its_site, actions)]].tolist()

    def _keeps_its_site(self, action: int) -> bool:
        """Whether a site in use still changes whenever its action does anything.

        Once an option aims that action, how much it changes says more of the option than of it.
        """
        changes, tried = self._changes, self._changes.action == action
        sites = {x.component for x in self._in_use if x.kind == HAPPENED and x.action == action}
        effects = changes.changed[:, tried].any(axis=0)
        return any(self._within(effects, changes.meeting(Rule(VALUE, x))[tried]) for x in sites)

    def _lasting(self) -> list[int]:
        """The components that are features."""
        changes = self._changes
        is_move, counts = ~np.isin(changes.action, self._special), changes.changed.sum(axis=1)
        lasting = [int(c) for c in np.flatnonzero(counts) if self._lasts(c, is_move)]

        def rank(c: int) -> tuple:
            is_given = changes.components[c].is_given
            return not is_given, -counts[c] * self._favour(c), self._is_cell(c)

        kept: list[int] = []
        for c in sorted(lasting, key=rank):
            if not any(self._follows(c, leader) for leader in kept):
                kept.append(c)
        return kept

    def _lasts(self, c: int, is_move: np.ndarray) -> bool:
        changes, settings = self._changes, self._settings
        values, ids = np.unique([changes.before[c], changes.after[c]], return_inverse=True)
        count, events = len(values), changes.changed[c] & ~changes.terminal
        if count > FEW_VALUES or not events.any():
            return False
        before, after = ids.reshape(2, -1)
        moves = np.bincount((before * count + after)[is_move], minlength=count**2)
        moves = moves.reshape(count, count)
        is_noise = self._comes_and_goes(c, moves, events) or self._is_clock(changes.changed[c])
        if is_noise and not self._is_in_use(c):
            return False
        shares = moves / np.maximum(moves.sum(axis=1, keepdims=True), 1)
        doubt = 0.5 / (1 + np.bincount(before[is_move], changes.times[is_move], count))
        again, back = shares.sum(axis=1) - shares.diagonal() + doubt, shares + doubt[:, None]
        old, new, favour = before[events], after[events], self._favour(c) ** 2
        again, back = np.average([again[new], back[new, old]], 1, changes.times[events]) / favour
        lasts = again <= settings.lasting_change and back <= settings.lasting_return
        return bool(lasts and self._intents_of(Rule(VALUE, changes.components[c])))

    def _comes_and_goes(self, c: int, moves: np.ndarray, events: np.ndarray) -> bool:
        """Whether it changes both ways with no special action, as what the world does by itself
        does. A single cell is no place for a lasting change under moves either: counts are.

        Args:
            c: The component.
            moves: How many of them lead from each of its values to each.
            events: [T]: its changes.
        """
        changes = moves - np.diag(moves.diagonal())
        aimless = changes if self._is_cell(c) else np.minimum(changes, changes.T)
        return bool(aimless.sum() > self._settings.lasting_change * events.mean() * moves.sum())

    def _happens_anyway(self, events: np.ndarray) -> bool:
        """Whether these [T] events come about under most moves and most special actions alike."""
        actions, which = np.unique(self._changes.action, return_inverse=True)
        rates = np.bincount(which, events) / np.bincount(which)
        is_special = np.isin(actions, self._special)
        least = rates.mean() / self._settings.above_noise
        kinds = rates[is_special], rates[~is_special]
        return all(len(x) and _median(x) > least for x in kinds)

    def _is_clock(self, events: np.ndarray) -> bool:
        """Whether these [T] events mostly come after the same number of steps."""
        counts = np.bincount(self._changes.gaps(events), minlength=3)
        return bool(2 * counts[2:].max() > counts.sum() + 2 * self._settings.least_events)

    def _follows(self, c: int, leader: int) -> bool:
        """Whether it changes only with the leader, as its twin, its attribute or one of its cells.

        An attribute has one value while the leader has its usual one. A thing that is made from the
        leader has not.
        """
        changes = self._changes
        own, theirs = changes.changed[c], changes.changed[leader]
        if not self._within(own, theirs):
            return False
        at_rest = changes.before[c, changes.before[leader] == changes.usual(leader)]
        return self._is_cell(c) or self._within(theirs, own) or bool((at_rest == at_rest[0]).all())

    def _sites(self, action: int, lasting: list[int]) -> Iterator[int]:
        """One after another, for as long as one explains most of what is left of its effects."""
        changes, tried = self._changes, self._changes.action == action
        changed, is_open = changes.changed[:, tried], np.ones(tried.sum(), bool)
        may_be = np.array([x.counted is None and not x.is_given for x in changes.components], bool)
        may_be[lasting] = True
        while True:
            effects = changed & is_open & self._above_noise(action, changed[:, is_open])[:, None]
            left, covered = effects.any(axis=0), effects.sum(axis=1) * may_be
            if not left.any() or 2 * covered.max() < left.sum():
                return
            best = np.flatnonzero(covered >= self._settings.twin_overlap * covered.max()).tolist()
            if (site := next((c for c in lasting if c in best), None)) is None:
                surprise = {c: -log_evidence(changes.before[c, tried], left) for c in best}
                site = min(best, key=lambda c: surprise[c] / self._favour(c))
                yield site
            is_open &= ~effects[site]

    def _above_noise(self, action: int, changed: np.ndarray) -> np.ndarray:
        """[C]: the components that an action has `changed` [C, tries], and not the world by itself.

        Other special actions show how often that does. With many components and actions some pair
        stands out by chance, so the excess must be one that chance gives to less than one of them.
        """
        changes, counts, tries = self._changes, changed.sum(axis=1), changed.shape[1]
        others = [changes.action == x for x in self._special if x != action]
        rates = [self._by_channel(changes.changed[:, x].mean(axis=1)) for x in others]
        expected = self._settings.above_noise * tries * (_median(rates) if rates else 0)
        chance = gammainc(np.maximum(counts, 1), expected)  # of as many, by Poisson's law
        return (counts > 0) & (chance * len(counts) * len(self._special) < 1)

    def _by_channel(self, rates: np.ndarray) -> np.ndarray:
        """[C], with each cell's the mean of its channel: what strays into one may into any."""
        return (np.bincount(self._channels, rates) / np.bincount(self._channels))[self._channels]

    @cached_property
    def _channels(self) -> np.ndarray:
        """[C]: one id for the cells of each channel of a grid, and one for each other component."""
        ids: dict[tuple, int] = {}
        keys = (
            (x.part, channel_of(self._spec.parts[x.part], x.place)) if self._is_cell(c) else x
            for c, x in enumerate(self._changes.components)
        )
        return np.array([ids.setdefault(key, len(ids)) for key in keys], int)

    def _intents_of(self, feature: Rule) -> list[Rule]:
        if feature.events:
            return list(feature.events.values())
        changes = self._changes_of(feature.component)
        return [x for x in changes if self._is_brought_about(self._changes.meeting(x))]

    def _refills(self) -> Iterator[Rule]:
        """Changes that actions bring about in a quantity which otherwise follows the clock."""
        changes = self._changes
        for c, component in enumerate(changes.components):
            part = self._spec.parts[component.part]
            if part.is_ordered and not part.is_grid and self._is_clock(changes.changed[c]):
                for rule in (Rule(RISES, component), Rule(FALLS, component)):
                    events = changes.meeting(rule)
                    if self._is_brought_about(events) and not self._is_clock(events):
                        yield rule

    def _is_brought_about(self, events: np.ndarray) -> bool:
        return bool(events.any()) and not self._happens_anyway(events)

    def _changes_of(self, component: Component | None) -> list[Rule]:
        """It is a count if it mostly rises or falls by one amount, and else a category."""
        changes = self._changes
        if component is None or component not in changes.components:
            return []
        c = changes.components.index(component)
        before, after = (
            x[c, changes.changed[c]].astype(int) for x in (changes.before, changes.after)
        )
        is_ordered = self._spec.parts[component.part].is_ordered
        ways = [x for x in (after > before, after < before) if x.any()]
        by_one = any(self._within(way, abs(after - before) == 1) for way in ways)
        is_count = by_one and (is_ordered or len({*before, *after}) > 2)
        by_action = (changes.changed[c] & (changes.action == x) for x in self._special)
        is_count = is_count or any(self._is_amount(c, steps) for steps in by_action)
        if component.counted is not None or is_count:
            return [Rule(RISES, component), Rule(FALLS, component)]
        return [Rule(BECOMES, component, after=value) for value in np.unique(after).tolist()]

    def _is_amount(self, c: int, steps: np.ndarray) -> bool:
        """Whether these [T] steps mostly add the same to it, whichever of several values it had."""
        if self._is_cell(c) or not steps.any():
            return False
        before, after = self._changes.before[c, steps], self._changes.after[c, steps]
        shifts, counts = np.unique(after - before, return_counts=True)
        usual = after - before == shifts[counts.argmax()]
        is_even = usual.mean() >= self._settings.twin_overlap
        return bool(is_even and len(np.unique(before[usual])) >= self._settings.least_events)

    def _within(self, steps: np.ndarray, others: np.ndarray) -> bool:
        return bool((steps & others).sum() >= self._settings.twin_overlap * steps.sum())

    def _favour(self, c: int) -> float:
        """At each threshold and choice, so that findings do not flicker."""
        return self._settings.hysteresis if self._is_in_use(c) else 1

    def _is_in_use(self, c: int) -> bool:
        """As a feature, or its site. A given one has no rule but its intents."""
        component = self._changes.components[c]
        rules = (x for x in self._in_use if x.is_feature or component.is_given)
        return any(x.component == component for x in rules)

    def _is_cell(self, c: int) -> bool:
        component = self._changes.components[c]
        return self._spec.parts[component.part].is_grid and component.counted is None


def _median(rates: ArrayLike) -> np.ndarray:
    """Over actions. Of two it is the lower, as the other may be the one that has the effect."""
    return np.quantile(np.asarray(rates), 0.5, axis=0, method="lower")


def _below(figures: np.ndarray, share: float) -> np.ndarray:
    return figures < share * figures.max()


def log_evidence(states: np.ndarray, outcome: np.ndarray) -> float:
    """The log marginal likelihood of outcomes that have one chance in each state."""
    which = np.unique(np.c_[states, np.zeros(len(states))], axis=0, return_inverse=True)[1].ravel()
    hits, misses = np.bincount(which, outcome), np.bincount(which, ~outcome)
    return float((betaln(hits + 0.5, misses + 0.5) - betaln(0.5, 0.5)).sum())
