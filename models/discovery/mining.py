"""Proposing features and intents from single steps, with no knowledge of what anything means.

Most of what changes in an observation is only the view, as the agent moves about. Worth an option
are the changes that the agent brings about and that stay. So actions are first split into *moves*,
which change much, and *special* actions, such as taking or opening. Then three kinds of feature are
looked for:

1. A number whose changes *last*, such as what is carried: moves seldom change it again. Its
   intents are "rises" and "falls" if it is a count, and "becomes v" if it is a category.
2. An event at the *site* of a special action, such as a door that opens in the cell ahead. A moving
   view does not keep that, so the feature counts how often it has happened. It is also an intent.
3. That a float has *jumped*, as on a contact. The jump is the intent.

Changes that follow a clock, or that happen whatever is done, give no feature. Of several findings
that come about on the same steps, only one is kept.
"""

from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, gammainc

from ...envs.simulators.observation_spec import FEW_VALUES, ObservationSpec
from .changes import Changes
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
from .settings import LEAST_EVENTS, NEARLY_ALL, Discovering

MOVE_SHARE = 0.25  # an action is a move if it changes this share of what the busiest one does
ABOVE_NOISE = 3.0  # an effect of actions is this many times as frequent as it is without them
LASTING_CHANGE = 0.25  # a value lasts if at most this share of moves changes it,
LASTING_RETURN = 0.03  # and at most this share changes it back
JUMP_SHARE = 0.05  # a float's usual change is the one that only this share of steps exceeds
HYSTERESIS = 1.25  # the factor that favours a feature in use, lest it be dropped and found again


