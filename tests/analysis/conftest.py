import json
import shutil

import pandas as pd
import pytest
import tomli
import tomli_w

from tapm.programs import Config, run
from tapm.programs.cli import main

CORRIDOR = """
import gymnasium
from tapm.envs import Subgoal, from_gymnasium


class Corridor(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(7), gymnasium.spaces.Discrete(2)
    P = {s: {a: [(1.0, t, -1.0, t == 6)] for a, t in enumerate([max(s - 1, 0), min(s + 1, 6)])}
         for s in range(7)}

    def reset(self, seed=None, options=None):
        self.state = 0
        return 0, {}

    def step(self, action):
        _, self.state, reward, ended = self.P[self.state][action][0]
        return self.state, reward, ended, False, {}


def make(label):
    options = {"back": Subgoal(0), label: Subgoal(6)}
    return from_gymnasium(Corridor(), options=options, intents={"exit": 6}, success=6)
"""


@pytest.fixture(scope="session")
def markup():
    """Text that HTML, Plotly, Rich, Matplotlib or a terminal would each act on."""
    return "</script><img src=x onerror=alert(1)><b>é[bold]$x^$\x1b[2J"


@pytest.fixture(scope="session")
def own_run(tmp_path_factory, markup):
    """A run on a user's domain, which has no layout. Its good option is named `markup`."""
    folder = tmp_path_factory.mktemp("own")
    (folder / "corridor.py").write_text(CORRIDOR)
    env = {"env": f"{folder}/corridor.py:make", "env_args": {"label": markup}}
    return run(Config(**env, runtime="inline", steps=2000, eval_every=1000, out=folder / "run"))


@pytest.fixture
def copy(finished_run, tmp_path):
    """Copies the finished run, with other settings, summary, or success at steps 0, 100, ..."""

    def copy(name="run", success=None, summary=None, **settings):
        path = tmp_path / name
        shutil.copytree(finished_run, path, ignore=shutil.ignore_patterns("report.html", "checkp*"))
        config = tomli.loads((path / "config.toml").read_text())
        (path / "config.toml").write_text(tomli_w.dumps(config | settings))
        old = json.loads((path / "summary.json").read_text())
        (path / "summary.json").write_text(json.dumps(old | (summary or {})))
        if success:
            log = pd.read_csv(path / "evaluator.csv").head(len(success))
            log = log.assign(env_steps=100 * log.index, success_rate=success)
            log.to_csv(path / "evaluator.csv", index=False)
        return path

    return copy


@pytest.fixture
def sweep(copy, tmp_path):
    """Two thresholds with three seeds each, and a run that has not started."""
    curves = {
        0.25: ([0, 0.2, 1, 1], [0, 0.3, 0.9, 1], [0, 0.4, 1, 1]),
        0.75: ([0, 1, 0.5, 1], [0, 0.1, 0.1, 0.1], [0, 1, 1, 1]),
    }
    names = [
        copy(f"sweep/runs/{threshold}-{seed}", success, threshold=threshold, seed=seed).name
        for threshold, seeds in curves.items()
        for seed, success in enumerate(seeds)
    ]
    listing = {"format_version": 1, "runs": [f"runs/{name}" for name in [*names, "later"]]}
    (tmp_path / "sweep" / "sweep.json").write_text(json.dumps(listing))
    return tmp_path / "sweep"


@pytest.fixture
def command(capsys):
    """Runs `tapm` in this process, expects `status`, and returns what it printed."""

    def command(*args, status=0):
        capsys.readouterr()
        returned = main([str(arg) for arg in args])
        printed = capsys.readouterr()
        assert returned == status, printed
        return printed.err if status else printed.out

    return command
