"""Loading Reverb for our own nodes, without TensorFlow's Python package.

That package takes seconds to import. Reverb's server and client need only its shared library and
its protocol buffers: the rest serves type annotations, signatures and datasets, and we use none.
Both versions are pinned, so what Reverb imports cannot change.
"""

import ctypes
import sys
from importlib import import_module, util
from pathlib import Path
from types import ModuleType
from typing import Any

_UNUSED = (
    "tensorflow",
    "tensorflow.compat",
    "tensorflow.compat.v1",
    "tensorflow.python.framework",
    "tensorflow.python.saved_model",
    "reverb.tf_client",
    "reverb.timestep_dataset",
    "reverb.trajectory_dataset",
)
_VERSION_CHECK = "reverb.platform.default.ensure_tf_install"  # `launchpad_obstacle` has done it


class _NotLoaded:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise ImportError("tapm's nodes load Reverb without its datasets and signatures.")


class _Placeholder(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return _NotLoaded


def import_reverb() -> None:
    """A user's code can still import TensorFlow afterwards, and gets the real one."""
    spec = None if {"reverb", "tensorflow"} & sys.modules.keys() else util.find_spec("tensorflow")
    if spec is None:
        import_module("reverb")
        return
    folder = Path(str(spec.origin)).parent
    ctypes.CDLL(str(folder / "libtensorflow_framework.so.2"))
    placeholders = {name: _Placeholder(name) for name in (*_UNUSED, _VERSION_CHECK)}
    vars(placeholders["tensorflow"]).update(__path__=[str(folder)], __version__="2.8")
    vars(placeholders["tensorflow"]).update(compat=placeholders["tensorflow.compat"])
    vars(placeholders["tensorflow.compat"]).update(v1=placeholders["tensorflow.compat.v1"])
    vars(placeholders[_VERSION_CHECK]).update(ensure_tf_version=lambda: None)
    sys.modules.update(placeholders)
    try:
        import_module("reverb")
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "tensorflow"]:
            del sys.modules[name]
