import gc
import os
import platform
import subprocess

import pytest
from arithmetic import SAME_ARITHMETIC

from tapm.programs.machine import tune

if platform.machine() == "x86_64":
    for name, value in SAME_ARITHMETIC.items():
        os.environ.setdefault(name, value)
tune()


def pytest_collection_finish():
    """As `tapm` does. Tracing for JAX would have all that is imported searched for cycles."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """A short inline run on `taxi`. Copy it before changing it."""
    from tapm.programs import Config, run

    out = tmp_path_factory.mktemp("finished") / "run"
    return run(Config(runtime="inline", steps=2_000_000, eval_every=200_000, out=out))


@pytest.fixture(scope="session")
def workshop(tmp_path_factory, worker_id):
    """A run of the tutorial, which all workers share. Copy it before changing it."""
    from filelock import FileLock
    from helpers import ROOT

    from tapm.programs import Config, run

    base = tmp_path_factory.getbasetemp()
    out = (base if worker_id == "master" else base.parent) / "workshop"
    with FileLock(f"{out}.lock"):
        if not out.exists():
            pace = {"steps": 8000, "eval_every": 8000, "eval_episodes": 10, "runtime": "inline"}
            run(Config(env=f"{ROOT}/examples/workshop.py:workshop", **pace, out=out))
    return out


@pytest.fixture
def start():
    """Starts `tapm` in the background, and sees to it that it ends with the test."""
    from helpers import TAPM

    started = []

    def start(*args):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        # Under nohup `tapm` would inherit an ignored SIGHUP, and rightly go on ignoring it.
        started.append(
            subprocess.Popen(["env", "--default-signal", *TAPM, *map(str, args)], **pipes)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
        process.stdout.close()
