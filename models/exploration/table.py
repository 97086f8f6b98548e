"""Heading for the largest exploration bonus, where the states are few enough for a table."""

import numpy as np

from ...envs import Affordances
from ..counts.q_function import CountsPlan, Pairs
from ..counts.tabular import PairTally
from ..planning.iteration import PartialModel
from ..planning.solved import Solved

MOST_SWEEPS, TOLERANCE = 200, 1e-3


def onward_bonus(model: PartialModel, here: np.ndarray) -> np.ndarray:
    """The discounted bonus that each pair leads to, for one who may stop anywhere and take it.

    That is E[γ^T W(s′)], where W(s) = max(`here`[s], max over o of E[γ^T W(s′)]).

    Args:
        model: Of N pairs.
        here: [S], the largest bonus in each state.
    """
    first, values = np.flatnonzero(np.diff(model.state, prepend=-1)), here.copy()
    states, onward = model.state[first], np.zeros(0)
    for _ in range(MOST_SWEEPS if len(first) else 0):
        onward = model.future(values)
        best = np.maximum(here[states], np.maximum.reduceat(onward, first))
        settled = np.all(best <= values[states] * (1 + TOLERANCE))
        values[states] = best
        if settled:
            break
    return onward


def plan_for_episodes(solved: Solved, affordances: Affordances, tried: PairTally) -> CountsPlan:
    """Puts a table's values into the form that a simulator's actors go by.

    It covers the states in which options were `tried`. In the others, the set says enough.
    """
    options = tried.task.num_options
    state, option = np.divmod(tried.keys, options)
    ids, row = np.unique(state, return_inverse=True)
    tries, onward = np.zeros((2, len(ids), options))
    tries[row, option] = tried.sums[:, 0]
    known = np.flatnonzero(np.isin(solved.state, ids))
    cells = ids.searchsorted(solved.state[known]), solved.option[known]
    value, prediction = np.full(tries.shape, np.nan), solved.prediction
    value[cells] = solved.ranked_q()[known]
    if prediction and len(known):
        affordable = affordances.contains(ids[:, None], np.arange(options))
        bonus = np.ones(tried.task.num_states)
        bonus[ids] = (affordable / np.sqrt(1 + tries)).max(axis=1)
        moves = prediction.probability(known, solved.state[known]) < 1 - 1e-9
        onward[cells] = onward_bonus(prediction.model, bonus)[known] * moves
    keys = np.flatnonzero((tries > 0) | ~np.isnan(value))
    pairs = Pairs.unplanned(keys, tries.take(keys), np.zeros(len(keys)))
    pairs = pairs._replace(value=value.take(keys), onward=onward.take(keys))
    return CountsPlan(ids[:, None], pairs, prediction.model.floor if prediction else 0.0)
