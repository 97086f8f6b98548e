"""From the value of `--env` to a domain."""

import inspect
import re
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from .domain import Domain
from .domains import taxi
from .domains.crafter import crafter, crafter_screen
from .domains.four_rooms import four_rooms
from .domains.minigrid import minigrid
from .domains.pddl import pddl
from .inputs import UsageError, unknown
from .logs.domain import log
from .references import LOG, PDDL, is_object, is_reference, load_reference, user_code_error
from .simulators.faults import ERRORS, make_instance
from .simulators.no_code import gym_simulator
from .simulators.probes import capped, find_cap
from .simulators.simulator import Simulator
from .tables.gym import for_minigrid, has_table, make_env
from .tables.no_code import gym_domain, made

AnyDomain = Domain | Simulator

DEFAULT_ENV = "taxi"
PAPER_ENV = "taxi-paper"

_SIZED = re.compile(r"taxi-(\d{1,9})")
_NAMED: dict[str, Callable[..., AnyDomain]] = {
    "taxi": taxi.taxi,
    "taxi-paper": taxi.taxi_paper,
    "taxi-rainy": taxi.taxi_rainy,
    "four-rooms": four_rooms,
    "crafter": crafter,
    "crafter-screen": crafter_screen,
}


def make_domain(env: str = DEFAULT_ENV, /, **env_args: Any) -> Any:
    """The `Domain` or `Simulator` that `--env` and `--env-args` name.

    Args:
        env: Such as "taxi", "gym:ID" or "FILE.py:FUNCTION".
        env_args: Arguments of that domain.
    """
    domain = build_domain(env, env_args)
    if isinstance(domain, Simulator) and (cap := find_cap(domain)):
        return capped(domain, cap)
    return domain


def build_domain(
    env: str,
    env_args: Mapping[str, Any],
    bins: int = 0,
    counts: bool | None = None,
) -> AnyDomain:
    """Builds a domain as `make_domain` does, but does not probe for a cap on its episodes.

    `bins` and `counts` are a run's settings of those names, which say how a `gym:ID` is counted.
    """
    build = _builder(env, bins, counts)
    parameters = inspect.signature(build).parameters
    if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters.values()):
        for key in env_args.keys() - parameters.keys():
            raise unknown(f"argument of {env}:", key, parameters or ["(it takes none)"])
    try:
        domain = build(**env_args)
    except ERRORS as error:
        if is_reference(env) and not is_object(env):
            raise user_code_error(Path(env.rpartition(":")[0]).absolute(), error) from error
        if isinstance(error, TypeError) and env_args:
            raise UsageError(f"{env} cannot use the arguments {env_args}: {error}") from error
        raise
    if not isinstance(domain, AnyDomain):
        raise UsageError(
            f"{env} returned a {type(domain).__name__}. It must return a Domain or a Simulator, as "
            "from_gymnasium and from_simulator of tapm.envs build them."
        )
    return domain


def is_built_in(env: str) -> bool:
    return env in _NAMED or bool(_SIZED.fullmatch(env))


def runs_no_foreign_code(env: str) -> bool:
    """Whether building the domain runs only our code, our extras' or Gymnasium's toy text."""
    if env.startswith("gym:"):
        import gymnasium

        spec = gymnasium.registry.get(env.removeprefix("gym:"))
        return spec is not None and str(spec.entry_point).startswith("gymnasium.envs.toy_text")
    if env.startswith("minigrid:"):
        return env.count(":") == 1
    return not is_reference(env)


def _builder(env: str, bins: int, counts: bool | None) -> Callable[..., object]:
    """The function that builds the domain named `env` from its `--env-args`."""
    if env in _NAMED:
        return _NAMED[env]
    if sized := _SIZED.fullmatch(env):
        return partial(taxi.taxi_square, int(sized[1]))
    if env.startswith("gym:"):
        return partial(_gym, env.removeprefix("gym:"), bins, counts)
    if env.startswith("minigrid:"):
        return partial(minigrid, env.removeprefix("minigrid:"))
    if env.startswith(PDDL):
        return partial(pddl, env.removeprefix(PDDL))
    if env.startswith(LOG):
        return partial(log, env.removeprefix(LOG))
    if is_reference(env):
        function = load_reference(env)
        if isinstance(function, AnyDomain):
            return lambda: function
        if not callable(function):
            raise UsageError(f"{env} must be a function that returns a Domain.")
        return function
    if env.lower().endswith(".txt"):
        return partial(taxi.taxi_from_file, Path(env))
    if env.lower().endswith("pddl") and "." in env:
        raise UsageError(f"Unknown env {env!r}. Write {PDDL}{env}.")
    if env.lower().endswith((".csv", ".tsv", ".jsonl")):
        raise UsageError(f"Unknown env {env!r}. Write {LOG}{env}.")
    if re.fullmatch(r"\S+-v\d+", env):
        own = ", or taxi for the paper's options" if env.startswith("Taxi") else ""
        forms = for_minigrid(env) or f"gym:{env} for Gymnasium's{own}"
        raise UsageError(f"Unknown env {env!r}. Write {forms}.")
    forms = "taxi-N", "MAP.txt", "gym:ID", "minigrid:ID", "pddl:DOMAIN.pddl", "log:FILE"
    raise unknown("env", env, [*_NAMED, *forms, "FILE.py:FUNCTION"])


def _gym(env_id: str, bins: int, counts: bool | None, /, **kwargs: Any) -> AnyDomain:
    """The domain of `gym:ID`: a table if the environment states one, and else a simulator."""
    arguments = dict(kwargs)
    env, definition = make_instance(partial(made, env_id, arguments))
    with closing(env):  # before the next is made, as some allow only one at a time
        is_table = has_table(env)
    if is_table:
        return gym_domain(env_id, **kwargs)
    return gym_simulator(env, partial(make_env, env_id, **arguments), bins, counts, **definition)
