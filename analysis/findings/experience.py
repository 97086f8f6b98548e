"""Findings in what a simulator's actors have tried. `docs/run-format.md` describes the arrays."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from ...envs.inputs import listing
from ...models.discovery.abstraction import KEY
from ...store.arrays import Arrays, unnest
from ...store.logs import Row
from ..wording import percent

LONGER = "go on with `tapm resume RUN --steps TWICE`"
FEW_TRIES = 10
RARE = 3  # of an event that is expected less often, none is seen one time in 20 or more
SURE = 4.0  # standard errors, for a test that is made of every option


def _with_evidence(find: Callable[..., Iterator[str]]) -> Callable[..., Iterator[str]]:
    """Tables have none, nor have runs of earlier formats."""

    @functools.wraps(find)
    def if_any(self: "Tried", *args: object) -> Iterator[str]:
        return find(self, *args) if self.has_evidence else iter(())

    return if_any


def _is_most(part: float, whole: float) -> bool:
    """Whether it is more than half, by two standard errors."""
    return part - whole / 2 > whole**0.5


class Tried:
    def __init__(self, policy: Arrays, evaluated: Mapping[str, Row]) -> None:
        """`evaluated` has the last row of `options.csv` for each option."""
        self._policy, self._evaluated = policy, evaluated
        self._totals, self._tries, self._outcomes = (
            unnest(name, policy) for name in ("totals", "tries", "outcomes")
        )
        self.has_evidence = "intent_names" in policy and len(self._tries.get("option", ())) > 0
        if self.has_evidence and KEY not in policy:  # an older format's totals begin at its resume
            self.has_evidence = bool(2 * self._totals["steps"].sum() >= policy["env_steps"])

    def may_have_missed_rewards(self) -> bool:
        """Whether the policy's options pay so seldom that an evaluation may see none of it."""
        if not self.has_evidence:
            return False
        used = [self._evaluated.get(x, {}).get("tries") or 0 for x in self._policy["option_names"]]
        return 0 < used @ (self._totals["rewarded"] / np.maximum(self._totals["tries"], 1)) < RARE

    @_with_evidence
    def no_reward(self) -> Iterator[str]:
        """Or none but the cost of a step, in episodes that only time has ended."""
        steps, acted = f"{int(self._policy['env_steps']):,} steps", self._outcomes["duration"] > 0
        rates = self._outcomes["reward"][acted] / self._outcomes["duration"][acted]
        returns_differ = np.ptp(self._policy.get("return_range", 0)) > 0
        remedy = f"{LONGER}, or add intents and options for the steps on the way to one"
        if not self._totals["rewarded"].any():
            yield f"no reward was ever seen in {steps} of training: {remedy}"
        elif self._is_one_cost(rates) and not returns_differ and not self._totals["terminal"].any():
            yield (
                f"no reward was ever seen but {rates[0]:.3g} a step, and no episode ended before "
                f"its time limit, in {steps} of training: {remedy}"
            )

    @staticmethod
    def _is_one_cost(rates: np.ndarray) -> bool:
        return len(rates) > 0 and rates[0] < 0 and np.allclose(rates, rates[0], rtol=1e-4)

    @_with_evidence
    def aliasing(self) -> Iterator[str]:
        """If the features are all that matters, a retry works as often as a first try. This is
        Mantel and Haenszel's test of that, with a stratum for each state."""
        tries = self._tries
        if "first" not in tries:
            return
        count, first, changed = tries["count"], tries["first"], tries["changed"]
        again, rate = count - first, changed / np.maximum(count, 1e-9)
        mixed = (count > 1) & (rate > 0) & (rate < 1) & (first > 0) & (again > 0)
        variance = first * again * rate * (1 - rate) / np.maximum(count - 1, 1)
        at_once = tries["first_changed"]
        excess, variance, firsts, worked, retries, total = (
            self._by_option(x * mixed)
            for x in (at_once - first * rate, variance, first, at_once, again, changed)
        )
        for option in np.argsort(-excess / np.sqrt(variance + 1))[:1]:
            if excess[option] > SURE * np.sqrt(variance[option] + 1):
                at_first = worked[option] / firsts[option]
                later = (total[option] - worked[option]) / retries[option]
                if later < at_first / 2:
                    yield (
                        f"the features hide what the outcome of {self._options([option])} depends "
                        f"on, as with the same features it works in {percent(at_first, 0)} of "
                        f"{firsts[option]:,.0f} first tries but in {percent(later, 0)} of "
                        f"{retries[option]:,.0f} retries: add a feature for the cause"
                    )

    @_with_evidence
    def capped(self) -> Iterator[str]:
        """Options that mostly run out of steps in training, and also where they ought to work:
        where the policy uses them or, if it does not, where they are affordable."""
        totals, tries, found = self._totals, self._tries, {}
        inside = [self._by_option(tries[x] * tries["affordable"]) for x in ("count", "completions")]
        for option, name in enumerate(self._policy["option_names"].tolist()):
            row = self._evaluated.get(name, {})
            capped, count = totals["capped"][option], totals["tries"][option]
            if row.get("tries"):
                fails_there = _is_most(row["tries"] * row["capped"], row["tries"])
            else:
                fails_there = inside[1][option] <= inside[0][option] / 2
            if self._policy["option_caps"][option] > 1 and _is_most(capped, count) and fails_there:
                found[option] = capped, count
        if order := sorted(found, key=lambda option: -totals["steps"][option]):
            (capped, count), cap = found[order[0]], self._policy["option_caps"][order[0]]
            also = f" (as {'do' if order[2:] else 'does'} {self._options(order[1:])})"
            yield (
                f"the option {self._options(order[:1])} mostly hits its cap of {cap:,} steps"
                f"{also * (len(order) > 1)}, without completing an intent in {capped:,.0f} of "
                f"{count:,.0f} tries: raise its max_steps, or check that it can finish and that "
                "an intent says so"
            )

    @_with_evidence
    def hardly_tried(self) -> Iterator[str]:
        tries = self._totals["tries"]
        few = np.argsort(tries, kind="stable")[: np.count_nonzero(tries < FEW_TRIES)]
        could_be = str(self._policy["set_name"]) in ("learned", "everything")
        if len(few) and len(tries) > 1 and could_be:
            yield (
                f"{len(few):,} of {len(tries):,} options {'were' if few[1:].size else 'was'} "
                f"hardly tried, fewer than {FEW_TRIES} times ({self._options(few)}): {LONGER}, "
                "or give it fewer options, or shorter ones"
            )

    @_with_evidence
    def never_completed(self) -> Iterator[str]:
        """Neither in training nor in the last evaluation."""
        completed = self._totals["completions"].sum(axis=0) + self._policy.get(
            "evaluated_intents", 0
        )
        never = self._policy["intent_names"][completed == 0].tolist()
        if never:
            yield (
                f"the intent{'s' * (len(never) > 1)} {listing(never)} "
                f"{'were' if never[1:] else 'was'} never completed in "
                f"{self._totals['tries'].sum():,.0f} tries: check that an option can do that and "
                f"that the features show it, or {LONGER}"
            )

    @_with_evidence
    def constant_features(self, has_improved: bool) -> Iterator[str]:
        """A world with a single state still needs a feature, and is learned all the same."""
        policy = self._policy
        states = np.r_[self._tries["features"], self._outcomes["next_features"]]
        constant = (states == states[0]).all(axis=0) & (policy["feature_sizes"] > 1)
        names = policy["feature_names"][constant].tolist()
        if names and policy["own_features"] and not (len(constant) == 1 and has_improved):
            yield (
                f"the feature{'s' * (len(names) > 1)} {listing(names)} never changed in "
                f"{self._totals['steps'].sum():,.0f} steps: check `features`, and that an option "
                f"can change {'them' if names[1:] else 'it'}, or {LONGER}"
            )

    def _by_option(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._tries["option"], values, len(self._totals["tries"]))

    def _options(self, options: Sequence[int] | np.ndarray) -> str:
        return listing(self._policy["option_names"][options].tolist())
