"""What an evaluation can show, and the report's intervals within it."""

import pandas as pd
import pytest
from small_domains import domain_from

from tapm.envs import make_domain
from tapm.models.truth import performance
from tapm.models.truth.performance import limits
from tapm.programs import Config, run
from tapm.programs.cli import main


def test_taxis_limits_are_the_known_ones():
    found = limits(make_domain("taxi"))
    assert found["mean_return"] == (-1000, 7.93)  # an illegal action at each step, and the optimum
    assert found["affordance_set_size"] == (0, 37_500)
    assert limits(make_domain("taxi-rainy"))["mean_return"][1] == pytest.approx(3.955, abs=5e-4)


@pytest.mark.parametrize(("work", "most"), [(9, 7), (3, 8), (0, 8)])
def test_less_work_only_widens_the_limits(monkeypatch, work, most):
    """Within three steps: stay for 1 each, or end for 5 or for -3."""
    monkeypatch.setattr(performance, "MAX_WORK", work)
    table = [[[(1.0, 0, 1.0, False)], [(1.0, 0, 5.0, True)], [(1.0, 0, -3.0, True)]]]
    assert limits(domain_from(table, max_steps=3))["mean_return"] == (-3, most)


def test_a_reports_intervals_stop_at_the_limits(tmp_path):
    lake = {"env": "gym:FrozenLake-v1", "runtime": "inline", "steps": 200, "eval_every": 100}
    for seed, (value, size, sweeps) in enumerate([(0.1, 20, 5), (0.6, 90, 9000)]):
        log = run(Config(**lake, seed=seed, out=tmp_path / f"runs/{seed}")) / "evaluator.csv"
        spread = {"mean_return": value, "affordance_set_size": size, "planning_iterations": sweeps}
        spread |= {"success_rate": [0, 1 - seed, 1]}
        rows = pd.read_csv(log)[["env_steps", "plan_affordances"]]  # each column costs a figure
        rows.assign(**spread).to_csv(log, index=False)
    assert main(["report", str(tmp_path / "runs"), "--out", str(tmp_path)]) == 0
    domain = make_domain(lake["env"])
    most = {"mean_return": 0.7442, "affordance_set_size": 16 * domain.num_options}  # 74% is known
    for name, high in (most | {"planning_iterations": 10_000}).items():
        band = pd.read_csv(tmp_path / "figures" / f"{name}.csv").iloc[-1]
        assert (band.low, band.high) == pytest.approx((0, high), abs=1e-4)
    results = pd.read_csv(tmp_path / "figures" / "results.csv").set_index("result")
    for name, high in (most | {"steps_to_100": 200}).items():
        assert list(results.loc[name, ["low", "high"]]) == pytest.approx([0, high], abs=1e-4)
