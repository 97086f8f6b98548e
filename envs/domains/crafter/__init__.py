"""Crafter, with scripted skills or with none. This package's modules need the extra `crafter`."""

import functools
import os
import tempfile
from importlib import import_module
from importlib.util import find_spec

from ...inputs import UsageError
from ...simulators.simulator import Simulator


def crafter(options: int = 22, length: int = 10_000) -> Simulator:
    """Crafter with scripted skills.

    The first 22 `options` are the skills, and any more are variants and useless ones. `length` caps
    an episode.
    """
    _load()
    from .domain import crafter_domain

    return crafter_domain(options, length)


def crafter_screen(length: int = 10_000) -> Simulator:
    """Crafter with only its screen, as symbols, and no skill, feature or intent.

    `length` caps an episode.
    """
    _load()
    from .domain import screen_domain

    return screen_domain(length)


def _load() -> None:
    if missing := [name for name in ("crafter", "numba") if not find_spec(name)]:
        raise UsageError(
            f"The env crafter needs the extra of that name, and {missing[0]} is not installed. "
            "In tapm's folder, run `pip install '.[crafter]'`, or use `python3 launch.py`."
        )
    import_compiled()


def import_compiled() -> None:
    """Imports the modules that Numba compiles: Crafter's noise, and our routes.

    Numba refuses if it can write its cache neither in the package nor in the home folder, as under
    `docker run --user`. Then this process and its children get a temporary folder.
    """
    try:
        _import()
    except RuntimeError as error:
        if "cannot cache" not in str(error):
            raise
        try:
            os.environ["NUMBA_CACHE_DIR"] = _temporary().name
        except OSError as unwritable:
            raise UsageError(
                "Crafter needs a folder for compiled code, and none can be written. Name one in "
                "the environment variable NUMBA_CACHE_DIR."
            ) from unwritable
        import_module("numba.core.config").reload_config()
        _import()


def _import() -> None:
    for module in ("opensimplex", f"{__package__}.scene"):
        import_module(module)


@functools.cache
def _temporary() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="tapm-numba-")
