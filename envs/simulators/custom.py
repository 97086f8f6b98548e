"""Building a domain from a simulator of one's own."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from ..affordances import Intent
from ..inputs import UsageError, check_names, unknown
from ..tables.custom import Follow
from ..tables.gym import check_is_env, check_is_gymnasiums, make_env, stated_limit
from .action_spec import ActionSpec, scripted_actions
from .faults import make_instance
from .following import following, notes_on_model
from .instances import limited
from .objects import MOST_PARAMETERS, Sight
from .observation_spec import ObservationSpec
from .simulator import PURSUIT, FixedSet, Named, Simulator
from .skills import (
    Behaviour,
    Learned,
    LoadedSkill,
    Skill,
    primitive,
    scripted,
    untrained,
    with_parameters,
)
from .wrappers import bounded_actions, switch_off_statistics

MAX_FEATURES, MAX_VALUES, MAX_OPTIONS = 1024, 1_000_000, 4096
WIDEST_ACTION = 1e9  # a wider range stands for no bounds
CONSTANT = "constant"  # the one feature of a domain that was given none
CHANGE = "changes the facts"  # the intent of a world of objects that was given none
DEFAULT_CAP = 100  # on episodes that never end, where no time limit was stated


def from_simulator(
    env: Callable[[], Any] | str,
    *,
    features: Callable[[Any, dict], Mapping[str, Any]] | None = None,
    sizes: Mapping[str, int | Sequence[str]] | None = None,
    objects: Callable[[Any, dict], Mapping[str, str | Sequence[str]]] | None = None,
    facts: Callable[[Any, dict], Any] | None = None,
    goal: Callable[[Any, dict], Any] | None = None,
    options: Mapping[str, Skill | Follow | Learned] | None = None,
    intents: Mapping[str, Intent | Callable[[Named], bool]] | None = None,
    success: Callable[[Named], bool] | None = None,
    primitives: bool = False,
    affordance_sets: Mapping[str, Sequence[str] | Callable[[Named, str], bool]] | None = None,
    discount: float = 0.99,
    max_steps: int | None = None,
    name: str = "custom",
    achievements: Sequence[str] = (),
    recipes: Mapping[str, str] | None = None,
    torso: Callable[[Any], Any] | None = None,
) -> Simulator:
    """A domain from any Gymnasium environment. All but `env` is optional.

    Args:
        env: A function that makes a new environment, or an id. If the function has an argument
            `render_mode`, `tapm play` passes it.
        features: From (observation, info) to a dictionary of small whole numbers. With no
            intents and no options, a run discovers intents, and more features, for itself.
        sizes: For each feature, the number of its values, or their names from 0 up.
        objects: In a world of objects, from (observation, info) to each object's type by its name.
            An object of several types has a list of them.
        facts: From the same to the set of facts that are true, such as ("at", "cup", "dock"), or
            to a dictionary from facts to whole numbers.
        goal: From the same to the facts to make true, or to a dictionary of their wanted values.
            Reaching it is success, and ends the episode.
        options: The options by name. Default: a `Learned` one for each intent or, with no
            intents, one that pursues the reward.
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
        torso: For the learned options' network, a Haiku function from a batch of observations,
            as scaled floats, to an array [batch, K].
    """
    sets = affordance_sets or {}
    sight = _sight(objects, facts, goal, options, sets, primitives)
    if sight and intents is None:
        intents = {CHANGE: Intent(lambda before, option, after: after != before)}
    is_stated = features is not None or sight is not None
    if (features is None) != (sizes is None) or ((intents or success) and not is_stated):
        raise UsageError("Give both features and sizes. Intents and success are stated over them.")
    is_open = options is None and not (intents or primitives or sets)
    has_features = features is not None
    if features is None or sizes is None:
        features, sizes = (lambda observation, info: {CONSTANT: 0}), {CONSTANT: 1}
    check_names(sizes=sizes, options=options or {}, intents=intents or {}, affordance_sets=sets)
    options, intents = _completed(options, intents, primitives)
    for what, function in {"features": features, "success": success, "torso": torso}.items():
        if not (function is None or callable(function)):
            raise UsageError(f"{what} must be a function, not {function!r:.60}.")
    value_names = {key: _value_names(key, x) for key, x in sizes.items() if _lists_names(x)}
    counts: dict[str, Any] = {**sizes, **{key: len(x) for key, x in value_names.items()}}
    check_sizes(counts)
    make = _maker(env)
    learned = {key: x.intent for key, x in options.items() if isinstance(x, Learned)}
    check_is_env(first := make_instance(make))
    with closing(first):
        actions, limit = _actions(first, needs_bounds=bool(learned)), stated_limit(first)
        space, is_masked = getattr(first, "observation_space", None), _is_masked(first)
        switched_off = switch_off_statistics(first)
    limit = limit if max_steps is None else max_steps
    cap = DEFAULT_CAP if limit is None else limit
    if not (0 < discount <= 1 and _is_count(cap)):
        raise UsageError("discount must be above 0 and at most 1, and max_steps be 1, 2, 3, …")
    if primitives and not actions.is_discrete:
        raise UsageError(f"primitives=True needs Discrete actions, not {actions.space!r:.80}.")
    built = [primitive(action) for action in actions.numbered] if primitives else []
    built += [
        _behaviour(key, value, actions, space, int(cap), sight) for key, value in options.items()
    ]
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
    _check_learned(learned, intents, actions, torso)
    observations = ObservationSpec(space) if learned else None
    notes = []
    if observations:
        notes += observations.notes + (observations.notes_on_pictures if is_open else [])
    for key, option in options.items():
        notes += notes_on_model(key, option) if isinstance(option, Follow) else []
    return Simulator(
        name=name,
        make_env=partial(limited, make, int(cap)),
        actions=actions.numbered,
        action_space=actions.space,
        features=features,
        sizes={key: int(size) for key, size in counts.items()},
        options=tuple(built),
        intents={key: _intent(key, value) for key, value in intents.items()},
        success=success,
        discount=discount,
        max_steps=int(cap),
        affordance_sets={key: _fixed_set(key, value, names) for key, value in sets.items()},
        learned={names.index(key): intent or PURSUIT for key, intent in learned.items()},
        observations=observations,
        torso=torso,
        achievements=tuple(achievements),
        recipes={option: str(text) for option, text in (recipes or {}).items()},
        value_names=value_names,
        make_uncapped=make if limit is None else None,
        uncapped_options=tuple(names.index(key) for key, x in options.items() if not x.max_steps),
        default_cap=DEFAULT_CAP,
        is_open=is_open,
        has_features=has_features,
        observation_space=space,
        has_mask_method=is_masked,
        switched_off=tuple(switched_off),
        notes=tuple(notes),
        sight=sight,
    )


def _completed(
    options: Mapping[str, Any] | None, intents: Mapping[str, Any] | None, primitives: bool
) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
    """Fills in the default options and intents, where the user has left them out."""
    if options is None:
        options = {name: Learned(name) for name in intents or ()}
        options = options or ({} if primitives else {"reward": Learned()})
    pursuers = {key for key, x in options.items() if isinstance(x, Learned) and x.intent is None}
    if PURSUIT in (intents or ()):
        raise UsageError(f"The name {PURSUIT!r} is taken by Learned(). Rename your intent.")
    if intents is None and (primitives or len(pursuers) < len(options)):
        intents = {"anything": Intent(lambda before, option, after: True)}
    if pursuers:
        intents = {**(intents or {}), PURSUIT: Intent(lambda _, option, after: option in pursuers)}
    if not intents or not (options or primitives):
        raise UsageError("A domain needs at least one option and one intent.")
    return options, intents


def _actions(env: Any, needs_bounds: bool) -> ActionSpec:
    check_is_gymnasiums("action", env.action_space)
    return ActionSpec(bounded_actions(env)) if needs_bounds else scripted_actions(env.action_space)


def _is_masked(env: Any) -> bool:
    from .info import has_mask_method  # it imports Gymnasium, which takes its time

    return has_mask_method(env)


def _check_learned(
    learned: Mapping[str, Any], intents: Mapping[str, Any], actions: ActionSpec, torso: Any
) -> None:
    for key, intent in learned.items():
        if not (intent is None or (isinstance(intent, str) and intent in intents)):
            raise unknown(f"intent of the option {key!r}:", f"{intent!s:.60}", intents)
    if torso is not None and not learned:
        raise UsageError("A torso is for Learned options, and this domain has none.")
    if learned:
        check_bounded(actions)


def check_bounded(actions: ActionSpec) -> None:
    if not np.all(actions.high - actions.low < WIDEST_ACTION):
        raise UsageError(
            f"Learned options choose among values between an action's bounds, and "
            f"{actions.space!r:.80} has none. Give it some, as with "
            "gymnasium.wrappers.TransformAction."
        )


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
        if hasattr(env, "step"):
            check_is_env(env)
        raise UsageError(
            "Every actor needs an environment of its own. Give from_simulator an id, or a "
            "function that makes one, such as `lambda: Kitchen()`."
        )
    return env


def _behaviour(
    name: str, given: Any, actions: ActionSpec, space: Any, cap: int, sight: Sight | None
) -> Behaviour:
    if isinstance(given, Follow):
        given.check(name)
        return following(name, given, actions, space, cap)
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
    if isinstance(given, LoadedSkill):
        given.check(name, actions, space)
    if not given.parameters:
        return scripted(name, given, cap)
    if not sight:
        raise UsageError(
            f"The skill {name!r} has parameters, so the domain needs objects and facts."
        )
    _check_parameters(name, given)
    return with_parameters(name, given, cap, sight)


def _check_parameters(name: str, skill: Skill) -> None:
    given = skill.parameters
    if not (
        isinstance(given, Mapping)
        and all(isinstance(x, str) and x for x in (*given, *given.values()))
    ):
        raise UsageError(
            f"The parameters of the skill {name!r} must be a dictionary from their names to their "
            f"types, such as {{'x': 'item'}}, not {given!r:.60}."
        )
    if len(given) > MOST_PARAMETERS:
        raise UsageError(
            f"The skill {name!r} has {len(given)} parameters, and the limit is {MOST_PARAMETERS}."
        )
    try:
        inspect.signature(skill.script).bind("observation", "info", *given)
    except TypeError:
        raise UsageError(
            f"The script of the skill {name!r} must take (observation, info, {', '.join(given)})."
        ) from None


def _sight(
    objects: Any, facts: Any, goal: Any, options: Any, sets: Any, primitives: bool
) -> Sight | None:
    """How a world of objects is read, if this is one."""
    if objects is None and facts is None and goal is None:
        return None
    if facts is None:
        raise UsageError("objects and goal are stated by facts. Give facts too.")
    for what, function in {"objects": objects, "facts": facts, "goal": goal}.items():
        if not (function is None or callable(function)):
            raise UsageError(
                f"{what} must be a function of (observation, info), not {function!r:.60}."
            )
    if not (options or primitives) or any(isinstance(x, Learned) for x in (options or {}).values()):
        raise UsageError("A world of objects needs options that are given, as Skill or Follow.")
    if sets:
        raise UsageError(
            "affordance_sets are about features, and cannot go with objects and facts."
        )
    return Sight(objects or (lambda observation, info: {}), facts, goal)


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
