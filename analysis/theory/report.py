"""The report of `tapm theory`: its files, and the words, charts and tables of its page."""

import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from ...models.intervals import mean_interval
from ..report.charts import Chart, export_charts, write_csv
from ..report.page import Section, write_page
from .intents import FINAL_STATE
from .losses import NEGATIVE_REWARDS, PRUNED_OPTIMUM
from .study import BoundsStudy

VERDICTS = ["holds", "vacuous", "exceeded", "counterexample"]
LOSS = "largest V* − V^π"
PER_PAIR = "samples per affordable pair"
TOTAL = "samples in all"
CEILING = "loss of the worst policy"
EXACT = "planning with exact models"
TABLE_AT = 10  # samples per pair
MEANINGS = {
    NEGATIVE_REWARDS: "The paper assumes rewards in [0, Rmax], so magnitudes stand in for them.",
    PRUNED_OPTIMUM: "Theorem 2 and Table 2 have no term for what is lost by leaving pairs out.",
}


def write_report(study: BoundsStudy, directory: Path, announce: Callable[[str], None]) -> str:
    """Runs the study's experiments, and writes their data, figures and page into `directory`.

    It returns a summary: how often each bound got each verdict, and which assumptions fail.
    """
    _save_models(study, directory / "option_models.npz")
    study.intents.affordances(study.zeta).save(directory / "affordances.npz")
    frames, body = {}, []
    for name, experiment, section in (
        ("perturbed intents", study.perturbed_intents, perturbed_intents),
        ("own intents", study.own_intents, own_intents),
        ("set sizes", study.set_sizes, set_sizes),
        ("table 2", study.table_2, table_2),
        ("backups", study.backups, backups),
    ):
        announce(name)
        frames[name] = experiment()
        body.append(section(study, frames[name]))
    write_csv(frames.pop("backups"), directory / "backups.csv")
    rows = [row | {"study": name} for name, x in frames.items() for row in x.to_dict("records")]
    bounds = pd.DataFrame(rows)
    bounds.insert(list(bounds).index("case"), "study", bounds.pop("study"))
    write_csv(bounds, directory / "bounds.csv")
    export_charts([chart for section in body for chart in section.figures], directory / "figures")
    title = f"The paper's bounds on {study.domain.name}"
    write_page(directory / "report.html", title, [overview(study, bounds), *body])
    counts = verdicts(bounds).to_string(index=False)
    return "\n\n".join([counts, *map(textwrap.fill, failed_assumptions(bounds))])


def _save_models(study: BoundsStudy, path: Path) -> None:
    """Writes the exact option models to an `.npz` file.

    A sparse table is stored as NAME_index, with a row of coordinates for each entry, and
    NAME_value.
    """
    domain, truth, model = study.domain, study.truth, study.truth.model

    def sparse(name: str, matrix: csr_matrix, timed: bool = False) -> dict[str, np.ndarray]:
        entries = matrix.tocoo()
        columns = truth.decode(entries.col)[::-1] if timed else [entries.col]
        index = np.stack([*np.divmod(entries.row, domain.num_options), *columns]).T
        return {f"{name}_index": index.astype(np.int32), f"{name}_value": entries.data}

    arrays = {
        "option_names": np.array(domain.option_names),
        "gamma": np.array(domain.discount),
        "duration": model.duration,
        "reward": model.reward,
        "discounted_reward": model.discounted_reward,
        "expected_discount": model.discount,
        "zeta": study.intents.zeta,
        **sparse("transition", model.transition),
        **sparse("discounted_transition", model.discounted_transition),
        **sparse("ending", truth.joint, timed=True),
    }
    np.savez_compressed(path, **arrays)


def verdicts(bounds: pd.DataFrame) -> pd.DataFrame:
    counts = pd.crosstab(bounds["theorem"], bounds["verdict"]).reindex(columns=VERDICTS)
    counts["an assumption fails"] = (~bounds["assumptions_hold"]).groupby(bounds["theorem"]).sum()
    return counts.fillna(0).astype(int).rename_axis(index="bound", columns=None).reset_index()


def failed_assumptions(bounds: pd.DataFrame) -> list[str]:
    """A sentence or two for each assumption that fails somewhere."""
    return [
        f"An assumption fails in {count:,} rows: {assumption}. {meaning}"
        for assumption, meaning in MEANINGS.items()
        if (count := bounds["failed_assumptions"].str.contains(assumption).sum())
    ]


