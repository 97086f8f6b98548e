"""The verdicts, on made-up runs whose figures can be worked by hand."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tapm.analysis import Run
from tapm.analysis.reproduction.claims import (
    CLAIMS,
    FAILS,
    GAIN,
    HOLDS,
    INCONCLUSIVE,
    SAME,
    judge,
    verdict,
)
from tapm.analysis.reproduction.report import caveat, remarks
from tapm.analysis.reproduction.study import ALL, GOAL, HEURISTIC, SETS, Arm, Results, Study

STUDY = Study(steps=100, eval_every=1, rate_steps=10)
PAPER = {  # as the paper tells it: the step at which success jumps to 1, and planning iterations
    **{(learning, planning): (60, 50) for learning in (ALL, HEURISTIC) for planning in SETS},
    **{(GOAL, planning): (40, 30) for planning in SETS},
    (GOAL, GOAL): (20, 20),
}
LEARNED = {0: (60, 37_500), 0.1: (50, 9000), 0.25: (40, 4000), 0.5: (30, 2000), 0.75: (20, 900)}
LIMITS = {ALL: 0.01, HEURISTIC: 0.03, GOAL: 0.1}


def made_up(curves=PAPER, learned=LEARNED, limits=LIMITS, delay=lambda learning, seed: 0):
    def log(planning, jump, iterations=1, size=500):
        steps = np.arange(101)
        columns = {"planning_iterations": iterations, "affordance_set_size": size}
        columns |= {"planning_converged": 1}
        columns |= {"plan_affordances": planning, "success_rate": 1.0 * (steps >= jump)}
        return pd.DataFrame({"env_steps": steps, **columns})

    runs = []
    for seed in reversed(STUDY.seeds):

        def add(logs, seed=seed, **settings):
            config = {"seed": seed, "steps": 100, "learning_rate": STUDY.learning_rate}
            config |= {"max_iterations": 100, **settings}
            runs.append(Run(Path(), config, {}, pd.concat(logs), pd.DataFrame()))

        for name in SETS:
            late = delay(name, seed)
            add(
                [log(p, curves[name, p][0] + late, curves[name, p][1]) for p in SETS],
                affordances=name,
            )
            for rate in STUDY.rates:
                jump = 0 if rate <= limits[name] else math.inf
                add([log(name, jump)], affordances=name, steps=10, learning_rate=rate)
        for k, (jump, size) in learned.items():
            add([log("learned", jump, size=size)], affordances="learned", threshold=k)
    return Results(STUDY, "taxi", runs)


def findings(results):
    return {claim.text: judge(claim, results) for claim in CLAIMS}


@pytest.mark.parametrize(
    ("low", "high", "claimed", "expected"),
    [
        (1.2, 3.0, GAIN, HOLDS),
        (1.0, 3.0, GAIN, INCONCLUSIVE),
        (0.5, 1.05, GAIN, FAILS),
        (0.95, 1.05, SAME, HOLDS),
        (0.5, 2.0, SAME, INCONCLUSIVE),  # too noisy to show a difference is not "no difference"
        (0.5, 0.8, SAME, FAILS),
        (math.nan, math.nan, GAIN, INCONCLUSIVE),
    ],
)
def test_the_rule(low, high, claimed, expected):
    assert verdict(low, high, claimed) == expected


def test_runs_that_go_as_the_paper_tells_confirm_every_claim():
    results = made_up()
    assert {found.verdict for found in findings(results).values()} == {HOLDS}
    assert list(results.steps_to_learn(Arm(GOAL, ALL))) == [39.5] * 4
    assert findings(results)["Affordances in both save iterations"].measured == pytest.approx(2.5)


def test_runs_that_go_the_other_way_refute_every_claim():
    curves = dict.fromkeys(PAPER, (80, 60)) | {(ALL, ALL): (60, 50), (ALL, GOAL): (20, 10)}
    learned = dict.fromkeys(LEARNED, (60, 37_500)) | {0.5: (math.inf, 37_500)}
    results = made_up(curves, learned, dict.fromkeys(SETS, 0.01))
    assert {found.verdict for found in findings(results).values()} == {FAILS}


def test_the_interval_is_that_of_a_paired_t_test_on_logarithms():
    delays = [0, 30, -10, 5]
    results = made_up(delay=lambda learning, seed: delays[seed] * (learning == GOAL) + seed)
    found = judge(CLAIMS[0], results)
    plain, using = 59.5 + np.arange(4), 39.5 + np.arange(4) + delays
    expected = stats.ttest_rel(np.log(plain), np.log(using)).confidence_interval()
    assert (found.low, found.high) == pytest.approx(np.exp(expected))
    assert found.verdict == INCONCLUSIVE


@pytest.mark.parametrize("limit", [0, 1])
def test_rates_that_all_fail_or_all_work_decide_nothing(limit):
    assert judge(CLAIMS[-1], made_up(limits=dict.fromkeys(SETS, limit))).verdict == INCONCLUSIVE


def test_a_claim_that_needs_the_authors_protocol_is_named():
    theirs, ours = made_up(), made_up(limits=LIMITS | {HEURISTIC: 0.01})
    both = {"taxi-paper": [*findings(theirs).values()], "taxi": [*findings(ours).values()]}
    (remark,) = remarks(Study(seeds=tuple(range(10))), both)
    assert "authors' protocol" in remark and "pickup-drop allows a higher learning rate" in remark


def logs(results, seed=0, **settings):
    wanted = {"seed": seed, "steps": 100, **settings}.items()
    return [run.evaluator for run in results.runs if wanted <= run.config.items()]


def test_intervals_stay_inside_what_a_figure_can_be():
    results = made_up()
    for seed in (0, 1):
        (log,) = logs(results, seed, threshold=0.5)
        log["success_rate"], log["affordance_set_size"] = 0.0, 37_500
    found = findings(results)
    assert found["Learned affordances solve the task"][:4] == (0.5, 0, 1, INCONCLUSIVE)
    assert found["The learned set has 2,000 pairs"][:3] == (19_750, 500, 37_500)


def test_there_is_no_verdict_on_sweeps_if_both_sides_hit_the_cap():
    results, claim = made_up(), "Affordances in both save iterations"
    logs(results, affordances=ALL)[0]["planning_converged"] = 0
    assert findings(results)[claim].verdict == HOLDS
    logs(results, affordances=GOAL)[0]["planning_converged"] = 0
    found = findings(results)[claim]
    assert found.verdict == INCONCLUSIVE and math.isnan(found.measured)
    assert caveat(found) == "no verdict: both sides hit the cap on sweeps"


def test_a_verdict_says_so_if_and_only_if_a_plan_that_it_rests_on_did_not_converge():
    results = made_up()
    (log,) = logs(results, affordances=GOAL)
    log["planning_converged"] = 1 * ((log.plan_affordances != ALL) | (log.env_steps != 3))
    (log,) = logs(results, threshold=0.5)
    log["planning_converged"] = 1 * (log.env_steps < 100)
    (log,) = logs(results, affordances=HEURISTIC, steps=10, learning_rate=1.0)
    log["planning_converged"] = 0
    said = {text: caveat(found) for text, found in findings(results).items() if caveat(found)}
    assert {
        text: x.removeprefix("rests on unconverged planning: ") for text, x in said.items()
    } == {
        f"Learning with {GOAL} saves samples": "1 of 808 plans",
        f"Planning with {GOAL} too saves further samples": "1 of 808 plans",
        "Learned affordances solve the task": "1 of 4 plans",
        "Learned affordances save samples": "1 of 808 plans",
        "Each higher threshold saves more samples": "1 of 2,020 plans",
        f"{HEURISTIC} allows a higher learning rate": "1 of 48 plans",
    }
