"""Builds a clone's `.venv`. Runs on Python 3.6 or later, and imports nothing of the project."""

import errno
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
STAMP = VENV / "tapm.stamp"
TOOLS = ROOT / ".tools"
EXTRAS = "dev,crafter,minigrid"
ON_DEMAND = {  # for each large extra, its module and the words that call for it
    "robotics": ("gymnasium_robotics", "gymnasium_robotics"),
    "box2d": ("Box2D", "LunarLander|BipedalWalker|CarRacing"),
}
UV = "uv==0.14.0"
PIP_FOR_OLD_PYTHONS = "pip==21.3.1"  # the last for Python 3.6, whose own may not know uv's wheels
OLDEST_GLIBC = (2, 17)
GLIBC_OF_THE_PINS = (2, 28)

WINDOWS = (
    "tapm does not run on Windows itself: it needs the file locks, signals and forks of Unix. "
    "Use it inside WSL 2 (`wsl --install`), which is Linux."
)


def ensure_environment() -> Path:
    """Returns the environment's Python, after installing if the pins or the path have changed."""
    pins = [(ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")]
    wanted = hashlib.sha256(b"".join([*pins, bytes(ROOT)])).hexdigest()
    if not _is_ready(wanted):
        obstacle = platform_obstacle()
        if obstacle:
            sys.exit(obstacle)
        try:
            _set_up(wanted)
        except OSError as error:
            sys.exit(f"Set-up failed: {error}")
    return PYTHON


def ensure_extras(words: list) -> None:
    """Installs the missing extras that a command line calls for, itself or in a file it names."""
    packages = VENV / "lib" / "python3.10" / "site-packages"
    text = "\n".join(map(_with_files, words))
    for extra, (module, pattern) in ON_DEMAND.items():
        if re.search(pattern, text) and not (packages / module).exists():
            print(f"Installing the extra {extra} (once) ...", file=sys.stderr, flush=True)
            install(extra)


def _with_files(word: str) -> str:
    """A word of a command line, with the text of the FILE.py, FILE.toml or run that it names."""
    name = re.sub(r"^--(config|env)=|(?<=\.py):\w+$", "", word)
    path = Path(name) if name.endswith((".py", ".toml")) else Path(name, "config.toml")
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return word
    text = path.read_text(encoding="utf-8", errors="replace")
    named = re.findall(r'"([^"\n]+\.py):', text) if path.suffix == ".toml" else []
    return "\n".join([word, text, *map(_with_files, named)])


def platform_obstacle() -> str:
    """Why the packages cannot be installed here. The text is empty if they can."""
    if sys.platform == "win32":
        return WINDOWS
    remedy = "Use another machine, or the image of docker/Dockerfile."
    if sys.platform == "darwin" and platform.machine() != "arm64":
        return (
            "JAX is no longer built for Intel Macs. On Apple silicon, use an arm64 Python and no "
            f"Rosetta. Otherwise: {remedy}"
        )
    if sys.platform == "linux" and _glibc() < OLDEST_GLIBC:
        return f"JAX needs glibc 2.17 or later, which this Linux lacks (as Alpine does). {remedy}"
    if platform.machine() not in ("x86_64", "aarch64", "arm64"):
        return f"JAX is built for x86-64 and ARM64, and not for {platform.machine()}."
    return ""


def _glibc() -> tuple:
    try:
        name = os.confstr("CS_GNU_LIBC_VERSION") or ""
    except (OSError, ValueError):
        return ()
    return tuple(int(part) for part in name.partition(" ")[2].split(".")[:2] if part.isdigit())


def _is_ready(wanted: str) -> bool:
    return PYTHON.exists() and STAMP.exists() and STAMP.read_text() == wanted


def _set_up(wanted: str) -> None:
    import fcntl

    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / "setup.lock").open("a") as lock:  # NFS locks only what is open for writing
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
        except OSError as error:
            if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
                raise
        if not _is_ready(wanted):
            print("Setting up .venv (once; about a minute) ...", file=sys.stderr, flush=True)
            if not PYTHON.exists():
                _uv("find or fetch Python 3.10", "venv", "--quiet", "--clear", "--python", "3.10")
            install(EXTRAS)
            STAMP.write_text(wanted)


def install(extras: str) -> None:
    # Some pinned versions have no wheels for an old glibc. There, the newest that have will do.
    is_old = sys.platform == "linux" and _glibc() < GLIBC_OF_THE_PINS
    wheels = ["--only-binary", ":all:", "--no-binary", "crafter"]  # pure Python, with no wheel
    versions = wheels if is_old else ["-c", "constraints.txt"]
    options = ["--quiet", "--python", str(PYTHON), "--compile-bytecode", *versions]
    _uv("install the packages", "pip", "install", *options, "-e", f".[{extras}]")


def _uv(purpose: str, *arguments: str) -> None:
    if subprocess.call([find_uv(), *arguments], cwd=ROOT):
        sys.exit(f"Set-up failed: uv could not {purpose}. It gives its reason above.")


def find_uv() -> str:
    """The user's uv, or one fetched into `.tools`."""
    own = TOOLS / "bin" / "uv"
    found = shutil.which("uv") or shutil.which(str(own))
    if found:
        return found
    _pip_install(UV, TOOLS)
    if not own.exists() and sys.version_info < (3, 10):
        _pip_install(PIP_FOR_OLD_PYTHONS, TOOLS / "pip")
        _pip_install(UV, TOOLS, PYTHONPATH=str(TOOLS / "pip"))
    if not own.exists():
        sys.exit(
            f"Set-up failed: pip could not install {UV}, and gives its reason above. If this "
            "Python has no pip, install one (on Debian and Ubuntu: apt install python3-pip). Or "
            "put uv on the PATH: https://docs.astral.sh/uv/getting-started/installation/"
        )
    return str(own)


def _pip_install(package: str, folder: Path, **variables: str) -> None:
    """Installs a package into a folder, whatever Python it asks for, as uv is a plain binary."""
    options = ["--ignore-requires-python", "--only-binary=:all:", "--upgrade", "--target"]
    command = [sys.executable, "-m", "pip", "install", *options, str(folder), package]
    subprocess.call(command, stdout=subprocess.DEVNULL, env={**os.environ, **variables})


if __name__ == "__main__":
    ensure_environment()
    if sys.argv[1:]:
        install(",".join(sys.argv[1:]))
