from collections import Counter

import numpy as np
import pandas as pd
import pytest

from tapm.analysis.reproduction.claims import CLAIMS
from tapm.analysis.reproduction.study import Study
from tapm.programs.cli import main
from tapm.programs.commands.reproduce import study_grid


def test_the_full_study_follows_the_paper():
    configs = [point.settings.config for point in study_grid(Study(), {}).points]
    long = [config for config in configs if config.steps == 50_000_000]
    assert Counter(config.env for config in long) == {"taxi-paper": 32, "taxi": 32}
    recipes = {(c.model, c.learning_rate, c.batch_size, c.replay, c.actors) for c in long}
    assert recipes == {("linear", 1e-4, 100, "queue", 1)}
    assert {c.threshold for c in long if c.affordances == "learned"} == {0, 0.1, 0.25, 0.5, 0.75}
    assert {len(c.plan_affordances) for c in long if c.affordances != "learned"} == {3}


def test_seeds_are_a_count(tmp_path, capsys):
    def reproduce(*flags):
        return main(["reproduce", *flags, "--env", "taxi", "--dry-run", "--out", str(tmp_path)])

    assert reproduce("--seeds", "10") == 0
    printed = capsys.readouterr().out
    assert "260 runs" in printed and "seed=9:" in printed and "seed=10" not in printed
    assert reproduce("--seeds", "0") == 2
    assert "--seeds is a count" in capsys.readouterr().err


@pytest.mark.slow
def test_the_quick_study_draws_every_figure_and_judges_every_claim(tmp_path, capsys):
    assert main(["reproduce", "--quick", "--env", "taxi", "--out", str(tmp_path)]) == 0
    printed, page = capsys.readouterr().out, (tmp_path / "report.html").read_text()
    assert all(claim.text in printed and claim.text in page for claim in CLAIMS)
    assert "say nothing about the paper" in printed and "say nothing about the paper" in page
    assert "rests on unconverged planning" in printed and "rests on unconverged planning" in page
    names = [*(f"figure_{key}" for key in ("3a", "3b", "3c", "4", "5a", "5b")), "learning_rate"]
    assert {path.stem for path in tmp_path.glob("figures/*.png")} == {f"taxi_{x}" for x in names}

    def success(learning, seed):
        log = pd.read_csv(tmp_path / f"runs/taxi,{learning},seed={seed}/evaluator.csv")
        return log[log.plan_affordances == "everything"].success_rate.to_numpy()

    def area(learning, seed):
        first, middle, last = 1 - success(learning, seed)
        return first / 2 + middle + last / 2

    drawn = pd.read_csv(tmp_path / "figures/taxi_figure_3a.csv")
    mean = (success("pickup-drop", 0) + success("pickup-drop", 1)) / 2
    assert list(drawn[drawn.series == "pickup-drop → everything"].y) == pytest.approx(mean)
    ratios = [area("everything", seed) / area("pickup-drop-goal", seed) for seed in (0, 1)]
    verdicts = pd.read_csv(tmp_path / "verdicts.csv")
    assert verdicts.measured[0] == pytest.approx(np.sqrt(np.prod(ratios)))
