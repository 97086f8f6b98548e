"""The score and each achievement's rate, for a domain that names achievements."""

from dataclasses import replace

import numpy as np
import pandas as pd

from . import curves
from .curves import SCORE
from .page import Section

PREFIX = "achieved_"
TRAINING = SCORE._replace(title="Score over all training episodes", unit="from the first step on")
NOTE = (
    "Percent of episodes with each achievement at the last evaluation, as a mean over seeds. The "
    "score is exp(mean of log(1 + percent)) − 1. A small number of episodes may miss rare "
    "achievements, and so understate it."
)


def achievement_section(evaluated: curves.Series, trained: curves.Series) -> Section:
    """Empty if no run has any."""
    ends = {name: _at_the_end(logs) for name, logs in evaluated.items()}
    table = pd.DataFrame({name: end for name, end in ends.items() if len(end)})
    if table.empty:
        return Section("Achievements")
    figures = curves.charts(evaluated, [SCORE])
    figures += [replace(x, name="training_score") for x in curves.charts(trained, [TRAINING])]
    table = table.round(1).rename_axis("Achievement").reset_index()
    return Section("Achievements", figures=figures, table=table, note=NOTE)


def _at_the_end(logs: list[pd.DataFrame]) -> pd.Series:
    last = pd.DataFrame([log.iloc[-1] for log in logs if SCORE.is_in(log)])
    rates = {x.removeprefix(PREFIX): 100 * last[x].mean() for x in last if x.startswith(PREFIX)}
    return pd.Series({"Score": last["score"].mean(), **rates} if rates else {}, dtype=np.float64)
