"""What this machine can run, how Launchpad and Reverb are loaded, and what makes them run well."""

import ctypes
import functools
import os
import re
import socket
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module, metadata, util
from pathlib import Path
from types import ModuleType
from typing import Any

from platformdirs import user_cache_path

LIBPYTHON = "libpython3.10.so.1.0"
_TENSORFLOWS = ("tensorflow", "tensorflow-cpu", "tensorflow-gpu", "tf-nightly", "tf-nightly-cpu")
_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PJRT_NPROC")
_CACHE = "JAX_COMPILATION_CACHE_DIR"
_WITHOUT_ONEDNN = "--xla_disable_hlo_passes=onednn-contraction-rewriter"
_CACHE_ERROR = re.compile(r"Error \w+ persistent compilation cache entry for '(.*?)'")
_OUR_POOLS = "TAPM_THREADS"  # tells later calls, and child processes, which values were ours

# Reverb imports these modules, and `import_reverb` gives it placeholders for them.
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


@functools.cache
def launchpad_obstacle() -> str | None:
    """Why Launchpad and Reverb cannot be used here, if they cannot."""
    if not (util.find_spec("launchpad") and util.find_spec("reverb")):
        if sys.version_info[:2] == (3, 10) and sys.platform == "linux":
            return "dm-launchpad and dm-reverb are not installed (they need x86-64)"
        return "Launchpad and Reverb exist only for Python 3.10 on Linux x86-64"
    for name in _TENSORFLOWS:
        with suppress(metadata.PackageNotFoundError):
            if not (version := metadata.version(name)).startswith("2.8."):
                return (
                    f"Launchpad and Reverb link to TensorFlow 2.8, and {name} {version} is "
                    "installed; give tapm an environment of its own"
                )
    if not find_libpython():
        return (
            f"Launchpad and Reverb need {LIBPYTHON}, which this Python lacks; install the package "
            "libpython3.10, or use a Python from uv or conda-forge, or one built with "
            "--enable-shared"
        )
    return None


def load_launchpad(for_node: bool = False) -> None:
    """Imports Reverb and Launchpad, or raises a `UsageError` that says what to do.

    `for_node` leaves out TensorFlow's Python package, which our own nodes do not need.
    """
    find_libpython()
    try:
        if for_node:
            import_reverb()
        for module in ("reverb", "launchpad"):
            import_module(module)
    except Exception as error:  # a wrong TensorFlow, protobuf or NumPy each raise another kind
        from ..envs.inputs import UsageError  # it brings NumPy, which must wait for `tune`

        first = str(error).strip().partition("\n")[0]
        raise UsageError(
            f"Launchpad and Reverb do not load here ({first}). They need {LIBPYTHON}, "
            "tensorflow-cpu 2.8.4, protobuf below 3.20 and NumPy 1: install tapm in an environment "
            "of its own, or use --runtime inline."
        ) from error


def tune(threads: int | None = None) -> None:
    """Sets thread budgets and quiets logs, unless the user has chosen. Call before JAX starts.

    Without `threads`, the budget stays what a launcher has made it, or becomes 1.
    """
    _budget_threads(threads)
    _place_compiled_code()
    defaults = {
        "JAX_CPU_ENABLE_ASYNC_DISPATCH": "false",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "JAX_COMPILATION_CACHE_MAX_SIZE": str(2**27),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0.05",
        "TF_CPP_MIN_LOG_LEVEL": "3",
        "GRPC_VERBOSITY": "NONE",
        "grpc_proxy": "",  # or the nodes would try to reach Reverb through `http_proxy`
    }
    for name, value in defaults.items():
        os.environ.setdefault(name, value)
    _watch_compiled_code()
    if metadata.version("jaxlib").startswith("0.6."):  # later ones abort on a flag that has gone
        _choose_xla_runtime()


def warm_up_blas() -> None:
    """Makes later matrix products up to three times as fast, with the same results.

    Products of middling size are slow until a wider one has touched more of OpenBLAS's buffer.
    The likely cause is that its kernels prefetch from pages that are not mapped yet.
    """
    import numpy as np  # which must wait for `tune`

    np.matmul(np.ones((2, 1024)), np.ones((1024, 512)))


