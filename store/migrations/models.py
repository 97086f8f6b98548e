"""What the learner of format 2 knew of a simulator, as counts or as networks, in today's form."""

from collections.abc import Callable

import numpy as np

from ...envs.simulators.experience import FeatureTask
from ..arrays import Arrays, flatten, unnest
from .policies import current_classifier, current_plan

Fresh = Callable[[], Arrays]
"""Gives the state of a learner that has seen nothing, which supplies what a format lacks."""

_MOST_STATES, _MOST_ARRIVALS = 2**24, 2**27  # by which keys are made of several numbers


def current_model(saved: Arrays, task: FeatureTask, fresh: Fresh) -> Arrays:
    """For a learner's state or a snapshot. What is not about the model is left as it is."""
    if "model/keys" in saved and "states" in saved:
        return _counts(saved, task, fresh())
    if "history/added" in saved:
        return _networks(saved, task, fresh())
    return saved


def _counts(saved: Arrays, task: FeatureTask, fresh: Arrays) -> Arrays:
    """Format 2 had one row of sums for each pair, final state and ending."""
    keys, sums, states = saved["model/keys"], saved["model/sums"], saved["states"].astype(np.int32)
    (pair, final), ended = np.divmod(keys // 2, _MOST_STATES), keys % 2
    arrival = np.column_stack([final, np.round(sums[:, 2] / sums[:, 0]), ended]).astype(np.int32)
    ids: dict[tuple, int] = {}
    arrival_ids = np.array([ids.setdefault(tuple(x), len(ids)) for x in arrival.tolist()], int)
    squares = sums[:, 4] ** 2 / sums[:, 0]

    tries, _, completions = saved["record/sums"].T
    stayed = sums[:, 0] * (final == pair // task.num_options) * (1 - ended)
    of_tries = np.column_stack([tries, completions, 0 * tries, tries, 0 * tries])
    of_stays = np.outer(stayed, [0, 0, 1, 0, 1])
    counts = {
        "states/rows": states,
        "record": _tally(np.r_[saved["record/keys"], pair], np.vstack([of_tries, of_stays])),
        "arrivals/rows": np.array(list(ids), np.int32).reshape(-1, 3),
        "outcomes": _tally(pair * _MOST_ARRIVALS + arrival_ids, np.c_[sums, squares]),
    }
    values = {"table": unnest("values", saved), "unusable": np.zeros(0, np.int64), "replays": 0}
    contexts = _contexts(saved, task, most_paired=int(fresh["contexts/paired"]))
    return (
        {name: x for name, x in saved.items() if not name.startswith(("model/", "record/"))}
        | {name: x for name, x in fresh.items() if name.startswith(("contexts/", "totals/"))}
        | current_classifier(saved, task)
        | flatten({"counts": counts, "contexts": contexts, "values": values})
        | {"recovered": np.zeros(0, np.int64)}
    )


def _contexts(saved: Arrays, task: FeatureTask, most_paired: int) -> dict:
    """Each option's tries, by the values of one feature or two, from the record of the pairs."""
    state, option = np.divmod(saved["record/keys"], task.num_options)
    (tries, _, completions), count = saved["record/sums"].T, len(task.sizes)
    first, second = np.triu_indices(count) if count <= most_paired else np.diag_indices(count)
    values = saved["states"][state] + task.offsets
    contexts = values[:, first] * sum(task.sizes) + values[:, second]
    keys = contexts * task.num_options + option[:, None]
    return {
        "tries": _tally(keys.ravel(), np.repeat(tries, len(first))[:, None]),
        "has_worked": np.isin(np.arange(task.num_options), option[completions > 0]),
    }


def _tally(keys: np.ndarray, rows: np.ndarray) -> Arrays:
    """The sums of the rows that have the same key."""
    keys, group = np.unique(keys, return_inverse=True)
    sums = np.column_stack([np.bincount(group, column, len(keys)) for column in rows.T])
    return {"keys": keys.astype(np.int64), "sums": sums.astype(float)}


def _networks(saved: Arrays, task: FeatureTask, fresh: Arrays) -> Arrays:
    """Format 2 kept no average of the model's weights, and took every try for a first one."""
    guidance, (rounds, trained_on) = unnest("guidance", saved), saved["rounds"]
    averages = {name: x for name, x in guidance.items() if "/weights/" in name}
    averages |= {name: x for name, x in saved.items() if name.startswith("model/weights/")}
    networks = {name: unnest(name, saved) for name in ("chances", "values", "model", "history")}
    ones = np.ones(len(saved["history/rows/option"]))
    networks["history"] = {"weights": ones, "first": ones} | networks["history"]
    of_model = "networks/", "averages/", "guidance/", "totals/", "tries/"
    return (
        {name: x for name, x in fresh.items() if name.startswith(of_model)}
        | {name: x for name, x in saved.items() if name.partition("/")[0] not in networks}
        | flatten({"networks": networks, "averages": averages})
        | flatten({"rounds": rounds, "trained_on": trained_on})
        | flatten({"guidance": current_plan(guidance, task)})
    )
