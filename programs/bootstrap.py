"""Builds a clone's `.venv`. Runs on any stock Python 3, so it imports nothing of the project."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
TOOLS = ROOT / ".tools"
UV_INSTALLER = "https://astral.sh/uv/install.sh"


def ensure_environment() -> Path:
    """The environment's Python. Installs first if the pins or the clone's path have changed."""
    python, stamp = VENV / "bin" / "python", VENV / "tapm.stamp"
    pins = [(ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")]
    wanted = hashlib.sha256(b"".join([*pins, bytes(ROOT)])).hexdigest()
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (python.exists() and stamp.exists() and stamp.read_text() == wanted):
            print("Setting up .venv (once; about a minute) ...", file=sys.stderr, flush=True)
            try:
                _install(python)
            except (OSError, subprocess.CalledProcessError) as error:
                sys.exit(f"Set-up failed: {error}\nIt needs the network, and uv or pip.")
            stamp.write_text(wanted)
    return python


def _install(python: Path) -> None:
    uv = find_uv()
    if not python.exists():
        subprocess.check_call([uv, "venv", "--quiet", "--clear", "--python", "3.10"], cwd=ROOT)
    install = [uv, "pip", "install", "--quiet", "--python", str(python), "--compile-bytecode"]
    subprocess.check_call([*install, "-c", "constraints.txt", "-e", ".[dev,crafter]"], cwd=ROOT)


def find_uv() -> str:
    """The user's uv, or one fetched into `.tools`."""
    own = TOOLS / "bin" / "uv"
    found = shutil.which("uv") or shutil.which(str(own))
    if found:
        return found
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", str(TOOLS), "uv"]
    if subprocess.run(pip, capture_output=True).returncode:  # Debian's Python comes without pip
        from urllib.request import urlopen

        with urlopen(UV_INSTALLER, timeout=60) as response:
            where = {**os.environ, "UV_UNMANAGED_INSTALL": str(own.parent)}
            subprocess.run(["sh"], input=response.read(), env=where, check=True)
    return str(own)


if __name__ == "__main__":
    ensure_environment()
