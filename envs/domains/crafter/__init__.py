"""Crafter, with scripted skills or with none. This package's modules need the extra `crafter`."""

from importlib.util import find_spec

from ...compiling import import_compiled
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
    if not find_spec("crafter"):
        raise UsageError(
            "The env crafter needs the extra of that name, and crafter is not installed. "
            "In tapm's folder, run `pip install '.[crafter]'`, or use `python3 launch.py`."
        )
    for module in ("opensimplex", f"{__package__}.scene"):
        import_compiled(module)
