"""Settings, runtimes and the command line. Importing this loads neither JAX nor TensorFlow."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import Config, make_config, make_program, resume, run

__all__ = ["Config", "make_config", "make_program", "resume", "run"]


def __getattr__(name: str) -> Any:
    # On demand, because thread budgets must be set before NumPy is imported.
    if name in __all__:
        return getattr(importlib.import_module(".api", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
