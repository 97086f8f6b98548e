"""A reproduction's report: counterparts of the paper's figures, and a verdict on each claim."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ...envs.registry import DEFAULT_ENV, PAPER_ENV
from ...models.intervals import Range, mean_interval
from ..report.charts import Chart, export_charts, write_csv
from ..report.page import Section, write_page
from ..runs import first_success, steps_to_success
from ..wording import short
from .claims import CLAIMS, CONVERGED, HOLDS, MARGIN, Claim, Judgement, judge
from .study import ALL, GOAL, SETS, WORKING_SUCCESS, Arm, Results, Study

Judgements = Mapping[str, Sequence[Judgement]]  # by domain, in the order of `CLAIMS`

_STEPS, _SUCCESS = "Environment steps", "Success rate"
_RULE = (
    "A claim holds if the 95% interval over seeds lies inside its range, and does not hold if the "
    "interval lies outside. Otherwise it is inconclusive. A ratio within a factor of "
    f"{MARGIN} of 1 counts as no difference. A → B learns with set A and plans with set B. Steps "
    "to learn are the area above the success curve. Planning iterations are means over the second "
    f"half of a run. A learning rate works if its run ends at {WORKING_SUCCESS:.0%} success or "
    "more. A figure is undefined, and gives no verdict, if some seed has none."
)
_PROTOCOLS = {
    PAPER_ENV: "the authors' protocol: their map, actors that start in all 500 states, and options "
    "that may stall until the cap of 100 steps",
    DEFAULT_ENV: "Gymnasium's Taxi: actors start only where the passenger is still to be "
    "delivered, and no option stalls",
}
_SETS = (
    f"The sets {', '.join(SETS)} are made by hand, each smaller than the last. A learned set holds "
    "the pairs whose estimated chance to complete an intent is above the threshold k, so k = 0 "
    "prunes nothing."
)


def write_reproduction(domains: Sequence[Results], directory: Path) -> Judgements:
    """Writes report.html, verdicts.csv and figures/."""
    judgements = {each.env: [judge(claim, each) for claim in CLAIMS] for each in domains}
    study = domains[0].study
    protocols = " ".join(
        f"{env} is {text}." for env, text in _PROTOCOLS.items() if env in judgements
    )
    about = "\n\n".join([_describe(study), protocols, _SETS, *remarks(study, judgements)])
    sections = [Section("Verdicts", about, table=_verdict_table(judgements), note=_RULE)]
    for results in domains:
        figures, table = _figures(results), _arm_table(results)
        export_charts(figures, directory / "figures")
        write_csv(table, directory / "figures" / f"{results.env}_results.csv")
        note = "Means over seeds. Bands are 95% t intervals, cut to what is possible."
        sections.append(Section(results.env, figures=figures, table=table, note=note))
    write_csv(_verdict_data(judgements), directory / "verdicts.csv")
    title = "Section 5 of Temporally Abstract Partial Models"
    write_page(directory / "report.html", title, sections, "reproduction")
    return judgements


def remarks(study: Study, judgements: Judgements) -> list[str]:
    """What a reader must know beside the verdicts."""
    if not study.is_like(Study()):
        return ["This is not the paper's study, so these verdicts say nothing about the paper."]
    if len(judgements) == 1 or PAPER_ENV not in judgements:
        return []
    only = [
        f"{claim.text} ({env}: {judgement.verdict})"
        for env, column in judgements.items()
        for claim, judgement, theirs in zip(CLAIMS, column, judgements[PAPER_ENV], strict=True)
        if theirs.verdict == HOLDS != judgement.verdict
    ]
    return [f"Holds only under the authors' protocol, {PAPER_ENV}: {text}." for text in only]


def criterion(claim: Claim) -> str:
    low, high = claim.range
    if high == math.inf:
        return f"{claim.figure}: above {_number(low)}"
    return f"{claim.figure}: {f'{_number(low)} to' if low else 'below'} {_number(high)}"


def measurement(claim: Claim, judgement: Judgement) -> str:
    if math.isnan(judgement.measured):
        return "undefined"
    measured, low, high = map(_number, judgement[:3])
    interval = "(one seed)" if math.isnan(judgement.low) else f"[{low}, {high}]"
    return f"{measured}{'×' * claim.ratio} {interval}"


def caveat(judgement: Judgement) -> str:
    """Why a judgement has no figure, or that it rests on unconverged plans.

    Otherwise it is empty.
    """
    if judgement.undefined:
        return f"no verdict: {judgement.undefined}"
    if not judgement.unconverged_plans:
        return ""
    unconverged, plans = judgement.unconverged_plans, judgement.plans
    return f"rests on unconverged planning: {unconverged:,} of {plans:,} plans"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.2f}"


def _describe(study: Study) -> str:
    seeds = f"{len(study.seeds)} seeds" if len(study.seeds) > 1 else "One seed"
    return (
        f"{seeds}, {short(study.steps)} steps a run, Adam at "
        f"{study.learning_rate:g}. Other learning rates get {short(study.rate_steps)} steps each."
    )


def _verdict_table(judgements: Judgements) -> pd.DataFrame:
    columns = {
        "Paper": [claim.where for claim in CLAIMS],
        "Claim": [f"{claim.text}\n{criterion(claim)}" for claim in CLAIMS],
    }
    for env, column in judgements.items():
        pairs = zip(CLAIMS, column, strict=True)
        columns[env] = [
            f"{found.verdict}\n{measurement(claim, found)}\n{caveat(found)}".strip()
            for claim, found in pairs
        ]
    return pd.DataFrame(columns)


def _verdict_data(judgements: Judgements) -> pd.DataFrame:
    return pd.DataFrame(
        {"env": env, "paper": claim.where, "claim": claim.text, "figure": claim.figure}
        | {"claimed_low": claim.range[0], "claimed_high": claim.range[1], **judgement._asdict()}
        for env, column in judgements.items()
        for claim, judgement in zip(CLAIMS, column, strict=True)
    )


def _arm_table(results: Results) -> pd.DataFrame:
    arms = [Arm(learning, planning) for learning in SETS for planning in SETS]
    return pd.DataFrame(_arm_row(results, arm) for arm in arms + results.learned_arms)


def _arm_row(results: Results, arm: Arm) -> dict[str, object]:
    success = results.curves(arm, "success_rate")
    perfect = [_steps_to_perfect(results.env_steps, curve) for curve in success]
    return {
        "Learning → planning": str(arm),
        "Steps to learn": results.steps_to_learn(arm).mean(),
        "Steps to 100%, by seed": ", ".join(perfect),
        "Final success": success[:, -1].mean(),
        "Final return": results.curves(arm, "mean_return")[:, -1].mean(),
        "Final set size": results.curves(arm, "affordance_set_size")[:, -1].mean(),
        "Planning iterations": results.late(arm, "planning_iterations").mean(),
        "Unconverged plans": int((results.curves(arm, CONVERGED) == 0).sum()),
    }


def _steps_to_perfect(env_steps: np.ndarray, success: np.ndarray) -> str:
    stays, first = steps_to_success(env_steps, success), first_success(env_steps, success)
    if stays < math.inf:
        return short(stays)
    return f"{short(first)} but fell" if first < math.inf else "never"


def _figures(results: Results) -> list[Chart]:
    def chart(key: str, about: str, arms: list[Arm], column: str, label: str) -> Chart:
        curves = {str(arm): results.curves(arm, column) for arm in arms}
        data = _bands(results.env_steps, curves, results.possible(column))
        number = f"{key[0]}({key[1]})" if key[1:] else key
        name, title = f"{results.env}_figure_{key}", f"Figure {number}, {results.env}: {about}"
        return Chart(name, title, _STEPS, label, data, log_y=label != _SUCCESS)

    def by_set(arm: Callable[[str], Arm]) -> list[Arm]:
        return [arm(name) for name in SETS]

    success, learned = ("success_rate", _SUCCESS), results.learned_arms
    stages = [Arm(ALL, ALL), Arm(ALL, GOAL), Arm(GOAL, GOAL), Arm(GOAL, ALL)]
    by_rate = {name: results.by_rate(name, "success_rate") for name in SETS}
    return [
        chart("3a", "affordances in learning", by_set(lambda x: Arm(x, ALL)), *success),
        chart("3b", "affordances in planning", by_set(lambda x: Arm(ALL, x)), *success),
        chart("3c", "affordances in both", by_set(lambda x: Arm(x, x)), *success),
        chart("4", "the cost of planning", stages, "planning_iterations", "Planning iterations"),
        chart("5a", "the learned set", learned, "affordance_set_size", "Affordable pairs"),
        chart("5b", "learned affordances", learned, *success),
        Chart(
            f"{results.env}_learning_rate",
            f"Success against learning rate, {results.env}",
            "Learning rate",
            f"{_SUCCESS} after {short(results.study.rate_steps)} steps",
            _bands(np.array(results.study.rates), by_rate, results.possible("success_rate")),
            log_x=True,
        ),
    ]


def _bands(x: np.ndarray, curves: Mapping[str, np.ndarray], possible: Range) -> pd.DataFrame:
    frames = []
    for name, values in curves.items():
        mean, low, high = mean_interval(values, possible)
        frames.append(pd.DataFrame({"series": name, "x": x, "y": mean, "low": low, "high": high}))
    return pd.concat(frames, ignore_index=True)