def _choose_xla_runtime() -> None:
    """Chooses XLA's older runtime, on which loops of small updates are several times faster.

    That runtime hands larger products to oneDNN, which gains nothing at our sizes, and ends the
    process on some: a wide layer on a batch of one is an illegal instruction.
    """
    flags = os.environ.get("XLA_FLAGS", "").split()
    if not any("xla_cpu_use_thunk_runtime" in flag for flag in flags):
        flags.append("--xla_cpu_use_thunk_runtime=false")
    if _WITHOUT_ONEDNN not in flags:
        flags.append(_WITHOUT_ONEDNN)
    os.environ["XLA_FLAGS"] = " ".join(flags)


def _budget_threads(threads: int | None) -> None:
    """Sets the size of each thread pool that the user has not set."""
    before, *pools = os.environ.get(_OUR_POOLS, "1").split()
    ours = [x for x in _POOLS if x not in os.environ or (x in pools and os.environ[x] == before)]
    count = str(threads or before)
    os.environ.update(dict.fromkeys(ours, count) | {_OUR_POOLS: " ".join([count, *ours])})
    if count != before and "OPENBLAS_NUM_THREADS" in ours:
        from threadpoolctl import threadpool_limits

        threadpool_limits(int(count), "blas")  # NumPy read the variable when it was imported


def _place_compiled_code() -> None:
    """Gives JAX's cache a folder for this host, its threads, and any limit on oneDNN.

    A cluster's hosts share their home. And compiled code holds buffers sized for oneDNN's threads
    and instructions, which JAX's keys leave out: with more of either, it corrupts memory.
    """
    before = os.environ.get(_CACHE, str(user_cache_path("tapm")))
    if not before:  # the user wants none
        return
    root = Path(before).parent if Path(before).name.startswith("for-") else Path(before)
    limits = map(os.environ.get, ("PJRT_NPROC", "ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA"))
    os.environ[_CACHE] = str(root / "-".join(["for", socket.gethostname(), *filter(None, limits)]))
    jax = sys.modules.get("jax")
    if jax and jax.config.jax_compilation_cache_dir != os.environ[_CACHE]:
        # It has read another folder, and may have started its threads before or after the change.
        jax.config.update("jax_enable_compilation_cache", False)


def _watch_compiled_code() -> None:
    """Has JAX's warnings of a damaged, full or read-only cache start a repair."""
    warnings.filterwarnings("always", _CACHE_ERROR.pattern)
    if getattr(warnings.showwarning, "func", None) is not _mend_or_show:
        warnings.showwarning = functools.partial(_mend_or_show, warnings.showwarning)


def _mend_or_show(show: Callable[..., None], message: Warning | str, *args: Any) -> None:
    """Shows a warning, unless it is of JAX's cache: then it removes the entries at fault.

    JAX never replaces an entry that it cannot read, and adds none while an entry lacks its file of
    access time.
    """
    if not (error := _CACHE_ERROR.match(str(message))):
        show(message, *args)
    elif folder := os.environ.get(_CACHE):
        with suppress(OSError):
            for entry in Path(folder).glob("*-cache"):
                time_file = entry.with_name(entry.name.removesuffix("cache") + "atime")
                if entry.name.startswith(f"{error[1]}-") or not time_file.is_file():
                    entry.unlink(missing_ok=True)
                    time_file.unlink(missing_ok=True)


def find_libpython() -> bool:
    """Loads libpython if need be, and returns whether that worked.

    Launchpad and Reverb link to it, and a statically built Python has not loaded it.
    """
    if LIBPYTHON in Path("/proc/self/maps").read_text():
        return True
    library = Path(sys.base_prefix, "lib", LIBPYTHON)
    try:
        ctypes.CDLL(str(library) if library.exists() else LIBPYTHON)
    except OSError:
        return False
    if library.exists():  # the children of `lp.launch` import Launchpad before any code of ours
        paths = [*filter(None, [os.environ.get("LD_LIBRARY_PATH")]), str(library.parent)]
        os.environ["LD_LIBRARY_PATH"] = ":".join(paths)
    return True


class _NotLoaded:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise ImportError("tapm's nodes load Reverb without its datasets and signatures.")


class _Placeholder(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return _NotLoaded


def import_reverb() -> None:
    """Imports Reverb without TensorFlow's Python package, which takes seconds to import.

    Reverb's server and client need only TensorFlow's shared library and protocol buffers. The rest
    serves type annotations, signatures and datasets, and we use none. Both versions are pinned, so
    what Reverb imports cannot change.

    A user's code can still import TensorFlow afterwards, and gets the real one.
    """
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
