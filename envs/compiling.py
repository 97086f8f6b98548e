"""Importing modules that Numba compiles, wherever its cache can be written."""

import functools
import os
import tempfile
from importlib import import_module
from types import ModuleType

from .inputs import UsageError


@functools.cache
def import_compiled(name: str) -> ModuleType:
    """Imports a module whose functions Numba compiles and caches.

    Numba refuses if it can write its cache neither in the package nor in the home folder, as under
    `docker run --user`. Then this process and its children get a temporary folder.
    """
    try:
        return import_module(name)
    except RuntimeError as error:
        if "cannot cache" not in str(error):
            raise
    try:
        os.environ["NUMBA_CACHE_DIR"] = _temporary().name
    except OSError as unwritable:
        raise UsageError(
            "Numba needs a folder for compiled code, and none can be written. Name one in the "
            "environment variable NUMBA_CACHE_DIR."
        ) from unwritable
    import_module("numba.core.config").reload_config()
    return import_module(name)


@functools.cache
def _temporary() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="tapm-numba-")