class Miner:
    """Proposes the features and intents that some steps suggest.

    In its methods, `c` is the place of a component in `changes.components`, and `events` marks some
    of the T transitions of `changes`.

    Args:
        changes: The steps.
        spec: The observation's parts.
        settings: They say how large a jump is.
        in_use: The rules of the present abstraction.
    """

    def __init__(
        self,
        changes: Changes,
        spec: ObservationSpec,
        settings: Discovering,
        in_use: Collection[Rule],
    ) -> None:
        self._changes, self._spec, self._in_use = changes, spec, in_use
        self._jump_ratio = settings.jump_ratio
        self._special = self._special_actions()

    def features(self) -> dict[Rule, int]:
        """The features that these steps show, each with its usual value.

        Lasting numbers come first, then events at sites, and then jumps.
        """
        changes, lasting = self._changes, self._lasting()
        found = {Rule(VALUE, changes.components[c]): changes.usual(c) for c in lasting}
        for action in self._special:
            for site in self._sites(action, lasting):
                found |= self._features_at(site, action)
        for rule in self._jumps():
            jumps, explained = changes.meeting(rule), np.any([*map(changes.meeting, found)], axis=0)
            if 2 * (jumps & explained).sum() < jumps.sum() and self._is_agents_doing(jumps):
                found[rule] = 0
        return {rule: usual for rule, usual in found.items() if self.has_seen(rule)}

    def intents(
        self, features: Collection[Rule], rewarded: Rule, given: Collection[np.ndarray]
    ) -> list[Rule]:
        """The intents that go with these features, and the one to be rewarded.

        Of intents that nearly the same steps complete, one is kept: a given one before all, and
        then one that is in use.

        Args:
            features: The features that will be in use.
            rewarded: The intent to be rewarded.
            given: For each intent that the user has given, the steps [N] that complete it.
        """
        proposed = [x for feature in features for x in self._intents_of(feature)]
        proposed += self._refills()
        kept, taken = [], list(map(self._changes.among, given))
        for rule in [rewarded, *sorted(proposed, key=lambda x: x not in self._in_use)]:
            events = self._changes.meeting(rule)
            if self.has_seen(rule) and not any(_are_twins(events, x) for x in taken):
                kept.append(rule)
                taken.append(events)
        return kept

    def has_seen(self, rule: Rule) -> bool:
        """Whether the steps hold enough of a rule's events to judge it by. One reward is enough."""
        least = 1 if rule.kind == REWARDED else LEAST_EVENTS
        return self._changes.times[self._changes.meeting(rule)].sum() >= least

    def is_superseded(self, feature: Rule, found: Collection[Rule]) -> bool:
        """Whether a feature in use should go: the steps show its events, yet it was not `found`."""
        if feature.component in self._changes.quantities and feature.kind != JUMPED:
            return True  # its values have turned out not to be whole
        return feature not in found and self.has_seen(feature)

    # Moves and special actions

    def _special_actions(self) -> list[int]:
        """The actions that change little, and those that seldom do anything, and then the same.

        An action must change little both in all and for each try: a policy that neglects a move
        lowers the first, and one that aims a special action raises the second. Where the mask
        forbids an action, that counts as a try that changes nothing.
        """
        changes = self._changes
        is_number = np.array([x.counted is None for x in changes.components], bool)
        changed = np.vstack([changes.changed[is_number], changes.shifts != 0])
        actions, which = np.unique(changes.action, return_inverse=True)
        tries = np.bincount(which, 1 / np.maximum(changes.offered, 1 / len(which)))
        counts = np.array([changed[:, changes.action == x].sum(axis=1) for x in actions])
        total, effects = counts.sum(axis=1), np.bincount(which, changed.any(axis=0))
        sure = (counts * (counts >= NEARLY_ALL * effects[:, None])).sum(axis=1)
        little = _below(total, MOVE_SHARE) & _below(total / tries, 2 * MOVE_SHARE)
        seldom = _below(effects / tries, 2 * MOVE_SHARE) & (2 * sure > total)
        return actions[little | seldom | [*map(self._keeps_its_site, actions)]].tolist()

    def _keeps_its_site(self, action: int) -> bool:
        """Whether a site in use still changes whenever this action does anything.

        The action then stays special. Once an option has learned to aim it, how much it changes
        says more about the option than about the action.
        """
        changes, tried = self._changes, self._changes.action == action
        sites = {x.component for x in self._in_use if x.kind == HAPPENED and x.action == action}
        effects = changes.changed[:, tried].any(axis=0)
        return any(_within(effects, changes.meeting(Rule(VALUE, x))[tried]) for x in sites)

    # Numbers whose changes last

    def _lasting(self) -> list[int]:
        """The components whose values are features, those that change most often first.

        One is left out if it changes on the same steps as an earlier one, or if it is a grid's cell
        that changes only with an earlier one, such as the count of what it holds.
        """
        changes = self._changes
        is_move, counts = ~np.isin(changes.action, self._special), changes.changed.sum(axis=1)
        lasting = [int(c) for c in np.flatnonzero(counts) if self._lasts(c, is_move)]

        def rank(c: int) -> tuple:
            is_given = changes.components[c].is_given
            return not is_given, -counts[c] * self._favour(c), self._is_cell(c)

        kept: list[int] = []
        for c in sorted(lasting, key=rank):
            follows = _within if self._is_cell(c) else _are_twins
            if not any(follows(changes.changed[c], changes.changed[x]) for x in kept):
                kept.append(c)
        return kept

    def _lasts(self, c: int, is_move: np.ndarray) -> bool:
        """Whether the agent changes this component, and moves then leave it as it is.

        A new value from which few moves have been seen is in doubt, and counts as changing often.
        """
        changes = self._changes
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
        lasts = again <= LASTING_CHANGE and back <= LASTING_RETURN
        return bool(lasts and self._intents_of(Rule(VALUE, changes.components[c])))

    def _comes_and_goes(self, c: int, moves: np.ndarray, events: np.ndarray) -> bool:
        """Whether a component changes both ways with no special action, as the weather does.

        For a cell of a grid one way is enough: what is walked over is found in a count instead.

        Args:
            c: The component.
            moves: How many moves lead from each of its values to each.
            events: Its changes.
        """
        changes = moves - np.diag(moves.diagonal())
        aimless = changes if self._is_cell(c) else np.minimum(changes, changes.T)
        return bool(aimless.sum() > LASTING_CHANGE * events.mean() * moves.sum())

    # The sites of special actions

    def _sites(self, action: int, lasting: list[int]) -> Iterator[int]:
        """The components at which a special action has its effects, but for the `lasting` ones.

        A door that opens changes its own cell, and many that come into view. The site is a
        component that changes on most steps on which the action does anything, and of several such,
        the one whose value best foretells those steps. They are then set aside, and another site is
        sought for as long as one explains half of the rest.
        """
        changes, tried = self._changes, self._changes.action == action
        changed, is_open = changes.changed[:, tried], np.ones(tried.sum(), bool)
        may_be = np.array([x.counted is None and not x.is_given for x in changes.components], bool)
        may_be[lasting] = True
        while True:
            effects = changed & is_open & self._above_noise(action, changed[:, is_open])[:, None]
            left, covered = effects.any(axis=0), effects.sum(axis=1) * may_be
            if not left.any() or 2 * covered.max() < left.sum():
                return
            best = np.flatnonzero(covered >= NEARLY_ALL * covered.max()).tolist()
            if (site := next((c for c in lasting if c in best), None)) is None:
                surprise = {c: -log_evidence(changes.before[c, tried], left) for c in best}
                site = min(best, key=lambda c: surprise[c] / self._favour(c))
                yield site
            is_open &= ~effects[site]

    def _features_at(self, site: int, action: int) -> dict[Rule, int]:
        """A feature for each change that an action makes at its site, with its usual value.

        If the action always adds the same, the site holds an amount, and is the feature itself.
        """
        changes, component = self._changes, self._changes.components[site]
        at = changes.changed[site] & (changes.action == action)
        if self._is_amount(site, at) and not self._is_clock(changes.changed[site]):
            return {Rule(VALUE, component): changes.usual(site)}
        pairs = np.column_stack([changes.before[site, at], changes.after[site, at]]).astype(int)
        turns = np.unique(pairs, axis=0).tolist()
        return {Rule(HAPPENED, component, before, after, action): 0 for before, after in turns}

    def _above_noise(self, action: int, changed: np.ndarray) -> np.ndarray:
        """Which components [C] an action changes far more often than the world does by itself.

        `changed` [C, tries] is what changed on the action's tries, and the other special actions
        show what the world does by itself. With many components and actions, some pair stands out
        by chance. So the excess must be one that chance gives to less than one of all the pairs.
        """
        changes, counts, tries = self._changes, changed.sum(axis=1), changed.shape[1]
        others = [changes.action == x for x in self._special if x != action]
        rates = [self._by_channel(changes.changed[:, x].mean(axis=1)) for x in others]
        expected = ABOVE_NOISE * tries * (_median(rates) if rates else 0)
        chance = gammainc(np.maximum(counts, 1), expected)  # of as many, by Poisson's law
        return (counts > 0) & (chance * len(counts) * len(self._special) < 1)

    def _by_channel(self, rates: np.ndarray) -> np.ndarray:
        """The rates [C], with each cell's replaced by the mean of its channel.

        A cow that strays into one cell may as well stray into any.
        """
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

    # Floats that jump

    def _jumps(self) -> list[Rule]:
        """A feature for each float that has jumped: those in use first, then the most frequent.

        One that is in use keeps its threshold, as its option has learned by that.
        """
        changes, known = self._changes, {x.component: x for x in self._in_use if x.kind == JUMPED}
        found: dict[Rule, int] = {}
        for component, shifts in zip(changes.quantities, changes.shifts, strict=True):
            old = known.get(component)
            least = old.before if old else _least_jump(shifts, self._jump_ratio)
            directions = np.sign(shifts) * (np.abs(shifts) > least) * ~changes.terminal
            if directions.any():
                is_switch = _is_switch(changes.in_order(directions))
                found[old or Rule(JUMPED, component, least, int(is_switch))] = np.abs(
                    directions
                ).sum()
        return sorted(found, key=lambda rule: (rule not in self._in_use, -found[rule]))

    # Intents

    def _intents_of(self, feature: Rule) -> list[Rule]:
        """The events that a feature remembers, or those changes of its value that actions cause."""
        if feature.events:
            return list(feature.events.values())
        changes = self._changes_of(feature.component)
        return [x for x in changes if self._depends_on_actions(self._changes.meeting(x))]

    def _refills(self) -> Iterator[Rule]:
        """Intents with no feature, such as eating.

        Food runs down by the clock, and so is no feature. Yet raising it is the agent's doing.
        """
        changes = self._changes
        for c, component in enumerate(changes.components):
            part = self._spec.parts[component.part]
            if part.is_ordered and not part.is_grid and self._is_clock(changes.changed[c]):
                ways = Rule(RISES, component), Rule(FALLS, component)
                yield from (x for x in ways if self._is_agents_doing(changes.meeting(x)))

    def _changes_of(self, component: Component | None) -> list[Rule]:
        """The ways in which a component changes: up and down for a count, else to each value.

        It is taken for a count if it mostly rises or falls by the same amount.
        """
        changes = self._changes
        if component is None or component not in changes.components:
            return []
        c = changes.components.index(component)
        before, after = (
            x[c, changes.changed[c]].astype(int) for x in (changes.before, changes.after)
        )
        is_ordered = self._spec.parts[component.part].is_ordered
        ways = [x for x in (after > before, after < before) if x.any()]
        by_one = any(_within(way, abs(after - before) == 1) for way in ways)
        is_count = by_one and (is_ordered or len({*before, *after}) > 2)
        by_action = (changes.changed[c] & (changes.action == x) for x in self._special)
        is_count = is_count or any(self._is_amount(c, steps) for steps in by_action)
        if component.counted is not None or is_count:
            return [Rule(RISES, component), Rule(FALLS, component)]
        return [Rule(BECOMES, component, after=value) for value in np.unique(after).tolist()]

    # What is asked of events and of components

    def _is_agents_doing(self, events: np.ndarray) -> bool:
        return self._depends_on_actions(events) and not self._is_clock(events)

    def _depends_on_actions(self, events: np.ndarray) -> bool:
        """Whether these events occur, and not under most moves and most special actions alike."""
        actions, which = np.unique(self._changes.action, return_inverse=True)
        rates = np.bincount(which, events) / np.bincount(which)
        is_special, least = np.isin(actions, self._special), rates.mean() / ABOVE_NOISE
        kinds = rates[is_special], rates[~is_special]
        return bool(events.any()) and not all(len(x) and _median(x) > least for x in kinds)

    def _is_clock(self, events: np.ndarray) -> bool:
        """Whether these events mostly come after the same number of steps."""
        counts = np.bincount(self._changes.gaps(events), minlength=3)
        return bool(2 * counts[2:].max() > counts.sum() + 2 * LEAST_EVENTS)

    def _is_amount(self, c: int, events: np.ndarray) -> bool:
        """Whether these events mostly add the same to a component, from several of its values."""
        if self._is_cell(c) or not events.any():
            return False
        before, after = self._changes.before[c, events], self._changes.after[c, events]
        shifts, counts = np.unique(after - before, return_counts=True)
        usual = after - before == shifts[counts.argmax()]
        return bool(usual.mean() >= NEARLY_ALL and len(np.unique(before[usual])) >= LEAST_EVENTS)

    def _favour(self, c: int) -> float:
        return HYSTERESIS if self._is_in_use(c) else 1

    def _is_in_use(self, c: int) -> bool:
        """Whether a feature in use reads this component, or an intent does if it is a given one."""
        component = self._changes.components[c]
        rules = (x for x in self._in_use if x.is_feature or component.is_given)
        return any(x.component == component for x in rules)

    def _is_cell(self, c: int) -> bool:
        component = self._changes.components[c]
        return self._spec.parts[component.part].is_grid and component.counted is None


