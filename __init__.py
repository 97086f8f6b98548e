"""Temporally abstract partial models: options, affordances, and planning with both."""

import importlib
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    if name in ("agents", "analysis", "envs", "models", "programs"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
