"""A user's model, classifier and explorer on a simulator."""

import numpy as np
import pytest
from helpers import ROOT, metrics
from small_simulators import FILE

from tapm.agents import load_model
from tapm.envs import UsageError
from tapm.programs import Config, resume, run

OWN = f"{ROOT}/examples/own_parts.py"
PARTS = {"model": f"{OWN}:Recent", "classifier": f"{OWN}:Rates", "explorer": f"{OWN}:EpsilonGreedy"}
QUICK = {"env": f"{FILE}:corridor", "runtime": "inline", "eval_every": 300, "eval_episodes": 50}


def test_the_examples_parts_learn_a_simulator_and_resume(tmp_path):
    whole = run(Config(**QUICK, **PARTS, steps=600, out=tmp_path / "whole"))
    assert metrics(whole).episode_length.iloc[-1] == pytest.approx(5 / 0.8, abs=0.6)
    model = load_model(whole)
    assert model.affordable({"at": 1}) == ["go"]
    chances = [20 * chance for _, chance in model.predict({"at": 1}, "go").outcomes]
    assert np.allclose(chances, np.round(chances)) and chances[0] > 10  # of the last 20 tries
    halves = resume(run(Config(**QUICK, **PARTS, steps=300, out=tmp_path / "halves")), 600)
    assert metrics(halves).equals(metrics(whole))


def test_the_explorer_makes_every_choice(tmp_path):
    class Idler:
        def __init__(self, task):
            pass

        def choose(self, features, values, rng):
            return 0

    with np.load(
        run(Config(**QUICK, explorer=Idler, steps=300, out=tmp_path)) / "policy.npz"
    ) as plan:
        assert plan["totals/tries"].tolist() == [300, 0]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model": f"{OWN}:Rates"}, "cannot be a simulator's model: it has no method forecast"),
        ({"explorer": f"{OWN}:Rates"}, "has no method choose"),
        ({"explorer": "greedy"}, "must be bonus or FILE.py:CLASS"),
        ({"model": "mlp", "classifier": PARTS["classifier"]}, "needs the numbered states"),
    ],
)
def test_a_class_that_does_not_fit_is_refused(settings, cause, tmp_path):
    with pytest.raises(UsageError, match=cause):
        run(Config(**QUICK, **settings, out=tmp_path / "run"))
