import os
import subprocess

import pytest


@pytest.fixture
def background(tmp_path):
    """Starts commands, with their output in `process.log`, and sees to it that they end."""
    started = []

    def start(*command, **options):
        log = tmp_path / f"output-{len(started)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, **options)
        process.log = log
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()
        print(process.args, process.log.read_text(), sep="\n")  # shown if the test fails


class Network:
    """Hosts, each a network namespace, on a switch that leads nowhere else."""

    def __init__(self):
        self.addresses = {}
        self._namespaces = []
        self._switch = self._make("switch")
        self._ip("-n", self._switch, "link", "add", "switch", "up", "type", "bridge")

    def add(self, host):
        """Returns the words that run a command on the new host."""
        number, own = len(self.addresses) + 1, self._make(host)
        self.addresses[host] = f"10.214.0.{number}"
        cable = [f"port{number}", "type", "veth", "peer", "name", "eth0", "netns", own]
        self._ip("-n", self._switch, "link", "add", *cable)
        self._ip("-n", self._switch, "link", "set", cable[0], "master", "switch", "up")
        self._ip("-n", own, "address", "add", f"{self.addresses[host]}/24", "dev", "eth0")
        for link in ("eth0", "lo"):
            self._ip("-n", own, "link", "set", link, "up")
        return ["nsenter", f"--net=/run/netns/{own}"]

    def kill(self, host):
        """Kills all that runs on a host."""
        pids = self._ip("netns", "pids", f"tapm{os.getpid()}-{host}").split()
        subprocess.run(["sh", "-c", 'kill -KILL "$@"', "sh", *pids], capture_output=True)

    def remove(self):
        for namespace in self._namespaces:
            self.kill(namespace.partition("-")[2])
            self._ip("netns", "delete", namespace)

    def _make(self, host):
        namespace = f"tapm{os.getpid()}-{host}"
        self._ip("netns", "add", namespace)
        self._namespaces.append(namespace)
        return namespace

    def _ip(self, *arguments):
        return subprocess.check_output(["ip", *arguments], text=True)


@pytest.fixture
def network():
    network = Network()
    yield network
    network.remove()
