"""A place for the code that Numba compiles for Crafter's noise and for our routes."""

import functools
import os
import tempfile
from importlib import import_module

from ...inputs import UsageError


def import_compiled() -> None:
    """Numba refuses where neither the package nor the home folder can be written, as under
    `docker run --user`. Then this process and its children get a temporary folder."""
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
    for module in ("opensimplex", f"{__package__}.routes"):
        import_module(module)


@functools.cache
def _temporary() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="tapm-numba-")
