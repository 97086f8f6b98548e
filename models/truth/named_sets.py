"""Fixed sets by name: hand-made, induced by a degree ζ, random, or from a file."""

import re

from ...envs import Affordances, Domain, UsageError
from ...envs.inputs import read_count, unknown
from ..sets import LEARNED, allowed_part, random_set, threshold
from .exact import exact_model, exact_model_is_cheap


def named_set(name: str, domain: Domain, seed: int) -> Affordances:
    """The fixed affordance set that a value of `--affordances` names."""
    return allowed_part(_find(name, domain, seed), domain.task)


def _find(name: str, domain: Domain, seed: int) -> Affordances:
    kind, _, argument = name.partition(":")
    if name in domain.affordance_sets:
        return domain.affordance_sets[name]
    if name == "everything":
        return Affordances.everywhere(domain.num_states, range(domain.num_options))
    if name.lower().endswith(".npz"):
        return _from_file(name, domain)
    if kind == "zeta":
        return _satisfying(argument, domain)
    if kind == "random":
        return random_set(domain.task, _size(argument, domain, seed), seed)
    others = ["random", "random:N", "random:SET", "zeta:X", "FILE.npz"]
    raise unknown("affordance set", name, [LEARNED, "everything", *domain.affordance_sets, *others])


def _size(argument: str, domain: Domain, seed: int) -> int:
    """The number of pairs in the random set `random:argument`."""
    low, high = domain.num_states, domain.num_states * domain.num_options
    if argument[:1].isdecimal() and argument not in domain.affordance_sets:
        if not low <= (size := read_count(argument) or 0) <= high:
            raise UsageError(f"random:N takes {low:,} to {high:,} pairs here, not {argument}.")
        return size
    if argument and argument != LEARNED:
        return named_set(argument, domain, seed).size
    if argument or not domain.affordance_sets:
        raise UsageError(
            "A random set needs a size that is known in advance: write random:N for N pairs, or "
            "random:SET with a fixed set. (random:learned works in --plan-affordances.)"
        )
    return min(affordances.size for affordances in domain.affordance_sets.values())


def _satisfying(argument: str, domain: Domain) -> Affordances:
    """The set of Definition 2 for the domain's intents, with ζ(s, o) = 1 − max_I P(completes I)."""
    if not (re.fullmatch(r"\d*\.?\d+(e-\d+)?", argument) and float(argument) <= 1):
        raise UsageError(f"zeta:X takes a number in [0, 1], such as zeta:0.1, not {argument!r}.")
    if not exact_model_is_cheap(domain):
        raise UsageError(f"zeta:X needs the exact model, and {domain.name} is too large for it.")
    completion = exact_model(domain).completion()
    return Affordances.from_mask(threshold(completion, 1 - float(argument) - 1e-9))


def _from_file(path: str, domain: Domain) -> Affordances:
    loaded = Affordances.load(path)
    if len(loaded.mask) != domain.num_states or loaded.options[-1] >= domain.num_options:
        raise UsageError(
            f"{path} is for another domain: {domain.name} has {domain.num_states:,} states and "
            f"{domain.num_options:,} options."
        )
    if not loaded.mask[domain.actor_starts].any():
        raise UsageError(f"{path} affords nothing in the states where actors start.")
    return loaded
