"""What set-up decides on platforms that are not at hand. tests/test_install.py runs it."""

import errno
import fcntl
import os
import platform
import subprocess
import sys

import pytest

from tapm.programs import bootstrap
from tapm.programs.cli import main


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """The commands of a set-up in an empty folder, none of which is run."""
    places = {"TOOLS": ".tools", "PYTHON": "python", "STAMP": "stamp"}
    for name, place in places.items():
        monkeypatch.setattr(bootstrap, name, tmp_path / place)
    calls = []
    monkeypatch.setattr(bootstrap, "find_uv", lambda: "uv")
    monkeypatch.setattr(subprocess, "call", lambda command, cwd: calls.append(command))
    return calls


@pytest.mark.parametrize(
    ("system", "processor", "libc", "cause"),
    [
        ("win32", "AMD64", None, "WSL 2"),
        ("darwin", "x86_64", None, "Intel Macs"),
        ("linux", "x86_64", None, "glibc 2.17"),
        ("linux", "x86_64", "glibc 2.12", "glibc 2.17"),
        ("linux", "ppc64le", "glibc 2.28", "not for ppc64le"),
    ],
)
def test_a_platform_without_jax_is_told_why(calls, monkeypatch, system, processor, libc, cause):
    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setattr(platform, "machine", lambda: processor)
    monkeypatch.setattr(os, "confstr", lambda name: libc)
    with pytest.raises(SystemExit, match=cause):
        bootstrap.ensure_environment()
    assert not calls


def test_the_installed_command_tells_windows_why(monkeypatch, capsys):
    monkeypatch.setattr(sys, "platform", "win32")
    assert main(["status", "."]) == 2 and "WSL 2" in capsys.readouterr().err


@pytest.mark.parametrize(("libc", "pinned"), [("glibc 2.17", False), ("glibc 2.28", True)])
def test_an_old_glibc_gets_the_wheels_that_it_can_load(calls, monkeypatch, libc, pinned):
    monkeypatch.setattr(os, "confstr", lambda name: libc)
    bootstrap.ensure_environment()
    assert ("constraints.txt" in calls[-1], "--only-binary" in calls[-1]) == (pinned, not pinned)


def test_a_large_extra_is_installed_when_a_command_first_needs_it(calls, monkeypatch, tmp_path):
    monkeypatch.setattr(bootstrap, "VENV", tmp_path)
    (tmp_path / "arm.py").write_text("import gymnasium_robotics")
    (tmp_path / "config.toml").write_text(f'env = "{tmp_path}/arm.py:arm"')
    bootstrap.ensure_extras(["run", "--env", "gym:CartPole-v1"])
    bootstrap.ensure_extras(["--env=gym:LunarLander-v3"])
    bootstrap.ensure_extras([f"--env={tmp_path}/arm.py:arm"])
    bootstrap.ensure_extras(["resume", str(tmp_path)])
    (tmp_path / "lib/python3.10/site-packages/gymnasium_robotics").mkdir(parents=True)
    bootstrap.ensure_extras(["resume", str(tmp_path)])
    assert [call[-1] for call in calls] == [".[box2d]", ".[robotics]", ".[robotics]"]


def lock_as_nfs_does(file, operation):
    fcntl.lockf(file, operation)  # this too refuses a descriptor that is only for reading


def lock_as_lustre_may(file, operation):
    raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))


@pytest.mark.parametrize("lock", [lock_as_nfs_does, lock_as_lustre_may])
def test_set_up_works_on_a_clusters_file_system(calls, monkeypatch, lock):
    monkeypatch.setattr(fcntl, "flock", lock)
    bootstrap.ensure_environment()
    assert "install" in calls[-1] and bootstrap.STAMP.exists()


def test_a_failure_of_uv_is_not_blamed_on_the_network(calls, monkeypatch):
    monkeypatch.setattr(subprocess, "call", lambda command, cwd: 1)
    with pytest.raises(SystemExit, match="uv could not find or fetch Python"):
        bootstrap.ensure_environment()
    assert not bootstrap.STAMP.exists()


def test_a_python_without_pip_is_told_what_to_install(tmp_path):
    """With `-S` it finds no installed package."""
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    python.chmod(0o755)
    script = f"""
import pathlib, runpy, sys
find_uv = runpy.run_path({bootstrap.__file__!r})["find_uv"]
find_uv.__globals__["TOOLS"], sys.executable = pathlib.Path({str(tmp_path)!r}), {str(python)!r}
find_uv()
"""
    done = subprocess.run([python, "-c", script], capture_output=True, text=True, env={"PATH": ""})
    assert "No module named pip" in done.stderr and "python3-pip" in done.stderr
