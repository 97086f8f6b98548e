"""`tapm theory`, as a user runs it."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, tapm
from small_domains import domain_from

from tapm.analysis import theory
from tapm.envs import Affordances, UsageError
from tapm.programs.cli import main

LAKE = """
import gymnasium
from tapm.envs import Follow, from_gymnasium

def lake(steps):
    options = {"<i>drift</i>": Follow(lambda s: [0.1, 0.4, 0.4, 0.1], 0.5)}
    return from_gymnasium(
        gymnasium.make("FrozenLake-v1"), options=options, primitives=True, max_steps=steps,
        intents={"far": range(8, 16)}, success=15, affordance_sets={"=left": ["action_0"]},
    )
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("théorie ")
    (folder / "lake.py").write_text(LAKE)
    flags = "--env lake.py:lake --env-args steps=2 --seeds 2 --out study"
    result = tapm("theory", *flags.split(), cwd=folder)
    assert (result.returncode, result.stderr) == (0, "")
    assert "the set holds no optimal policy" in result.stdout
    return folder / "study"


def test_bounds_hold_where_their_assumptions_do(study):
    bounds = pd.read_csv(study / "bounds.csv")
    valid = bounds[bounds.assumptions_hold]
    assert valid.theorem.nunique() == 6
    assert (valid.measured_loss <= valid.bound).all()
    assert bounds.query("study == 'perturbed intents' and zeta == 0").measured_loss.max() == 0
    assert bounds.query("study == 'table 2'").case.nunique() == 4
    left = bounds[bounds.case == "'=left (16 pairs)"]
    assert set(left.failed_assumptions) == {"the set holds no optimal policy"}


def test_models_are_plain_arrays(study):
    models = np.load(study / "option_models.npz")
    assert models["option_names"][4] == "<i>drift</i>"
    assert models["duration"][0].tolist() == pytest.approx([1, 1, 1, 1, 1.5])
    state, option, _, duration, _ = models["ending_index"].T
    mean = np.zeros((16, 5))
    np.add.at(mean, (state, option), duration * models["ending_value"])
    np.testing.assert_allclose(mean, models["duration"])
    assert Affordances.load(study / "affordances.npz").mask[models["zeta"] <= 0.5].all()


def test_the_page_and_its_figures(study):
    page = (study / "report.html").read_text()
    assert "An assumption fails in" in page
    for suffix in ("png", "pdf", "csv"):
        assert len(list(study.glob(f"figures/*.{suffix}"))) == page.count('class="chart"') == 10


def test_another_study_is_not_overwritten(study, capsys):
    before = {path: path.stat().st_mtime_ns for path in study.rglob("*")}
    for out in (study, study / "bounds.csv"):
        assert main(["theory", "--out", str(out)]) == 2
        assert "already holds something else" in capsys.readouterr().err
    assert before == {path: path.stat().st_mtime_ns for path in study.rglob("*")}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--env taxi-20", "too large for exact option models: it has 8,000 states"),
        ("--env taxi-rainy --env-args fickle_passenger=true", "hidden flag"),
        ("--env four-room", "Did you mean 'four-rooms'"),
        ("--zeta 2", "--zeta must be"),
        ("--delta 0", "--delta must be"),
        ("--seeds 0", "--seeds must be"),
    ],
)
def test_refusals_leave_nothing(tmp_path, capsys, flags, message):
    assert main(["theory", *flags.split(), "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_an_endless_option_is_refused():
    domain = domain_from([[[(1.0, 0, 0.0, False)]]], {"wait": ([[1]], [0])}, max_steps=10**9)
    with pytest.raises(UsageError, match="its options still run"):
        theory.domain_intents(domain)


def test_the_manuals_example_prints_what_the_manual_says(tmp_path, monkeypatch, capsys):
    manual = (ROOT / "docs" / "theory.md").read_text()
    code, output = re.search(r"```python\n(.*?)```\s*```text\n(.*?)```", manual, re.DOTALL).groups()
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out == output