def overview(study: BoundsStudy, bounds: pd.DataFrame) -> Section:
    domain = study.domain
    paragraphs = [
        f"{domain.num_states:,} states, {domain.num_options:,} options, γ = {domain.discount:g}, "
        f"δ = {study.delta:g}, {study.seeds} seeds. A loss is the largest V*(s) − V^π(s) over the "
        "states that an episode can reach, computed exactly. Bands are 95% intervals over seeds. "
        "The formulas are reconstructed from the paper's main text, without its appendix. Here ζ "
        "is half the L1 distance of an intent from the truth. The bounds read the paper's total "
        "variation as the whole L1 distance, 2ζ: with half of it, Theorem 1 would be false.",
        "The table counts the rows of bounds.csv. A bound holds if the loss is within it, and is "
        "vacuous if even the worst policy would be. It is exceeded if the loss is larger and an "
        "assumption fails. With no failed assumption, that case is a counterexample, though "
        "Theorem 2 and Table 2 allow one with probability δ.",
        *failed_assumptions(bounds),
    ]
    return Section("Verdicts", "\n\n".join(paragraphs), table=verdicts(bounds))


def perturbed_intents(study: BoundsStudy, rows: pd.DataFrame) -> Section:
    losses, table_1 = _where(rows, theorem="Theorem 1"), _where(rows, theorem="Table 1")
    final = _where(losses, case=FINAL_STATE)
    bounds = pd.concat(
        [
            _curves(final, "zeta", name="measured"),
            _curves(final, "zeta", "bound", "Theorem 1"),
            _curves(table_1, "zeta", "bound", "Table 1"),
            _curves(final, "zeta", "largest_possible_loss", CEILING),
        ]
    )
    text = (
        "Every pair is affordable. Its intent is what the option really does, except that with "
        "probability ζ it ends in a state drawn at random: after the true duration (final state), "
        "after one step (final state and duration), or by one random action and with its reward "
        "(trajectory). The policy is optimal in the induced SMDP.\n\nAt ζ = 0 the largest loss is "
        f"{_where(losses, zeta=0)['measured_loss'].max():.3g}. The logarithmic chart leaves out "
        "losses of zero; a bound above the dashed line is vacuous."
    )
    charts = [
        _loss_chart("value_loss", "Value loss, by kind of intent", "ζ", _curves(losses, "zeta")),
        _log_chart(
            "value_bounds", "Value-loss bounds, for intents on the final state", "ζ", bounds
        ),
    ]
    shown = _means(_where(rows, zeta=0.1), {"case": "intent (at ζ = 0.1)", "theorem": "statement"})
    return Section("Value loss against ζ", text, charts, shown)


def own_intents(study: BoundsStudy, rows: pd.DataFrame) -> Section:
    rows = _where(rows, theorem="Table 1")
    losses = pd.concat(
        [
            _curves(rows, "zeta", name="planning with the intents"),
            _curves(rows, "zeta", "pruning_loss", EXACT),
        ]
    )
    sizes = _curves(rows, "zeta", "pairs", "affordable pairs")
    text = (
        "Each pair intends to complete the likeliest of the domain's intents, so its ζ is the "
        "chance that it fails to. A low threshold may drop options that are needed; a high one "
        "admits intents that are far from the truth. A state with no affordable option keeps its "
        "best one, so the set's largest ζ can be above the threshold. A pair that can complete no "
        "intent has ζ = 1, and is planned with its true model.\n\nThe set for "
        f"ζ ≤ {study.zeta:g} is in affordances.npz, for tapm run --affordances. The table lists "
        "each set once, at its lowest threshold, with the bound of Table 1. That knows no set, so "
        "the loss with exact models is added to it."
    )
    charts = [
        _loss_chart("threshold_loss", "Value loss of the affordance set", "threshold ζ", losses),
        Chart("threshold_size", "Size of the affordance set", "threshold ζ", "pairs", sizes),
    ]
    keys = {"case": "set", "pairs": "pairs", "zeta_p": "largest ζ"}
    keys |= {"pruning_loss": "loss with exact models"}
    shown = _means(rows.drop_duplicates("pairs"), keys)
    return Section("The domain's own intents", text, charts, shown)


def set_sizes(study: BoundsStudy, rows: pd.DataFrame) -> Section:
    rows = _where(rows, theorem="Theorem 2")
    few, many = (_where(rows, samples=n) for n in rows["samples"].agg(["min", "max"]))
    text = (
        "Rewards are known, and the ending of each affordable pair is estimated from real "
        "samples. A small set has fewer pairs to sample, and fewer that can look good by chance. "
        "But it keeps its approximation error, the loss with exact models, however much data "
        "there is. The rest of its loss is estimation error. The bound takes each set's largest ζ "
        "from the domain's intents, and ζ = 0 for everything.\n\n"
    ) + (
        "This domain is deterministic: one sample is exact, so there is no estimation error to "
        "trade. A stochastic domain, such as four-rooms, shows the trade."
        if study.deterministic
        else f"The sets' mean losses run {_spread(few)}, and {_spread(many)}. Where bands overlap, "
        "the order of two sets may be chance."
    )
    rows = rows.assign(total=rows["samples"] * rows["pairs"])
    per_pair, in_all = _curves(rows, "samples"), _curves(rows, "total")
    charts = [
        _loss_chart("planning_loss", "Planning loss at equal samples per pair", PER_PAIR, per_pair),
        _loss_chart("planning_total", "Planning loss at equal data", TOTAL, in_all),
    ]
    keys = {"case": "set", "samples": "samples", "pruning_loss": "approximation error"}
    shown = _means(pd.concat([few, many]), keys).rename(columns={"bound": "Theorem 2"})
    return Section("Planning loss against samples", text, charts, shown)


