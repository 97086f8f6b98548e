"""The plans that policies on a simulator had up to format 4, frozen as look-ups in NumPy.

They rest on a logistic regression or on networks, which cannot be converted into rules. A stored
policy must go on playing exactly as it did, so this module shares no code with the live plans.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ...envs.simulators.experience import Features, FeatureTask
from ..arrays import Arrays, flatten, nest, unnest

FROZEN_KINDS = COUNTS, NETWORKS = "counts", "networks"

Fixed = Callable[[np.ndarray], np.ndarray]
"""An affordance set that is given: from states [N, F] to a mask [N, O]."""

# What a plan over counts says of a pair that was never tried.
_UNTRIED = {"tries": 0.0, "completions": 0.0, "recovered": 0.0}
_UNTRIED |= {"value": np.nan, "patience": np.inf, "stuck": 0.0}
# Format 2 stored none of these.
_MOST_PATIENCE = 10  # what stood for "no run of failures is a surprise"
_PRIOR_TRIES, _SIGNIFICANCE, _DIRECT_GAIN = 8.0, 0.01, 4.0


class Verdict(NamedTuple):
    """What a frozen plan says of one state. The fields mean what those of `ActionValues` do."""

    affordable: np.ndarray
    value: np.ndarray
    chance: np.ndarray
    patience: np.ndarray
    stuck: np.ndarray
    informed: bool


def look_up(
    policy: Arrays, task: FeatureTask, fixed: Fixed | None
) -> Callable[[Features], Verdict]:
    """The plan in a policy of one of the `FROZEN_KINDS`, as a function of the features.

    Args:
        policy: The stored arrays.
        task: The sizes of the features and options that the policy is about.
        fixed: The affordance set, or None for the one that was learned.
    """
    plan = (_Counts if str(policy["kind"]) == COUNTS else _Networks)(policy, task, fixed)
    if "sole_option" not in policy:
        return plan.at
    is_sole = np.arange(task.num_options) == policy["sole_option"]

    def overruled(features: Features) -> Verdict:
        """A run that met rewards which come only once took the same option whatever the plan."""
        verdict, endless = plan.at(features), np.full(len(is_sole), np.inf)
        affordable = verdict.affordable | is_sole
        return verdict._replace(affordable=affordable, value=1.0 * is_sole, patience=endless)

    return overruled


class _Counts:
    """Has values for the tried pairs. A regression, or a user's classifier, judges all pairs."""

    def __init__(self, plan: Arrays, task: FeatureTask, fixed: Fixed | None) -> None:
        if "floor" not in plan:
            plan = plan | _counts_of_format_2(plan, task)
        self._plan, self._options, self._fixed = plan, task.num_options, fixed
        self._ids = {tuple(state): id_ for id_, state in enumerate(plan["states"].tolist())}
        is_judged = fixed or "chance" in plan
        self._regression = None if is_judged else _Regression(unnest("classifier", plan), task)

    def at(self, features: Features) -> Verdict:
        state, id_ = np.array([features]), self._ids.get(tuple(features), -1)
        tries, completions, recovered, value, patience, stuck = self._pairs(id_)
        if self._fixed:
            affordable, chance = self._fixed(state)[0], np.ones(self._options)
        elif self._regression:
            affordable, chance = self._regression.judge(state[0], tries, completions)
        else:  # the user's classifier was asked about the known states only
            known = self._plan["chance"]
            chance = known[id_] if id_ >= 0 else np.ones(self._options, known.dtype)
            affordable = _above(chance, float(self._plan["threshold"]))
        affordable, floor = affordable | (recovered > 0), float(self._plan["floor"])
        value = np.where(np.isnan(value), np.where(affordable, floor, -np.inf), value)
        informed = bool(value[affordable].max(initial=floor) > floor * (1 - 1e-6))
        return Verdict(affordable, value, chance, patience, stuck, informed)

    def _pairs(self, state: int) -> np.ndarray:
        """[columns of `_UNTRIED`, O] for the state of this id."""
        keys = self._plan["pairs/key"]  # state · O + option, sorted
        own = slice(*keys.searchsorted([state * self._options, (state + 1) * self._options]))
        table = np.array(list(_UNTRIED.values()))[:, None].repeat(self._options, axis=1)
        table[:, keys[own] % self._options] = [self._plan[f"pairs/{x}"][own] for x in _UNTRIED]
        return table


