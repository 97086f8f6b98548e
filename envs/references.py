"""How the settings name a user's code, and how each process finds that code again.

A reference is FILE.py:NAME, pddl:FILE, log:FILE, the name of an object that only one process has,
or a Gymnasium id.
"""

import importlib
import importlib.util
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .inputs import UsageError, unknown

PREFIX = "object:"
PDDL, LOG = "pddl:", "log:"

_known: dict[str, Any] = {}

# Like a node, it finds no module in the working directory or beside the calling script.
_LOOK_UP = """
import sys
del sys.path[0]
import gymnasium, importlib
importlib.import_module(sys.argv[1] or "gymnasium")
gymnasium.spec(sys.argv[2])
"""


def is_object(name: str) -> bool:
    """Whether a setting names an object that only one process has, as one from a notebook."""
    return name.startswith(PREFIX)


def name_of(given: Any) -> str:
    """Registers an object, and returns the name that stands for it in the settings.

    The name has a random suffix, so two classes that are called alike get different names.
    """
    for name, known in _known.items():
        if known is given:
            return name
    label = getattr(given, "__name__", None) or getattr(given, "name", type(given).__name__)
    _known[name := f"{PREFIX}{label}-{uuid.uuid4().hex[:6]}"] = given
    return name


def function_of(reference: str) -> str:
    """The name in FILE.py:NAME, or that of a registered object. Other references have none."""
    if is_object(reference):
        return reference.removeprefix(PREFIX).rpartition("-")[0]
    return reference.rpartition(":")[2] if ".py:" in reference else ""


def bind(name: str, given: Any) -> None:
    """Makes a stored name stand for an object that the user has passed again."""
    _known[name] = given


def _find(name: str) -> Any:
    if name not in _known:
        raise UsageError(
            f"{name} was defined in a notebook or script, so this process does not have it. From "
            "Python, pass it again, as in resume(directory, env=..., model=...) or "
            "load_policy(directory, env=...). For commands, define it in a file, and start a new "
            "run with FILE.py:NAME."
        )
    return _known[name]


def is_reference(name: str) -> bool:
    """Whether `name` is an object's, or has the form `path/to/file.py:attribute`."""
    return is_object(name) or ".py:" in name or name.endswith(".py")


def prefix_of(name: str) -> str:
    """The `PDDL` or `LOG` before the path of a file of data. Other names have none."""
    return next((x for x in (PDDL, LOG) if name.startswith(x)), "")


def file_of(name: str) -> Path | None:
    """The file of code, of a domain or of an affordance set that a setting names, if any."""
    if is_object(name):
        return None
    if prefix := prefix_of(name):
        return Path(name.removeprefix(prefix))
    if ".py:" in name:
        return Path(name.rpartition(":")[0])
    return Path(name) if name.lower().endswith((".py", ".txt", ".npz")) else None


def absolute_reference(name: str) -> str:
    """`name` with the file in it, if any, made absolute, so that it holds in every process."""
    if prefix := prefix_of(name):
        return prefix + _absolute(name.removeprefix(prefix))
    return _absolute(name) if file_of(name) else name


def absolute_arguments(env: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of a domain, with those that are known to be paths made absolute."""
    return with_paths(env, arguments, _absolute)


def with_paths(
    env: str, arguments: Mapping[str, Any], change: Callable[[str], str]
) -> dict[str, Any]:
    """The arguments of a domain, with `change` applied to each that is known to be a path."""
    if not (env.startswith(PDDL) and (problems := arguments.get("problems"))):
        return dict(arguments)
    if isinstance(problems, list | tuple):
        return {**arguments, "problems": [change(str(x)) for x in problems]}
    return {**arguments, "problems": change(str(problems))}


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())


def load_reference(reference: str) -> Any:
    """Imports `path/to/file.py:attribute`. The file may import the modules beside it."""
    if is_object(reference):
        return _find(reference)
    file, _, attribute = reference.rpartition(":")
    if not file.endswith(".py"):
        raise UsageError(f"{reference} names nothing in the file. Write {reference}:NAME.")
    path = Path(file).absolute()
    spec = importlib.util.spec_from_file_location(f"_tapm_user_{path.stem}", path)
    if spec is None or spec.loader is None or not path.is_file():
        raise UsageError(f"Cannot read {path}: no such file.")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise user_code_error(path, error) from error
    if not hasattr(module, attribute):
        names = [name for name, value in vars(module).items() if callable(value)]
        raise unknown(f"name in {path.name}:", attribute, names)
    return getattr(module, attribute)


def own_class(reference: str, what: str, methods: Iterable[str]) -> Any:
    """Loads a user's class, and refuses it unless it has the `methods` to serve as `what`."""
    found = load_reference(reference)
    for method in methods:
        if not hasattr(found, method):
            raise UsageError(f"{reference} cannot be {what}: it has no method {method}.")
    return found


def user_code_error(path: Path, error: BaseException) -> UsageError:
    """Turns an error into a `UsageError` that points at its last line in the user's file."""
    where, frame = str(path), error.__traceback__
    while frame is not None:
        if frame.tb_frame.f_code.co_filename == str(path):
            where = f"{path}, line {frame.tb_lineno}"
        frame = frame.tb_next
    kind = "" if isinstance(error, UsageError) else f"{type(error).__name__}: "
    return UsageError(f"{where}: {kind}{error}")


def registration_obstacle(env: str) -> str | None:
    """Why the nodes of a run cannot make `gym:ID`, or None if they can.

    The nodes are new processes, so they lack an id that the calling script has registered. A new
    process is asked to look the id up.
    """
    if not env.startswith("gym:"):
        return None
    import gymnasium

    env_id = env.removeprefix("gym:")
    module, _, name = env_id.rpartition(":")
    with suppress(Exception):  # making it will say what is wrong
        importlib.import_module(module or "gymnasium")
    versions = [x for x in gymnasium.registry if name in (x, x.rpartition("-v")[0])]
    if not versions:
        return None
    look_up = [sys.executable, "-c", _LOOK_UP, module, versions[-1]]
    if subprocess.run(look_up, capture_output=True).returncode == 0:
        return None
    return (
        f"The nodes of a run are new processes, and those do not know {env_id}. Either write "
        f'runtime="inline", or move the call of gymnasium.register into a module on PYTHONPATH, '
        f'say my_envs.py, and write env="gym:my_envs:{name}".'
    )
