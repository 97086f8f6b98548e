"""Building the domain of a stored run again, or another to which its model carries over.

To resume, a run needs the very domain that it began with. To act, it needs only one that fits.
"""

import functools
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..envs.fingerprint import TABLE, Outline, difference, fingerprint, in_order_of, outline
from ..envs.inputs import UsageError, from_stored, to_stored, unknown
from ..envs.logs.domain import described_by
from ..envs.logs.tries import Vocabulary
from ..envs.references import (
    LOG,
    absolute_arguments,
    absolute_reference,
    bind,
    file_of,
    function_of,
    is_object,
    name_of,
)
from ..envs.registry import AnyDomain, build_domain
from ..envs.simulators.probes import as_quantities, capped
from ..envs.simulators.simulator import Simulator
from .code import CODE, changed_code, new_place, told
from .migrations.domains import former_tables, read_as_declared
from .rundir import RunDir
from .saved import Origin

VOCABULARY = "log"  # the array of a policy that has the names of its log


def open_with(directory: str | Path, objects: Mapping[str, Any]) -> RunDir:
    """Opens a run, and takes in the code that a user passes again.

    For each setting in `objects`, that is the new place of its file, or the object itself if it was
    defined in a notebook.
    """
    run = RunDir.open(directory)
    places = told[run.path] = {}
    for name, given in objects.items():
        if name not in CODE:
            raise unknown("argument", name, CODE)
        stored = run.settings()[name]
        if isinstance(given, str | Path) and (is_object(stored) or file_of(stored)):
            places[name] = new_place(stored, given)
        elif is_object(stored):
            bind(stored, given)
        elif given != stored:
            raise UsageError(f"This run's {name} is {stored}, and stays so. Leave out {name}=.")
    return run


def open_in(
    directory: str | Path, objects: Mapping[str, Any], env_args: Mapping[str, Any] | None = None
) -> tuple[RunDir, AnyDomain]:
    """Opens a run, with the domain in which its policy or model is to be used.

    That is its own, unless `objects` has an `env` or there are `env_args`. Any other domain is
    refused if it does not fit. The run's own arguments hold only for its own function or file.
    """
    env = objects.get("env")
    run = open_with(directory, {name: x for name, x in objects.items() if name != "env"})
    if env is None and not env_args:
        return run, stored_domain(run)
    if is_from_log(run):  # whatever is carried over is matched by its names, and checked then
        if env is None or (reference := _reference(LOG, env)).startswith(LOG):
            raise UsageError(f"{run.path} has learned from a log. --env can only name a simulator.")
        return run, built_like(run, reference, absolute_arguments(reference, env_args or {}))
    settings = run.settings()
    reference, arguments = _source(run, env, env_args or {})
    is_own = not isinstance(env, AnyDomain) and _is_own(settings["env"], reference)
    if not (needed := run.outline()):  # as in formats 1 to 3
        if env is not None and (is_own or is_object(settings["env"])):
            run = open_with(directory, objects)
        needed = outline(stored_domain(run))
    if env is None:
        check_in_place(run)
        _tell_of_changes(run)
    domain = in_order_of(needed, built_like(run, reference, arguments))
    if isinstance(domain, Simulator) == (TABLE in needed):
        raise UsageError(
            f"The policy does not fit {reference}: only one of the two domains has a table."
        )
    if found := difference(needed, outline(domain), settings.get("discover_more", False)):
        aspect, how = found
        raise UsageError(
            f"The policy does not fit that domain, whose {aspect} are not those of the run's. {how}"
        )
    return run, domain


def is_from_log(run: RunDir) -> bool:
    return run.settings()["env"].startswith(LOG)


def vocabulary_of(run: RunDir) -> Vocabulary:
    """The names in the log that a run has learned from."""
    return Vocabulary.of(run.policy()[VOCABULARY].item())


def origin_in(run: RunDir, domain: AnyDomain, env: Any, env_args: Mapping[str, Any]) -> Origin:
    """That of a policy which was made for another domain than its run's, as `open_in` names it."""
    reference, arguments = _source(run, env, env_args)
    own = {"env": reference, "env_args": to_stored(arguments)}
    summary = run.summary() | {"domain_fingerprint": fingerprint(domain)}
    return Origin(run.settings() | own, summary, outline(domain))