def _within(events: np.ndarray, others: np.ndarray) -> bool:
    """Whether nearly all of these events are among the others."""
    return bool((events & others).sum() >= NEARLY_ALL * events.sum())


def _are_twins(events: np.ndarray, others: np.ndarray) -> bool:
    return _within(events, others) and _within(others, events)


def _least_jump(shifts: np.ndarray, ratio: float) -> float:
    """The size above which a float's change is a jump: `ratio` times its usual change.

    A float that is mostly at rest has no usual change. So a jump must also be within that ratio of
    its largest one.
    """
    sizes = np.abs(shifts)
    return float(max(np.quantile(sizes, 1 - JUMP_SHARE) * ratio, sizes.max() / ratio))


def _is_switch(directions: np.ndarray) -> bool:
    """Whether a float jumps both ways and then stays, as a lever does. A contact is a burst.

    Args:
        directions: For each step in their order: 1 for a jump up, −1 for one down, and else 0.
    """
    jumps = directions != 0
    both_ways = min(np.sum(directions > 0), np.sum(directions < 0)) > 0
    in_a_row = np.sum(jumps[1:] & jumps[:-1])
    return bool(both_ways and in_a_row <= LASTING_CHANGE * jumps.sum())


def _median(rates: ArrayLike) -> np.ndarray:
    """The median over actions. Of two it is the lower, as the other may be the one at work."""
    return np.quantile(np.asarray(rates), 0.5, axis=0, method="lower")


def _below(figures: np.ndarray, share: float) -> np.ndarray:
    return figures < share * figures.max()


def log_evidence(states: np.ndarray, outcome: np.ndarray) -> float:
    """The log marginal likelihood of outcomes that have one chance in each state."""
    which = np.unique(np.c_[states, np.zeros(len(states))], axis=0, return_inverse=True)[1].ravel()
    hits, misses = np.bincount(which, outcome), np.bincount(which, ~outcome)
    return float((betaln(hits + 0.5, misses + 0.5) - betaln(0.5, 0.5)).sum())
