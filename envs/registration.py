"""Whether a Gymnasium id that this process knows is known to a new one."""

import importlib
import subprocess
import sys
from contextlib import suppress

# Like a node, it finds no module in the working directory or beside the calling script.
_LOOK_UP = """
import sys
del sys.path[0]
import gymnasium, importlib
importlib.import_module(sys.argv[1] or "gymnasium")
gymnasium.spec(sys.argv[2])
"""


def registration_obstacle(env: str) -> str | None:
    """Why the nodes of a run, which are new processes, cannot make `gym:ID`; None if they can."""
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
