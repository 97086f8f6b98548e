"""The features and intents that a run has discovered so far. They travel with each plan."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...envs.simulators.observation_spec import ObservationSpec
from .rules import REWARDED, Component, Rule

KEY = "abstraction"  # of its JSON text in a plan, a snapshot or a checkpoint
LISTED = "findings"  # the key of the discoveries within that text


class Discovery(NamedTuple):
    """A feature or an intent, and its history."""

    rule: Rule
    name: str
    found: int  # the environment step
    retired: int | None = None
    slot: int | None = None  # an intent's head in the options' network
    usual: float = 0  # when it was found, the most common value of its feature, or the usual reward
    useless: bool = False  # it was retired as it predicted nothing, not for what the steps show


@dataclass(frozen=True)
class Abstraction:
    """One version of the features and intents. Version 0 has only those that the domain gives.

    Attributes:
        slots: The most intents at a time. The options' network has a head for each slot, so it
            stays the same while intents come and go. A run that discovers nothing has no slots.
        version: Counts the changes.
        discoveries: In the order in which they were found, with those that have been retired.
        first_slot: The heads before it are those of intents that were given.
    """

    slots: int
    version: int = 0
    discoveries: tuple[Discovery, ...] = ()
    first_slot: int = 0

    @property
    def is_fixed(self) -> bool:
        """Whether the run keeps to what was given, so that there will be no other version."""
        return not self.slots

    @cached_property
    def features(self) -> list[Discovery]:
        return [x for x in self.discoveries if x.retired is None and x.rule.is_feature]

    @cached_property
    def intents(self) -> list[Discovery]:
        return [x for x in self.discoveries if x.retired is None and not x.rule.is_feature]

    @cached_property
    def rules(self) -> list[Rule]:
        """Those in use."""
        return [x.rule for x in (*self.features, *self.intents)]

    @cached_property
    def reward_intent(self) -> Discovery | None:
        """The intent "is rewarded", if it is in use."""
        return next((x for x in self.intents if x.rule.kind == REWARDED), None)

    @property
    def usual_reward(self) -> float:
        """What a step brings on which nothing happens. It is never enough to be rewarded."""
        intent = self.reward_intent
        return min(intent.usual, intent.rule.before) if intent else 0.0

    @cached_property
    def stamp(self) -> int:
        """Tells versions apart, also the lost ones of a learner that went back to a checkpoint."""
        return zlib.crc32(repr(self.rules).encode())

    def revised(
        self,
        spec: ObservationSpec,
        steps: int,
        added: Mapping[Rule, float],
        retired: Mapping[Rule, bool],
    ) -> "Abstraction":
        """The next version, or this one if nothing changes.

        Args:
            spec: Gives the new discoveries their names.
            steps: The environment steps so far.
            added: New rules, each with its usual value. Intents that find no slot are left out.
            retired: Rules that go, each with whether it is `useless`. A feature's intents go too.
        """
        discoveries = [
            x._replace(retired=steps, useless=retired.get(x.rule.feature or x.rule, False))
            if x.retired is None and (x.rule in retired or x.rule.feature in retired)
            else x
            for x in self.discoveries
        ]
        slots = range(self.first_slot, self.first_slot + self.slots)
        free = sorted(set(slots) - {x.slot for x in discoveries if x.retired is None})
        for rule, usual in added.items():
            if rule not in self.rules and (rule.is_feature or free):
                slot = None if rule.is_feature else free.pop(0)
                discoveries.append(Discovery(rule, rule.name(spec), steps, None, slot, usual))
        if tuple(discoveries) == self.discoveries:
            return self
        return replace(self, version=self.version + 1, discoveries=tuple(discoveries))

    def inherited(self) -> "Abstraction":
        """For a new run, which has what is in use from its first step."""
        kept = (x._replace(found=0) for x in self.discoveries if x.retired is None)
        return replace(self, version=0, discoveries=tuple(kept))

    def arrays(self) -> dict[str, np.ndarray]:
        if self.is_fixed:
            return {}
        listed = [x._asdict() | {"rule": x.rule._asdict()} for x in self.discoveries]
        content = {"slots": self.slots, "version": self.version, LISTED: listed}
        content["first_slot"] = self.first_slot
        return {KEY: np.array(json.dumps(content))}

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray]) -> "Abstraction":
        """The inverse of `arrays`."""
        if KEY not in arrays:
            return FIXED
        content = json.loads(str(arrays[KEY]))
        listed = (Discovery(**x | {"rule": _rule(**x["rule"])}) for x in content.pop(LISTED))
        return cls(**content, discoveries=tuple(listed))


FIXED = Abstraction(slots=0)


def _rule(
    kind: str, component: Sequence[int] | None, before: float, after: int, action: int
) -> Rule:
    return Rule(kind, Component(*component) if component else None, before, after, action)
