"""Builds docker/Dockerfile with buildah, which needs no Docker engine, and runs jobs in it."""

import json
import os
import shutil
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, metrics, rows, summary, wait_for

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(1500)]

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


class Buildah:
    def __init__(self, store):
        self.command = ["env", "BUILDAH_ISOLATION=chroot", "buildah", "--storage-driver=overlay"]
        self.command += [f"--root={store}/images", f"--runroot={store}/state"]

    def __call__(self, *arguments):
        done = subprocess.run([*self.command, *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def entry(self):
        image = json.loads(self("inspect", "--type=image", "tapm"))
        return image["OCIv1"]["config"]["Entrypoint"]


@pytest.fixture(scope="module")
def buildah(tmp_path_factory):
    """Buildah, with a store of its own that holds the image."""
    store = tmp_path_factory.mktemp("store")
    buildah = Buildah(store)
    try:
        make_base_tree(store / "tree")
        base = buildah("from", "scratch")
        buildah("add", base, store / "tree", "/")
        variables = [f"--env={name}=/etc/trusted.crt" for name in ("SSL_CERT_FILE", "PIP_CERT")]
        buildah("config", "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin", *variables, base)
        buildah("commit", "--rm", base, "base")
        file = ROOT / "docker/Dockerfile"
        buildah("bud", "--build-arg=BASE=localhost/base", "-f", file, "-t", "tapm", ROOT)
        yield buildah
    finally:
        buildah("rm", "--all")
        subprocess.run(["umount", "--quiet", store / "images/overlay"])
        shutil.rmtree(store)


def compose(**variables):
    """The Compose file as Compose itself reads it."""
    command = ["docker-compose", "-f", ROOT / "docker/compose.yaml", "config", "--format=json"]
    return json.loads(subprocess.check_output(command, env={**os.environ, **variables}))


@pytest.mark.slow
def test_the_image_runs_the_main_job_without_root(buildah):
    container = buildah("from", "localhost/tapm")
    copied = buildah("run", container, "ls", "-A", "/opt/tapm/source").split()
    assert "programs" in copied and not {".venv", ".git", "tests"} & set(copied)

    output = buildah("run", container, *buildah.entry(), "--out", "main")
    assert "launchpad runtime" in output and "success 100.0%, mean return 7.93" in output
    run = Path(buildah("mount", container)) / "runs/main"
    assert (run / "report.html").stat().st_uid == 1000


@pytest.mark.slow
@pytest.mark.parametrize("env", ["crafter", "minigrid:MiniGrid-DoorKey-5x5-v0"])
def test_the_image_has_the_extras(buildah, env):
    container = buildah("from", "localhost/tapm")
    settings = ["--env", env, "--steps=500", "--eval-episodes=2", "--runtime=inline", "--no-report"]
    buildah("run", container, *buildah.entry(), *settings, "--out", "extra")
    run = Path(buildah("mount", container)) / "runs/extra"
    assert metrics(run).env_steps.max() >= 500


def test_compose_scales_the_actors_and_opens_no_port():
    project = compose(ACTORS="5")
    services = project["services"]
    assert set(services) == {"supervisor", "replay", "learner", "evaluator", "actor"}
    command = services["supervisor"]["command"]
    assert command[command.index("--actors") + 1] == "5"
    assert services["actor"]["deploy"]["replicas"] == 5
    assert project["networks"]["default"]["internal"]
    assert {service["platform"] for service in services.values()} == {"linux/amd64"}
    assert not any("ports" in service for service in services.values())


@pytest.mark.slow
def test_composes_commands_run_in_a_namespace_each(buildah, network, background, tmp_path):
    settings = "--steps 3M --eval-every 100k --checkpoint-seconds 0.5 --no-report"
    containers = {
        service.get("hostname", f"{name}-{number}"): service["command"]
        for name, service in compose(RUN="été 1", SETTINGS=settings)["services"].items()
        for number in range(service.get("deploy", {}).get("replicas", 1))
    }
    enter = {host: network.add(host) for host in containers}
    (tmp_path / "hosts").write_text(f"127.0.0.1 localhost\n{network.addresses['replay']} replay\n")
    run = tmp_path / "runs/été 1"
    run.parent.mkdir()
    os.chown(run.parent, 1000, 1000)

    def start(host):
        volumes = [f"--volume={tmp_path}/runs:/runs", f"--volume={tmp_path}/hosts:/etc/hosts"]
        options = [f"--hostname={host}", "--no-hosts", *volumes, buildah("from", "localhost/tapm")]
        command = [*buildah.entry(), *containers[host]]
        return background(*enter[host], *buildah.command, "run", *options, *command)

    processes = {host: start(host) for host in containers}
    wait_for(lambda: rows(run) >= 3)
    network.kill("learner-0")
    processes["learner-0"] = start("learner-0")  # as `restart: on-failure` does

    assert [process.wait() for process in processes.values()] == [0] * 6
    assert len({node["host"] for node in json.loads((run / "nodes.json").read_text())}) == 5
    assert [restart["node"] for restart in summary(run)["restarts"]] == ["learner"]
    assert summary(run)["evaluation"]["success_rate"] == 1
    assert list(metrics(run).env_steps // 100_000) == list(range(31))
