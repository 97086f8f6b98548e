"""Installing the committed project outside the checkout, and running the main job with it."""

import os
import subprocess

import pytest
from arithmetic import SAME_ARITHMETIC
from helpers import ROOT, summary

from tapm.programs.bootstrap import find_uv

pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]

WITH_EXTRAS = (("3.10", "wheel"), ("3.13", "git"))
WITHOUT_EXTRAS = (("3.10", "git"), ("3.11", "git"), ("3.12", "wheel"))


def call(*command, cwd):
    # What this process has tuned for its own libraries must not reach other versions.
    own = "LD_LIBRARY_PATH", *SAME_ARITHMETIC
    inherited = {name: value for name, value in os.environ.items() if name not in own}
    done = subprocess.run(command, cwd=cwd, env=inherited, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def clone(tmp_path):
    call("git", "clone", "--quiet", ROOT, "a clone", cwd=tmp_path)
    return tmp_path / "a clone"


def assert_optimal(run, runtime):
    result = summary(run)
    assert (result["status"], result["runtime"]) == ("completed", runtime)
    assert result["evaluation"]["mean_return"] == pytest.approx(7.93)
    assert (run / "report.html").exists()


def make_python(version, prefix):
    create = ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "-c", "conda-forge"]
    call(*create, f"python={version}", "pip", cwd=prefix.parent)
    return prefix


def test_a_fresh_clone_runs_with_one_command_from_the_oldest_python(clone, tmp_path):
    call(make_python("3.6", tmp_path / "python") / "bin" / "python3", "launch.py", cwd=clone)
    assert_optimal(*(clone / "runs").iterdir(), "launchpad")
    assert "Setting up" not in call("python3", "launch.py", "--version", cwd=clone)
    assert not call("git", "status", "--porcelain", cwd=clone)


@pytest.mark.parametrize(
    ("version", "source"),
    [*WITH_EXTRAS, *(pytest.param(*x, marks=pytest.mark.slow) for x in WITHOUT_EXTRAS)],
)
def test_the_installed_command_runs_on_conda_forges_python(clone, tmp_path, version, source):
    uv, prefix = find_uv(), make_python(version, tmp_path / "python")
    package = f"git+{clone.as_uri()}"
    if source == "wheel":
        call(uv, "build", "--wheel", f"--python={prefix}", "--out-dir", tmp_path, cwd=clone)
        (package,) = (wheel.as_uri() for wheel in tmp_path.glob("*.whl"))
    extras = "[crafter,minigrid]" if (version, source) in WITH_EXTRAS else ""
    install = [uv, "pip", "install", "--compile-bytecode", f"--python={prefix}"]
    call(*install, f"tapm{extras} @ {package}", cwd=tmp_path)

    output = call(prefix / "bin" / "tapm", "--out", "run", cwd=tmp_path)
    assert_optimal(tmp_path / "run", "launchpad" if version == "3.10" else "inline")
    assert ("only for Python 3.10" in output) == (version != "3.10")
    assert "Warning" not in output

    if not extras:
        refused = subprocess.run([prefix / "bin" / "tapm", "--env=crafter"], capture_output=True)
        assert refused.returncode == 2 and b"[crafter]" in refused.stderr
        return
    own = f"{clone}/examples/workshop.py:workshop"
    for number, env in enumerate(
        [own, "gym:Blackjack-v1", "crafter", "minigrid:MiniGrid-Unlock-v0"]
    ):
        brief = ["--steps=600", "--eval-every=600", "--eval-episodes=1", "--runtime=inline"]
        call(prefix / "bin" / "tapm", "--env", env, *brief, "--out", str(number), cwd=tmp_path)
        assert (tmp_path / str(number) / "report.html").exists()


def test_follow_takes_the_models_of_the_real_stable_baselines(clone, tmp_path):
    python = make_python("3.11", tmp_path / "python") / "bin" / "python"
    # By pip, which obeys a machine's setting for where to find the small build for CPUs.
    call(python, "-m", "pip", "install", "--no-compile", "torch==2.13.0", cwd=tmp_path)
    packages = f"tapm @ git+{clone.as_uri()}", "sb3-contrib", "pytest", "pytest-timeout"
    call(find_uv(), "pip", "install", f"--python={python}", *packages, cwd=tmp_path)
    tests = clone / "tests" / "envs" / "simulators" / "test_stable_baselines.py"
    output = call(python, "-m", "pytest", "-q", tests, cwd=tmp_path)
    assert " passed" in output and " skipped" not in output
