"""Thread budgets, and Pythons on which Launchpad cannot load."""

import json
import os
import subprocess
import sys

import pytest
from helpers import tapm

from tapm.programs import machine

POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PJRT_NPROC")
SPY = """
import json, os, pathlib, threadpoolctl
from tapm.models.counts.tabular import TabularModel

class Spy(TabularModel):
    def __init__(self, task, training):
        super().__init__(task, training)
        blas = max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())
        seen = [blas, os.environ["PJRT_NPROC"], os.environ["MKL_NUM_THREADS"]]
        pathlib.Path(__file__).with_name("seen.json").write_text(json.dumps(seen))
"""
PRODUCT = """
import jax, numpy as np
x, w = np.ones((2000, 300), "f"), np.ones((300, 300), "f")
product = jax.jit(jax.numpy.matmul).lower(x, w)
print(product.compile().memory_analysis().temp_size_in_bytes)
"""
WIDE_LAYER = """
import jax, numpy as np
def layer(x, w, b):
    y = x @ w
    return (y + jax.numpy.broadcast_to(b, y.shape)).reshape(1, 25, -1)[0]
print(jax.jit(layer)(*(np.ones(x, "f") for x in [(1, 128), (128, 75_000), 75_000])).max())
"""
DAMAGED_CACHE = """
import os, pathlib, zlib, jax
folder = pathlib.Path(os.environ["JAX_COMPILATION_CACHE_DIR"])

def compile_anew(*functions):
    jax.clear_caches()
    for function in functions:
        function(1.0)

compile_anew(jax.numpy.sin, jax.numpy.tan)
next(folder.glob("jit_sin*-cache")).write_bytes(b"cut short")
next(folder.glob("jit_tan*-atime")).unlink()
compile_anew(jax.numpy.sin, jax.numpy.cos)
print(sorted(x.name[:7] for x in folder.glob("*-cache") if zlib.decompress(x.read_bytes())))
"""


@pytest.mark.parametrize("runtime", ["inline", "launchpad"])
def test_cpus_raises_the_threads_that_the_user_has_not_set(tmp_path, runtime):
    (tmp_path / "spy.py").write_text(SPY)
    fresh = {k: v for k, v in os.environ.items() if k not in (*POOLS, "TAPM_THREADS")}
    words = "--env=gym:FrozenLake-v1 --model=spy.py:Spy --steps=10 --actors=1 --cpus=2 --no-report"
    variables = fresh | {"MKL_NUM_THREADS": "1"}
    done = tapm(*words.split(), "--runtime", runtime, cwd=tmp_path, env=variables)
    assert done.returncode == 0, done.stderr
    blas = 2 if runtime == "inline" else min(2, len(os.sched_getaffinity(0)))
    assert json.loads((tmp_path / "seen.json").read_text()) == [blas, "2", "1"]


def test_cached_code_has_the_buffers_that_compiling_would_give(tmp_path):
    """With AVX-512, oneDNN needs larger buffers, and more of them for each thread."""

    def buffers(*lines, **variables):
        script = ["from tapm.programs.machine import tune", "tune()", *lines, PRODUCT]
        ours = (*POOLS, "TAPM_THREADS", "ONEDNN_MAX_CPU_ISA")
        env = {k: v for k, v in os.environ.items() if k not in ours}
        env |= {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)} | variables
        env["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
        return int(subprocess.check_output([sys.executable, "-c", "\n".join(script)], env=env))

    buffers(), buffers("tune(8)", ONEDNN_MAX_CPU_ISA="AVX2")
    assert list(tmp_path.rglob("*-cache"))
    compiled = buffers("tune(8)", JAX_ENABLE_COMPILATION_CACHE="false")
    assert buffers("tune(8)") == buffers("import jax", "tune(8)") == compiled


def in_a_tuned_process(script, cache):
    env = {name: x for name, x in os.environ.items() if name != "XLA_FLAGS"}
    env |= {"JAX_COMPILATION_CACHE_DIR": str(cache)}
    env |= {"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    command = [sys.executable, "-c", f"from tapm.programs.machine import tune\ntune()\n{script}"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_a_wide_layer_runs_on_a_batch_of_one():
    assert in_a_tuned_process(WIDE_LAYER, cache="") == "129.0\n"


def test_a_damaged_cache_of_compiled_code_mends_itself(tmp_path):
    assert in_a_tuned_process(DAMAGED_CACHE, tmp_path) == "['jit_cos', 'jit_sin']\n"


def test_another_tensorflow_is_named(tmp_path, monkeypatch):
    (tmp_path / "tensorflow-2.15.0.dist-info").mkdir()
    (tmp_path / "tensorflow-2.15.0.dist-info/METADATA").write_text("Version: 2.15.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "tensorflow 2.15.0 is installed" in machine.launchpad_obstacle.__wrapped__()


def test_a_missing_libpython_is_named(monkeypatch):
    monkeypatch.setattr(machine, "LIBPYTHON", "libpython0.so")
    assert "--enable-shared" in machine.launchpad_obstacle.__wrapped__()


def test_any_other_failure_to_load_gets_a_remedy(tmp_path):
    (tmp_path / "reverb.py").write_text("raise ImportError('undefined symbol: _ZN10tensorflow')")
    paths = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    words = ["--env=gym:FrozenLake-v1", "--no-report"]
    done = tapm(*words, cwd=tmp_path, env={**os.environ, "PYTHONPATH": paths})
    assert done.returncode == 1 and "undefined symbol" in done.stderr
    assert "an environment of its own, or use --runtime inline" in done.stderr


def test_a_tuned_process_has_its_result_when_a_compiled_call_returns():
    script = """
from tapm.programs.machine import tune
tune()
import jax, numpy as np, tapm.models.options.acting
power = jax.jit(lambda x: jax.lax.fori_loop(0, 20, lambda _, y: y @ x, x))
x = jax.device_put(np.eye(200)).block_until_ready()  # or a call may wait for the copy
print(all(power(x).is_ready() for _ in range(5)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True\n"
