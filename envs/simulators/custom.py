"""Building a domain from a simulator of one's own."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from numbers import Real
from typing import Any

from ..inputs import UsageError, check_names, unknown
from ..intents import Intent
from ..tables.custom import Follow
from ..tables.gym import check_is_gymnasiums, make_env, stated_limit
from .coding import Coding
from .faults import make_instance
from .instances import limited
from .lengths import GENEROUS_CAP
from .simulator import FixedSet, Named, Simulator
from .skills import Behaviour, Learned, Skill, following, primitive, scripted, untrained

MAX_FEATURES, MAX_VALUES, MAX_OPTIONS = 1024, 1_000_000, 4096
FORMER_CAP = 100  # of release 1.0, where no time limit was stated


def from_simulator(
    env: Callable[[], Any] | str,
    *,
    features: Callable[[Any, dict], Mapping[str, Any]],
    sizes: Mapping[str, int | Sequence[str]],
    options: Mapping[str, Skill | Follow | Learned],
    intents: Mapping[str, Intent | Callable[[Named], bool]],
    success: Callable[[Named], bool] | None = None,
    primitives: bool = False,
    affordance_sets: Mapping[str, Sequence[str] | Callable[[Named, str], bool]] | None = None,
    discount: float = 0.99,
    max_steps: int | None = None,
    name: str = "custom",
    achievements: Sequence[str] = (),
    recipes: Mapping[str, str] | None = None,
) -> Simulator:
    """A domain from a Gymnasium environment with discrete actions. It needs no table.

    Args:
        env: A function that makes a new environment, or an id. If the function has an argument
            `render_mode`, `tapm play` passes it.
        features: From (observation, info) to a dictionary of small whole numbers.
        sizes: For each feature, the number of its values, or their names from 0 up.
        options: The options by name.
        intents: By name, an `Intent`, or a predicate of the final features.
        success: A predicate of the features with which an episode ends.
        primitives: Whether to add each action as a one-step option, `action_N`.
        affordance_sets: Named sets, each a list of options or a predicate of (features, option).
        discount: γ.
        max_steps: The cap on options and episodes. Default: the environment's time limit, or
            else the run's `episode_cap`.
        name: Shown in progress lines and reports.
        achievements: Features that count as achieved if they are not zero when an episode ends.
        recipes: What each option truly needs, in words. The report shows it; no agent sees it.
    """
    sets = affordance_sets or {}
    check_names(sizes=sizes, options=options, intents=intents, affordance_sets=sets)
    if not intents or not (options or primitives):
        raise UsageError("A domain needs at least one option and one intent.")
    for what, function in (("features", features), ("success", success or bool)):
        if not callable(function):
            raise UsageError(f"{what} must be a function, not {function!r:.60}.")
    value_names = {key: _value_names(key, x) for key, x in sizes.items() if _lists_names(x)}
    counts: dict[str, Any] = {**sizes, **{key: len(x) for key, x in value_names.items()}}
    check_sizes(counts)
    make = _maker(env)
    with closing(_checked(make_instance(make))) as first:
        actions, limit = discrete_actions(first), stated_limit(first)
        space = getattr(first, "observation_space", None)
    limit = limit if max_steps is None else max_steps
    cap = GENEROUS_CAP if limit is None else limit
    if not (0 < discount <= 1 and _is_count(cap)):
        raise UsageError("discount must be above 0 and at most 1, and max_steps be 1, 2, 3, …")
    built = [primitive(action) for action in actions] if primitives else []
    built += [_behaviour(key, value, actions, int(cap)) for key, value in options.items()]
    names = [option.name for option in built]
    if len(set(names)) < len(names):
        raise UsageError("With primitives=True the names action_N are taken. Rename your option.")
    if len(names) > MAX_OPTIONS:
        raise UsageError(f"There are {len(names):,} options, and the limit is {MAX_OPTIONS:,}.")
    for feature in set(achievements) - set(sizes):
        raise unknown("feature in achievements:", str(feature), sizes)
    check_names(recipes=recipes or {})
    for option in set(recipes or {}) - set(names):
        raise unknown("option in recipes:", option, names)
    learned = {key: x.intent for key, x in options.items() if isinstance(x, Learned)}
    for key, intent in learned.items():
        if not (isinstance(intent, str) and intent in intents):
            raise unknown(f"intent of the option {key!r}:", f"{intent!s:.60}", intents)
    return Simulator(
        name=name,
        make_env=partial(limited, make, int(cap)),
        actions=actions,
        features=features,
        sizes={key: int(size) for key, size in counts.items()},
        options=tuple(built),
        intents={key: _intent(key, value) for key, value in intents.items()},
        success=success,
        discount=discount,
        max_steps=int(cap),
        affordance_sets={key: _fixed_set(key, value, names) for key, value in sets.items()},
        learned={names.index(key): intent for key, intent in learned.items()},
        coding=Coding(space, [int(size) for size in counts.values()]) if learned else None,
        achievements=tuple(achievements),
        recipes={option: str(text) for option, text in (recipes or {}).items()},
        value_names=value_names,
        make_uncapped=make if limit is None else None,
        former_cap=FORMER_CAP,
    )


def discrete_actions(env: Any) -> range:
    from gymnasium.spaces import Box, Discrete

    space = env.action_space
    check_is_gymnasiums("action", space)
    if not isinstance(space, Discrete):
        kind = "continuous" if isinstance(space, Box) else "not discrete"
        raise UsageError(
            f"The environment's actions are {kind}: its action space is {space!r:.80}. tapm needs "
            "a Discrete one; a gymnasium.ActionWrapper can offer a few of them by number."
        )
    return range(int(space.start), int(space.start + space.n))


def check_sizes(sizes: Mapping[str, Any]) -> None:
    if not 1 <= len(sizes) <= MAX_FEATURES:
        raise UsageError(f"A domain has 1 to {MAX_FEATURES:,} features, not {len(sizes):,}.")
    for name, size in sizes.items():
        if not _is_count(size):
            raise UsageError(f"The size of {name!r} must be 1, 2, 3, …, not {size!r:.60}.")
    if (total := sum(sizes.values())) > MAX_VALUES:
        raise UsageError(f"The features' sizes sum to {total:,}, and the limit is {MAX_VALUES:,}.")


def _lists_names(size: Any) -> bool:
    return isinstance(size, Sequence) and not isinstance(size, str)


def _value_names(feature: str, names: Any) -> tuple[str, ...]:
    if not (names and all(isinstance(x, str) for x in names) and len(set(names)) == len(names)):
        raise UsageError(
            f"The values of {feature!r} must be named by different strings, not {names!r:.60}."
        )
    return tuple(names)


def _is_count(value: Any) -> bool:
    return isinstance(value, Real) and float(value).is_integer() and float(value) >= 1


def _maker(env: Any) -> Callable[[], Any]:
    if isinstance(env, str):
        return partial(make_env, env)
    if not callable(env):
        raise UsageError(
            "Every actor needs an environment of its own. Give from_simulator an id, or a "
            "function that makes one, such as `lambda: Kitchen()`."
        )
    return env


def _checked(env: Any) -> Any:
    import gymnasium

    if not isinstance(env, gymnasium.Env):
        raise UsageError(
            f"The environment is a {type(env).__module__}.{type(env).__name__}, which is no "
            "gymnasium.Env. The package Shimmy adapts one that was written for the old `gym`."
        )
    return env


def _behaviour(name: str, given: Any, actions: range, cap: int) -> Behaviour:
    if isinstance(given, Follow):
        given.check(name)
        return following(name, given, actions, cap)
    if isinstance(given, Learned):
        if not _is_count(given.max_steps):
            raise UsageError(f"max_steps of the option {name!r} must be 1, 2, 3, …")
        return untrained(name, given, actions)
    if not (isinstance(given, Skill) and callable(given.script)):
        hint = f" Write Skill({given.__name__})." if inspect.isfunction(given) else ""
        kinds = "a Skill of a function, a Follow or a Learned"
        raise UsageError(f"Option {name!r} must be {kinds}.{hint}")
    if given.max_steps is not None and not _is_count(given.max_steps):
        raise UsageError(f"max_steps of the skill {name!r} must be 1, 2, 3, …")
    return scripted(name, given, cap)


def _intent(name: str, given: Any) -> Intent:
    if isinstance(given, Intent):
        return given
    if not callable(given):
        raise UsageError(f"Intent {name!r} must be an Intent, or a predicate of the features.")
    return Intent(lambda before, option, after: given(after))  # pyright: ignore[reportArgumentType]


def _fixed_set(name: str, given: Any, options: list[str]) -> FixedSet:
    if callable(given):
        return given  # pyright: ignore[reportReturnType]
    for option in set(given) - set(options):
        raise unknown(f"option in the set {name!r}:", option, options)
    if not given:
        raise UsageError(f"The affordance set {name!r} is empty.")
    return frozenset(given)
