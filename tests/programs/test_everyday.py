"""Small things that must hold on any machine, and for any way of naming an environment."""

import os
import subprocess
import sys

import gymnasium
import pytest
import tomli
from helpers import TAPM
from PIL import Image
from small_simulators import FILE
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from tapm.envs.references import registration_obstacle
from tapm.programs import Config, run
from tapm.programs.cli import main
from tapm.store.logs import Mirror

DRAWN = """
import io, numpy, gymnasium
from small_simulators import Corridor, corridor

class Picture(Corridor):
    metadata = {"render_modes": ["rgb_array"]}

    def __init__(self, render_mode=None):
        super().__init__()
        if render_mode:
            self.page = numpy.zeros((4, 6, 3), "uint8")

    def render(self):
        self.page[:, self.at] = 255
        return self.page

class Words(Corridor):
    metadata = {"render_modes": ["ansi"]}

    def render(self):
        return io.StringIO("-" * self.at + ">")

picture, words = corridor(make=Picture), corridor(make=Words)
untold = corridor(make=lambda: Picture())
"""


def test_play_tells_the_constructor_its_mode_and_reads_text_from_a_stream(tmp_path, capsys):
    (tmp_path / "drawn.py").write_text(DRAWN)

    def play(name, *flags):
        settings = {"runtime": "inline", "steps": 200, "eval_every": 200, "eval_episodes": 1}
        out = run(Config(env=f"{tmp_path}/drawn.py:{name}", out=tmp_path / name, **settings))
        return main(["play", str(out), "--seed=0", *flags])

    assert play("picture", f"--gif={tmp_path}/a.gif") == 0
    assert Image.open(tmp_path / "a.gif").n_frames >= 6
    assert play("words") == 0 and "----->" in capsys.readouterr().out
    assert play("untold", f"--gif={tmp_path}/b.gif") == 2
    assert "know its render_mode" in capsys.readouterr().err


def test_a_running_tensorboard_shows_each_point_once_after_a_resume(tmp_path):
    def write(*steps):
        Mirror(tmp_path).write([{"env_steps": x, "y": x} for x in steps], ["g"] * len(steps))

    live = EventAccumulator(str(tmp_path), tensor_size_guidance={"scalars": 0})
    for steps in ([0], [0, 1, 2], [0, 1], [0, 1, 5]):
        write(*steps)
        assert [event.step for event in live.Reload().Tensors("y/g")] == steps


def test_an_id_needs_no_version_to_be_known_to_the_nodes(monkeypatch):
    assert registration_obstacle("gym:gymnasium.envs:Blackjack") is None
    monkeypatch.setitem(gymnasium.registry, "OnlyHere-v2", gymnasium.spec("Blackjack-v1"))
    assert "do not know OnlyHere" in registration_obstacle("gym:OnlyHere")


def test_a_dry_run_prints_accents_in_an_ascii_locale(tmp_path):

    (tmp_path / "b.toml").write_text('env_args = { fault = "é" }', encoding="utf-8")
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}
    words = ["--dry-run", f"--env={FILE}:corridor", "--config=b.toml"]
    printed = subprocess.check_output([*TAPM, *words], env=env, cwd=tmp_path)
    assert tomli.loads(printed.decode())["env_args"] == {"fault": "é"}


def test_crafter_loads_where_numba_has_no_cache_of_its_own(tmp_path):
    pytest.importorskip("crafter")
    # With this locator alone, Numba knows of no folder but one that it is given.
    env = {k: x for k, x in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    env |= {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "TMPDIR": str(tmp_path)}
    script = "import os, tapm.envs as e; e.make_domain('crafter'); print(os.listdir())"
    printed = subprocess.check_output([sys.executable, "-c", script], env=env, cwd=tmp_path)
    assert b"tapm-numba-" in printed and not list(tmp_path.iterdir())
