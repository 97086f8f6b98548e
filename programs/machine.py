"""What this machine can run, and the environment variables that make it run well."""

import ctypes
import os
import socket
import sys
import warnings
from importlib import metadata, util
from pathlib import Path

from platformdirs import user_cache_path


def launchpad_obstacle() -> str | None:
    """Why Launchpad and Reverb cannot be used here, if they cannot."""
    if util.find_spec("launchpad") and util.find_spec("reverb"):
        return None
    if sys.version_info[:2] == (3, 10) and sys.platform == "linux":
        return "dm-launchpad and dm-reverb are not installed (they need x86-64)"
    return "Launchpad and Reverb exist only for Python 3.10 on Linux x86-64"


def tune(threads: int = 1) -> None:
    """Sets thread budgets and quiets logs, unless the user has chosen. Call before JAX starts."""
    pools = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PJRT_NPROC")
    defaults = dict.fromkeys(pools, str(threads)) | {
        "JAX_CPU_ENABLE_ASYNC_DISPATCH": "false",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        # Compiled code suits the host that made it, and a cluster's hosts share their home.
        "JAX_COMPILATION_CACHE_DIR": str(user_cache_path("tapm") / socket.gethostname()),
        "JAX_COMPILATION_CACHE_MAX_SIZE": str(2**27),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0.05",
        "TF_CPP_MIN_LOG_LEVEL": "3",
        "GRPC_VERBOSITY": "NONE",
        "grpc_proxy": "",  # or the nodes would try to reach Reverb through `http_proxy`
    }
    for name, value in defaults.items():
        os.environ.setdefault(name, value)
    # A cache that is full, damaged or read-only costs a compilation and nothing else.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
    # Loops of small updates are several times faster on the older runtime. Later versions of
    # XLA have dropped it, and abort on a flag that they do not know.
    flags = os.environ.get("XLA_FLAGS", "")
    if metadata.version("jaxlib").startswith("0.6.") and "xla_cpu_use_thunk_runtime" not in flags:
        os.environ["XLA_FLAGS"] = f"{flags} --xla_cpu_use_thunk_runtime=false".strip()


def find_libpython() -> None:
    """Launchpad and Reverb link to libpython, which a statically built Python has not loaded."""
    library = Path(sys.base_prefix, "lib", "libpython3.10.so.1.0")
    if library.exists() and library.name not in Path("/proc/self/maps").read_text():
        ctypes.CDLL(str(library))
        # The children of `lp.launch` import Launchpad before any code of ours.
        paths = [*filter(None, [os.environ.get("LD_LIBRARY_PATH")]), str(library.parent)]
        os.environ["LD_LIBRARY_PATH"] = ":".join(paths)
