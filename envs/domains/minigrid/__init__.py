"""MiniGrid's tasks, with learned options. This package's modules need the extra `minigrid`."""

from importlib.util import find_spec
from typing import Any

from ...inputs import UsageError
from ...simulators.simulator import Simulator


def minigrid(env_id: str, /, **arguments: Any) -> Simulator:
    """The domain of `minigrid:ID`. The `arguments` go to the task's class."""
    if not find_spec("minigrid"):
        raise UsageError(
            "minigrid:ID needs the extra minigrid, which is not installed. In tapm's folder, run "
            "`pip install '.[minigrid]'`, or use `python3 launch.py`."
        )
    from .domain import minigrid_domain

    return minigrid_domain(env_id, arguments)