def _source(run: RunDir, env: Any, env_args: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The setting `env` for a domain, and its arguments. The run's own go with its own function."""
    settings = run.settings()
    own = LOG if is_from_log(run) else settings["env"]
    reference = own if env is None else _reference(own, env)
    is_own = own != LOG and not isinstance(env, AnyDomain) and _is_own(own, reference)
    arguments = from_stored(settings.get("env_args", {})) if is_own else {}
    return reference, arguments | absolute_arguments(reference, env_args)


def _reference(own: str, env: Any) -> str:
    """A user's `env` as a setting. A path alone is taken for the new place of the run's file."""
    if not isinstance(env, str | Path):
        if not (callable(env) or isinstance(env, AnyDomain)):
            raise UsageError(
                "env must be a domain, a function that returns one, or a name as for --env, not "
                f"{env!r:.60}. Give an environment to from_simulator first."
            )
        return name_of(env)
    file = file_of(own)
    is_path = file and file.suffix and str(env).endswith(file.suffix)
    return new_place(own, env) if is_path else absolute_reference(str(env))


def _is_own(own: str, reference: str) -> bool:
    """Whether a reference is to the run's own function, map or PDDL file, which may have moved."""
    if function_of(own) or (file_of(own) and file_of(reference)):
        return function_of(own) == function_of(reference)
    return own == reference


def check_in_place(run: RunDir) -> None:
    """Refuses a run whose domain's file is gone, with the remedy."""
    if (file := file_of(run.settings()["env"])) and not file.is_file():
        raise UsageError(
            f"Cannot read {file}: no such file. If it has moved, name its new place with --env, "
            "or from Python with env=."
        )


def built_like(run: RunDir, env: str, env_args: Mapping[str, Any]) -> AnyDomain:
    """Builds any domain with a run's settings for reading one, such as its bins and its cap."""
    stored = run.settings().get
    domain = build_domain(env, env_args, stored("bins", 0), stored("counts"))
    reading = stored("as_declared", False), stored("quantities", False)
    return shaped(domain, stored("episode_cap"), *reading)


def shaped(
    domain: AnyDomain, episode_cap: int | None, as_declared: bool = False, quantities: bool = False
) -> AnyDomain:
    """Applies the settings that change a simulator once it is built.

    An `episode_cap` of 0 stands for the simulator's default. A table is returned as it is.
    """
    if not isinstance(domain, Simulator):
        return domain
    domain = domain if episode_cap is None else capped(domain, episode_cap or domain.default_cap)
    domain = read_as_declared(domain) if as_declared else domain
    return as_quantities(domain) if quantities else domain


def check_unchanged(domain: AnyDomain, env: str, stored: str | None) -> None:
    """Refuses a domain whose fingerprint is not the one that its run has `stored`."""
    if stored and stored not in map(fingerprint, (domain, *former_tables(domain))):
        if env.startswith(LOG):
            raise UsageError(f"{env} has changed since this run began. Start a new run.")
        raise UsageError(
            f"{env} is not the domain that this run began with: its dynamics, spaces, features, "
            "options, intents, success, discount or step cap differ. Restore it, or start a new "
            "run."
        )


def stored_outline(run: RunDir) -> Outline:
    """The outline of a run's domain.

    Runs of formats 1 to 3 did not store one. For them it is taken from the domain, and is empty if
    that can no longer be built.
    """
    with suppress(UsageError):
        return run.outline() or outline(stored_domain(run))
    return {}


def stored_domain(run: RunDir) -> AnyDomain:
    """Builds a run's domain again from its settings, and refuses it if it has changed since.

    A log is not read again, so it may have grown or gone.
    """
    if is_from_log(run):
        return described_by(vocabulary_of(run), float(run.policy()["discount"]))
    check_in_place(run)
    settings = run.settings()
    arguments = from_stored(settings.get("env_args", {}))
    domain = built_like(run, settings["env"], arguments)
    check_unchanged(domain, settings["env"], run.summary()["domain_fingerprint"])
    _tell_of_changes(run)
    return domain


def _tell_of_changes(run: RunDir) -> None:
    for note in changed_code(run):
        _tell(note)


@functools.cache
def _tell(note: str) -> None:
    """Prints a note, but only once in a process."""
    print(f"Note: {note}", file=sys.stderr)
