"""What a learner knew of a simulator up to format 4, as today's counts and history of tries.

Counts stay counts, and are also spelled out as the tries that rules are learned from. The networks
of a factored model are dropped, and the tries that they were trained on take their place. No rules
are made here: the learner fits them before its first plan.
"""

import numpy as np

from ...envs.simulators.experience import FeatureTask
from ..arrays import Arrays, flatten, unnest

_MOST_STATES, _MOST_ARRIVALS = 2**24, 2**27  # by which keys are made of several numbers
_MOST_DISCOUNT = 1 - 1e-10
_GOES_ON, _TERMINAL, _TRUNCATED, _CUT = range(4)  # what became of the episode as an option ended
_TOTALS = "tries", "capped", "steps", "stalled_steps", "rewarded", "terminal"
_OF_COUNTS = {"classifier", "contexts", "guidance", "guide", "sole_option"}
_OF_FORMAT_2_COUNTS = {"states", "model", "record", "values"}
# The parts of a factored model's state and of its snapshots.
_OF_NETWORKS = {"networks", "averages", "chances", "values", "model", "history", "guidance"}
_OF_NETWORKS |= {"tries", "outcomes", "rounds", "trained_on", "costs", "units"}
_NO_KEYS = np.zeros(0, np.int64)


def current_model(saved: Arrays, task: FeatureTask) -> Arrays:
    """For a learner's state, or a snapshot of counts. What is not about the model stays."""
    if "rules/text" in saved or "skills/0/text" in saved:
        return saved
    if "totals/tries" not in saved:  # format 2
        saved = saved | _no_totals(task)
    if history := unnest("networks/history", saved) or unnest("history", saved):
        return _from_history(saved, _oldest_first(history), task)
    if "model/keys" in saved:
        saved = _without(_OF_FORMAT_2_COUNTS, saved) | _counts_of_format_2(saved, task)
    options = len(saved["totals/tries"])  # with those that were discovered, unlike the task's
    kept = {"successes": saved.get("contexts/successes", np.zeros(options))}
    kept["recovered"] = saved.get("recovered", _NO_KEYS)
    tries = _tries_of_counts(unnest("counts", saved), options)
    return _without(_OF_COUNTS, saved) | flatten(kept) | _unfitted_rules(tries, saved)


def current_snapshot(saved: Arrays, learner: Arrays, task: FeatureTask) -> Arrays:
    """A snapshot that waits in a checkpoint, beside the state of the `learner` as it was stored.

    That of a factored model holds only networks. It gets the learner's tries up to its step.
    """
    if "rarity" not in saved:
        return current_model(saved, task) | flatten({"kind": "rules"})
    tries = _oldest_first(unnest("networks/history", learner) or unnest("history", learner))
    ends = learner["counters"][0] - (tries["duration"].sum() - tries["duration"].cumsum())
    saved = _no_totals(task) | saved | flatten({"kind": "rules"})
    return _from_history(saved, _where(tries, ends <= saved["env_steps"]), task)


def recall_of(completed: np.ndarray) -> np.ndarray:
    """The column `recall` for tries that lack it. Each completion counts as its episode's first,
    so that old tries never teach that repeating an intent pays."""
    return completed.astype(np.int8)


def _unfitted_rules(tries: Arrays, saved: Arrays) -> Arrays:
    """The state of a learner of rules that has these tries, and has not looked at them yet.

    Of the intents it was kept only whether a try completed any. That is taken to be the one which
    its option has completed most often. The step −1 says that the time of a try is not known.
    """
    tries, completions = _where(tries, ~tries["cut"]), saved["totals/completions"]
    options, intents = completions.shape
    weight, is_first = tries.pop("weight"), tries.pop("is_first")
    is_usual = np.arange(intents) == completions.argmax(axis=1)[:, None]
    tries["completed"] = is_usual[tries["option"]] & tries["completed"][:, None]
    tries["recall"] = recall_of(tries["completed"])
    for name in ("features", "next_features", "option", "duration"):
        tries[name] = tries[name].astype(np.int32)
    for name in ("reward", "discounted_reward"):
        tries[name] = tries[name].astype(np.float32)
    history = {"rows": tries, "weight": weight, "is_first": is_first}
    history["step"] = np.full(len(weight), -1, np.int64)
    rules = {"history": history, "text": b"", "pooled": 0.0, "large_reward": 1.0}
    rules["tries"] = np.bincount(tries["option"], np.maximum(weight, 1), options).astype(float)
    return flatten({"rules": rules | {"fitted": np.zeros(options)}})