class _Regression:
    """For each option that has ever worked, a logistic regression of completing an intent.

    It has two weights for each value of a feature that the option was tried with: one counts where
    the feature equals that value, and one where it is at least that value.
    """

    def __init__(self, saved: Arrays, task: FeatureTask) -> None:
        self._saved, self._offsets, values = saved, task.offsets, sum(task.sizes)
        self._keys = saved["keys"]  # option · number of values + value, sorted
        option, value = np.divmod(self._keys, values)
        self._worked = np.unique(option)
        self._first_keys = self._worked * values
        feature = option * values + task.offsets.searchsorted(value, side="right")
        self._equal, at_least = saved["weights"]
        total = np.cumsum(at_least)
        self._up_to = total - (total - at_least)[feature.searchsorted(feature)]

    def judge(
        self, state: np.ndarray, tries: np.ndarray, completions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """[O]: which options are affordable, and their chances, given the pairs' own records."""
        prior, weight = 1 / (2 + self._saved["tries"]), float(self._saved["prior_tries"])
        keys = (state + self._offsets)[:, None] + self._first_keys
        place = self._keys.searchsorted(keys, side="right") - 1
        logits = self._up_to[place] + self._equal[place] * (self._keys[place] == keys)
        prior[self._worked] = expit(logits.sum(axis=0))
        shrunk = (completions + weight * prior) / (tries + weight)
        chance = np.maximum(shrunk, completions / (tries + 1))
        return _above(chance, float(self._saved["k"])), chance


class _Networks:
    """Two perceptrons over the features: one for the options' chances, and one for their values.

    A feature of size n enters them as the n − 1 bits "at least 1", "at least 2" and so on.
    """

    def __init__(self, plan: Arrays, task: FeatureTask, fixed: Fixed | None) -> None:
        if "detours" not in plan:
            plan = plan | _networks_of_format_2(plan, task)
        self._plan, self._fixed, self._gain = plan, fixed, float(plan["direct_gain"])
        self._feature = np.repeat(np.arange(len(task.sizes)), np.subtract(task.sizes, 1))
        self._least = np.concatenate([np.arange(1, size) for size in task.sizes])

    def at(self, features: Features) -> Verdict:
        plan, state = self._plan, np.array([features])
        code = (state[:, self._feature] >= self._least).astype(np.float32)
        hidden = self._hidden("chances", code)
        stays = self._linear("chances", "stays", hidden)
        stays += self._gain * self._linear("chances", "direct_stays", code)
        chance, stays = expit(
            np.vstack([self._by_option("chances", code, hidden), stays], dtype=float)
        )
        (value,) = self._by_option("values", code, self._hidden("values", code))
        inside = self._fixed(state)[0] if self._fixed else _above(chance, float(plan["threshold"]))
        affordable = inside | (plan["recovered"] & (value > np.where(inside, value, -np.inf).max()))
        if self._fixed:
            value = np.where(affordable, value, -np.inf)
        with np.errstate(divide="ignore"):
            patience = np.log(float(plan["significance"])) / -np.abs(np.log(stays))
        informed = bool(plan["knows_rewards"])
        return Verdict(affordable, value, chance * informed, patience, plan["stuck"], informed)

    def _linear(self, network: str, layer: str, inputs: np.ndarray) -> np.ndarray:
        weights, bias = (self._plan[f"{network}/weights/{layer}/{x}"] for x in "wb")
        return inputs @ weights + bias

    def _hidden(self, network: str, inputs: np.ndarray) -> np.ndarray:
        layer = 0
        while f"{network}/weights/hidden_{layer}/b" in self._plan:
            inputs = np.maximum(self._linear(network, f"hidden_{layer}", inputs), 0)
            layer += 1
        return inputs

    def _by_option(self, network: str, code: np.ndarray, hidden: np.ndarray) -> np.ndarray:
        """A part of each option's own, one that all share, and a path past the hidden layers."""
        own, shared = (self._linear(network, layer, hidden) for layer in ("own", "shared"))
        return own + shared + self._gain * self._linear(network, "direct", code)


def _above(chance: np.ndarray, k: float) -> np.ndarray:
    """[O]: the options whose chance is above `k`, and the likeliest. With k = 0 it is all."""
    return (chance > (k or -1)) | (np.arange(len(chance)) == chance.argmax())


def _counts_of_format_2(plan: Arrays, task: FeatureTask) -> Arrays:
    """Format 2 had tables of states × options. Each of its affordable pairs stays affordable."""
    keys = np.flatnonzero(plan["affordable"])
    patience = plan["patience"].take(keys)
    pairs = dict.fromkeys(("tries", "completions", "stuck"), np.zeros(len(keys))) | {
        "key": keys,
        "recovered": np.ones(len(keys), bool),
        "value": np.minimum(plan["value"].take(keys), 1e300),
        "patience": np.where(patience < _MOST_PATIENCE, patience, np.inf),
    }
    old = unnest("classifier", plan)
    classifier = _regression_of_format_2(old, task) if old else {}
    return flatten({"pairs": pairs, "floor": -np.inf, "classifier": classifier})


def _regression_of_format_2(old: Arrays, task: FeatureTask) -> dict:
    """Format 2 had weights for all values seen × all options."""
    (worked,) = old["regression/weights"][0].any(axis=0).nonzero()
    return {
        "keys": (worked[:, None] * sum(task.sizes) + old["regression/values"]).ravel(),
        "weights": old["regression/weights"][..., worked].swapaxes(1, 2).reshape(2, -1),
        "tries": old["contexts/tries"].max(axis=0).astype(float),
        "k": old["threshold"],
        "prior_tries": _PRIOR_TRIES,
    }


def _networks_of_format_2(plan: Arrays, task: FeatureTask) -> Arrays:
    """Format 2 took the chance of changing nothing to be that of completing no intent."""
    weights = unnest("chances/weights", plan)
    stays = {f"stays/{x}": -weights[f"own/{x}"] - weights[f"shared/{x}"] for x in "wb"}
    stays |= {f"direct_stays/{x}": -weights[f"direct/{x}"] for x in "wb"}
    nothing = np.zeros(task.num_options)
    added = {"recovered": nothing > 0, "stuck": nothing}
    added |= {"significance": _SIGNIFICANCE, "direct_gain": _DIRECT_GAIN}
    return flatten(added) | nest("chances/weights", stays)
