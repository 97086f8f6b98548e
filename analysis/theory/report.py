"""Runs a study, and leaves its data, figures and page in a directory."""

import textwrap
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from ..report.charts import export_charts, write_csv
from ..report.page import write_page
from . import sections
from .study import Study


def write_report(study: Study, directory: Path, announce: Callable[[str], None]) -> str:
    """Returns a summary: how often each bound got each verdict, and which assumptions fail."""
    _save_models(study, directory / "option_models.npz")
    study.intents.affordances(study.zeta).save(directory / "affordances.npz")
    frames, body = {}, []
    for name, experiment, section in (
        ("perturbed intents", study.perturbed_intents, sections.perturbed_intents),
        ("own intents", study.own_intents, sections.own_intents),
        ("set sizes", study.set_sizes, sections.set_sizes),
        ("table 2", study.table_2, sections.table_2),
        ("backups", study.backups, sections.backups),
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
    write_page(directory / "report.html", title, [sections.overview(study, bounds), *body])
    verdicts = sections.verdicts(bounds).to_string(index=False)
    return "\n\n".join([verdicts, *map(textwrap.fill, sections.failed_assumptions(bounds))])


def _save_models(study: Study, path: Path) -> None:
    """Sparse tables go as NAME_index, a row of coordinates for each entry, and NAME_value."""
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
