"""The plan and the exploration bonus of actors that play episodes in a table."""

import numpy as np

from ...envs import Affordances
from ..counts.q_function import CountsPlan, Pairs
from ..counts.tabular import PairTally
from ..planning.solved import Solved
from .routes import onward_bonus


def plan_for_episodes(
    solved: Solved, affordances: Affordances, tried: PairTally, sweeps: int
) -> CountsPlan:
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
        onward[cells] = onward_bonus(prediction.model, bonus, sweeps)[known] * moves
    keys = np.flatnonzero((tries > 0) | ~np.isnan(value))
    pairs = Pairs.unplanned(keys, tries.take(keys), np.zeros(len(keys)))
    pairs = pairs._replace(value=value.take(keys), onward=onward.take(keys))
    return CountsPlan(ids[:, None], pairs, prediction.model.floor if prediction else 0.0)