def _tries_of_counts(counts: Arrays, options: int) -> Arrays:
    """Weighted tries for each way in which a pair has ended, with their mean rewards.

    Counts say how many of a pair's tries completed an intent, but not which. Those that changed
    something are taken to have done so first, and among them the better paid.
    """
    states, keys = counts["states/rows"], counts["record/keys"]
    tried, completions, stays = counts["record/sums"].T[:3]
    key, arrival = np.divmod(counts["outcomes/keys"], _MOST_ARRIVALS)
    pair, (final, duration, ending) = keys.searchsorted(key), counts["arrivals/rows"][arrival].T
    count, _, _, reward, discounted, _ = counts["outcomes/sums"].T
    stayed = (final == key // options) & (ending != _TERMINAL)
    ways = {"pair": pair, "final": final, "duration": duration, "ending": ending, "count": count}
    ways |= {"reward": _mean(reward, count), "discounted": _mean(discounted, count)}
    ways = _where(ways, np.lexsort((-ways["reward"], stayed, pair)))
    earlier = ways["count"].cumsum() - ways["count"]
    earlier -= earlier[ways["pair"].searchsorted(ways["pair"])]
    completed = np.clip(completions[ways["pair"]] - earlier, 0, ways["count"])
    # An option that gave no action is in the record, but has no outcome.
    idle = {name: np.zeros(len(keys), x.dtype) for name, x in ways.items()}
    idle |= {"pair": np.arange(len(keys)), "final": keys // options}
    idle["count"] = stays - np.bincount(pair, count * stayed, len(keys))
    parts = ways | {"count": completed}, ways | {"count": ways["count"] - completed}, idle
    rows: Arrays = {name: np.concatenate([part[name] for part in parts]) for name in ways}
    rows["completed"] = np.arange(len(rows["pair"])) < len(completed)
    rows = _where(rows, rows["count"] > 1e-6 * tried[rows["pair"]])  # less is a rounding error
    rows = _where(rows, np.argsort(rows["pair"], kind="stable"))
    state, option = np.divmod(keys[rows["pair"]], options)
    return {
        "features": states[state],
        "option": option,
        "duration": rows["duration"],
        "reward": rows["reward"],
        "discounted_reward": rows["discounted"],
        "next_features": states[rows["final"]],
        "terminal": rows["ending"] == _TERMINAL,
        "truncated": rows["ending"] >= _TRUNCATED,
        "cut": rows["ending"] == _CUT,
        "completed": rows["completed"],
        "weight": rows["count"],
        "is_first": np.ones(len(option), bool),
    }


def _oldest_first(history: Arrays) -> Arrays:
    """The tries in a factored model's ring. Format 2 took every try for a first one."""
    tries, size = unnest("rows", history), len(history["rows/option"])
    tries["completed"] = tries["completed"].any(axis=1)
    tries["weight"] = history.get("weights", np.ones(size))
    tries["is_first"] = history.get("first", np.ones(size, bool))
    tries = _where(tries, (history["added"] + np.arange(size)) % max(size, 1))
    return _where(tries, tries["weight"] > 0)


def _from_history(saved: Arrays, tries: Arrays, task: FeatureTask) -> Arrays:
    """Puts a factored model's tries in the place of its networks. A run of Q-learning begins with
    an empty table, which it fills by replaying the counts."""
    table = {"keys": _NO_KEYS, "sums": np.zeros((0, 2))}
    own = {"counts": _counts_of_tries(tries, task), "values": _q_learning(table)}
    own |= {"successes": np.zeros(task.num_options), "recovered": _NO_KEYS}
    return _without(_OF_NETWORKS, saved) | flatten(own) | _unfitted_rules(tries, saved)


def _counts_of_tries(tries: Arrays, task: FeatureTask) -> dict:
    before, after, duration = tries["features"], tries["next_features"], tries["duration"]
    states, ids = _numbered(np.vstack([before, after]))
    state, final = np.split(ids, 2)
    pair, weight = state * task.num_options + tries["option"], tries["weight"][:, None]
    ones, first, stays = (
        np.ones(len(pair)),
        tries["is_first"],
        (state == final) & ~tries["terminal"],
    )
    record = np.column_stack([ones, tries["completed"], stays, first, first & stays])
    endings = {_TERMINAL: tries["terminal"], _CUT: tries["cut"], _TRUNCATED: tries["truncated"]}
    ending, acted = np.select(list(endings.values()), list(endings), _GOES_ON), duration > 0
    arrivals, arrival = _numbered(np.column_stack([final, duration, ending])[acted])
    discount = min(task.discount, _MOST_DISCOUNT) ** duration.astype(float)
    reward = tries["discounted_reward"].astype(float)
    sums = np.column_stack([ones, discount, duration, tries["reward"], reward, reward**2])
    return {
        "states/rows": states,
        "record": _tally(pair, weight * record),
        "arrivals/rows": arrivals,
        "outcomes": _tally(pair[acted] * _MOST_ARRIVALS + arrival, (weight * sums)[acted]),
    }


def _counts_of_format_2(saved: Arrays, task: FeatureTask) -> Arrays:
    """Format 2 had one row of sums for each pair, final state and ending."""
    keys, sums, states = saved["model/keys"], saved["model/sums"], saved["states"].astype(np.int32)
    (pair, final), ended = np.divmod(keys // 2, _MOST_STATES), keys % 2
    duration = np.round(sums[:, 2] / sums[:, 0])
    arrivals, arrival = _numbered(np.column_stack([final, duration, ended]))
    squares = sums[:, 4] ** 2 / sums[:, 0]

    tries, _, completions = saved["record/sums"].T
    stayed = sums[:, 0] * (final == pair // task.num_options) * (1 - ended)
    of_tries = np.column_stack([tries, completions, 0 * tries, tries, 0 * tries])
    of_stays = np.outer(stayed, [0, 0, 1, 0, 1])
    counts = {
        "states/rows": states,
        "record": _tally(np.r_[saved["record/keys"], pair], np.vstack([of_tries, of_stays])),
        "arrivals/rows": arrivals,
        "outcomes": _tally(pair * _MOST_ARRIVALS + arrival, np.c_[sums, squares]),
    }
    return flatten({"counts": counts, "values": _q_learning(unnest("values", saved))})


def _q_learning(table: Arrays) -> dict:
    return {"table": table, "unusable": _NO_KEYS, "replays": 0}


def _no_totals(task: FeatureTask) -> Arrays:
    totals: Arrays = dict.fromkeys(_TOTALS, np.zeros(task.num_options))
    totals["completions"] = np.zeros((task.num_options, task.num_intents))
    return flatten({"totals": totals | {"staying": np.zeros((3, task.num_options))}})


def _numbered(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, and which of them each row is."""
    found, ids = np.unique(rows.astype(np.int32), axis=0, return_inverse=True)
    return found, ids.ravel().astype(np.int64)


def _tally(keys: np.ndarray, rows: np.ndarray) -> Arrays:
    """The sums of the rows that have the same key."""
    keys, group = np.unique(keys, return_inverse=True)
    sums = np.column_stack([np.bincount(group, column, len(keys)) for column in rows.T])
    return {"keys": keys.astype(np.int64), "sums": sums.astype(float)}


def _mean(total: np.ndarray, count: np.ndarray) -> np.ndarray:
    return np.divide(total, count, out=np.zeros(len(count)), where=count > 0)


def _where(columns: Arrays, index: np.ndarray) -> Arrays:
    return {name: column[index] for name, column in columns.items()}


def _without(parts: set[str], arrays: Arrays) -> Arrays:
    return {name: x for name, x in arrays.items() if name.partition("/")[0] not in parts}
