"""Crafter, with scripted skills or with none. This package's modules need the extra `crafter`."""

from importlib.util import find_spec

from ...inputs import UsageError
from ...simulators.simulator import Simulator
from .compiling import import_compiled


def crafter(options: int = 22, length: int = 10_000) -> Simulator:
    """`options` beyond the 22 skills are variants and useless ones. `length` caps an episode."""
    _load()
    from .domain import crafter_domain

    return crafter_domain(options, length)


def crafter_screen(length: int = 10_000) -> Simulator:
    """Only the screen, as symbols: no skill, feature or intent. `length` caps an episode."""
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