def table_2(study: BoundsStudy, rows: pd.DataFrame) -> Section:
    rows = _where(rows, theorem="Table 2")
    losses = _curves(rows.loc[rows["samples"] < rows["samples"].max()], "samples")
    bounds = _curves(rows, "samples", "bound")
    ceiling = _where(rows, case="options, no affordances")
    bounds = pd.concat([bounds, _curves(ceiling, "samples", "largest_possible_loss", CEILING)])
    text = (
        "Options have the domain's intents. A primitive action intends its likeliest change of "
        f"state. With affordances, the pairs with ζ ≤ {study.zeta:g} are kept; without, all are, "
        "and ζ = 0. Each loss is measured from the best that all primitives, or all options, allow."
    )
    charts = [
        _loss_chart("table_2_loss", "Planning loss in the cases of Table 2", PER_PAIR, losses),
        _log_chart("table_2_bounds", "The bounds of Table 2", PER_PAIR, bounds),
    ]
    keys = {"case": f"case (at {TABLE_AT} samples)", "pairs": "pairs", "zeta_p": "largest ζ"}
    shown = _means(_where(rows, samples=TABLE_AT), keys)
    return Section("The four cases of Table 2", text, charts, shown)


def backups(study: BoundsStudy, rows: pd.DataFrame) -> Section:
    text = (
        "Section 5 discounts an option by γ^L, with L its expected duration, and sums its rewards "
        "without discount. Here those quantities are exact, so the error is the backup's alone; "
        "exact multi-time discounting has none. γ^L is right only if the duration is certain, and "
        "otherwise too small, by Jensen's inequality."
    )
    cases = rows.rename(columns={"backup": "case"})
    loss, error = (_curves(cases, "gamma", y) for y in ("value_loss", "value_error"))
    charts = [
        _loss_chart("backup_loss", "Loss of the γ^L backup's policy", "γ", loss),
        Chart("backup_error", "Error of the γ^L backup's values", "γ", "largest |V* − V|", error),
    ]
    names = {"gamma": "γ", "value_loss": "loss of the policy", "value_error": "error of the values"}
    shown = _where(rows, gamma=study.domain.discount).rename(columns=names)
    return Section("The γ^L backup", text, charts, shown)


def _where(rows: pd.DataFrame, **equal: Any) -> pd.DataFrame:
    return rows.loc[(rows[list(equal)] == pd.Series(equal)).all(axis=1)]


def _curves(rows: pd.DataFrame, x: str, y: str = "measured_loss", name: str = "") -> pd.DataFrame:
    """The mean of `y` over seeds against `x`: a series for each case, or one with this name."""
    points = []
    for _, group in rows.groupby([x] if name else ["case", x], sort=False):
        is_loss = y == "measured_loss"
        most = group["largest_possible_loss"].to_numpy().max() if is_loss else np.inf
        mean, low, high = map(float, mean_interval(group[y], (0, most)))
        point = {"series": name or group["case"].iloc[0], "x": float(group[x].iloc[0]), "y": mean}
        points.append(point | {"low": low, "high": high} if is_loss else point)
    return pd.DataFrame(points)


def _loss_chart(name: str, title: str, x_label: str, data: pd.DataFrame) -> Chart:
    """A chart of losses. Lines of zeros hide each other, so its title says if all are zero."""
    title += "" if data["y"].to_numpy().any() else ": all zero"
    return Chart(name, title, x_label, LOSS, data, x_label in (PER_PAIR, TOTAL), dashed=(EXACT,))


def _log_chart(name: str, title: str, x_label: str, data: pd.DataFrame) -> Chart:
    positive = data.loc[(data["x"] > 0) & (data["y"] > 0), ["series", "x", "y"]]
    return Chart(name, title, x_label, LOSS, positive, log_x=True, log_y=True, dashed=(CEILING,))


def _means(rows: pd.DataFrame, keys: dict[str, str]) -> pd.DataFrame:
    """Losses and bounds averaged over seeds, with every verdict that occurred."""
    table = rows.groupby(list(keys), sort=False, as_index=False).agg(
        measured=("measured_loss", "mean"),
        bound=("bound", "mean"),
        verdict=("verdict", lambda verdicts: ", ".join(verdicts.unique())),
        failed=("failed_assumptions", "max"),
    )
    unused = [] if rows["failed_assumptions"].to_numpy().any() else ["failed"]
    names = keys | {"failed": "failed assumptions"}
    return pd.DataFrame(table).drop(columns=unused).rename(columns=names)


def _spread(rows: pd.DataFrame) -> str:
    means = rows.groupby("case")["measured_loss"].agg("mean")
    return f"from {means.min():.3g} to {means.max():.3g} at n = {rows['samples'].iloc[0]:,}"
