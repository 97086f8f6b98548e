"""Builds docker/Dockerfile with buildah, which needs no Docker engine, and runs the main job."""

import json
import os
import shutil
import ssl
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(1500)]

ROOT = Path(__file__).parents[2]
PYTHON_NEEDS = "libssl3,libffi8,libsqlite3-0,libbz2-1.0,liblzma5,libexpat1,libreadline8"


def make_base_tree(tree):
    """Debian with this Python in /usr/local, as python:3.10-slim has it, with no registry."""
    bootstrap = ["debootstrap", "--variant=minbase", f"--include={PYTHON_NEEDS}", "bookworm", tree]
    subprocess.run(bootstrap, check=True, stdout=subprocess.DEVNULL)
    prefix, local = Path(sys.base_prefix), tree / "usr/local"
    shutil.copy(prefix / "bin/python3.10", local / "bin")
    unwanted = shutil.ignore_patterns("site-packages", "test", "*.a", "*.opt-?.pyc")
    shutil.copytree(prefix / "lib/python3.10", local / "lib/python3.10", ignore=unwanted)
    for library in prefix.glob("lib/libpython3.10.so.*"):
        shutil.copy(library, local / "lib")
    subprocess.run(["ldconfig", "-r", tree], check=True)
    # The image trusts whom this machine trusts, for networks that put a proxy before PyPI.
    trusted = ssl.get_default_verify_paths().cafile or "/etc/ssl/certs/ca-certificates.crt"
    shutil.copy(trusted, tree / "etc/trusted.crt")


@pytest.fixture
def buildah(tmp_path):
    store = tmp_path / "store"
    command = ["buildah", "--storage-driver=vfs", f"--root={store}/a", f"--runroot={store}/b"]

    def call(*arguments):
        done = subprocess.run(
            [*command, *map(str, arguments)],
            env={**os.environ, "BUILDAH_ISOLATION": "chroot"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    yield call
    shutil.rmtree(store, ignore_errors=True)


def test_the_image_runs_the_main_job_without_root(buildah, tmp_path):
    make_base_tree(tmp_path / "tree")
    base = buildah("from", "scratch")
    buildah("add", base, tmp_path / "tree", "/")
    shutil.rmtree(tmp_path / "tree")
    variables = [f"--env={name}=/etc/trusted.crt" for name in ("SSL_CERT_FILE", "PIP_CERT")]
    buildah("config", "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin", *variables, base)
    buildah("commit", "--rm", base, "base")

    file = ROOT / "docker/Dockerfile"
    buildah("bud", "--build-arg=BASE=localhost/base", "-f", file, "-t", "tapm", ROOT)
    entry = json.loads(buildah("inspect", "--type=image", "tapm"))["OCIv1"]["config"]["Entrypoint"]
    container = buildah("from", "localhost/tapm")
    copied = buildah("run", container, "ls", "-A", "/opt/tapm/source").split()
    assert "programs" in copied and not {".venv", ".git", "tests"} & set(copied)

    buildah("run", container, *entry, "run", "--preset", "paper", "--out", "main")
    run = Path(buildah("mount", container)) / "runs/main"
    summary = json.loads((run / "summary.json").read_text())
    assert (summary["status"], summary["runtime"]) == ("completed", "launchpad")
    assert summary["evaluation"]["success_rate"] == 1
    assert (run / "report.html").stat().st_uid == 1000
