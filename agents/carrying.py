"""Carrying what a run has learned from a log over to a simulator, by names.

The simulator may have more options and more values, in any order. The tries that the run has kept
are restated in its terms and judged by its intents, and the rules are learned from them again.
"""

from collections.abc import Sequence

import numpy as np

from ..envs import Simulator, UsageError
from ..envs.inputs import listing
from ..envs.logs.tries import FLAGS, Vocabulary, column_name, discounted, folded
from ..envs.registry import AnyDomain
from ..models.discovery.abstraction import FIXED
from ..models.learner import ModelLearner
from ..models.rules.history import Sample
from ..store.arrays import Arrays, nest, unnest
from ..store.checkpoints import learned_by
from ..store.domain import vocabulary_of
from ..store.rundir import RunDir
from .algorithms.models import ModelMaker
from .settings import AgentSettings


def carried_over(run: RunDir, domain: AnyDomain, settings: AgentSettings) -> Arrays:
    """The state of a learner in `domain`, with these settings, that has had the log's tries."""
    if not run.checkpoints.is_dir():
        raise UsageError(
            f"{run.path} is a policy that was saved in its log's terms. Make it again from the "
            "run, with env= for the simulator."
        )
    log, learned = vocabulary_of(run), learned_by(run)
    if not isinstance(domain, Simulator) or domain.learned or settings.discovering.discover_more:
        raise _misfit("that needs a simulator whose options and features are all given")
    if bool(domain.sight) == bool(log.sizes) or (domain.sight and domain.has_features):
        raise _misfit(f"the log has only {'features' if log.sizes else 'objects and facts'}")
    options = _places("options", list(log.options), domain.option_names)
    learner = ModelMaker(settings, domain).learner(FIXED)
    if isinstance(learner, ModelLearner):
        sample = Sample.of(unnest("rules/history", learned))
        learner.begin_with(_restated(sample, log, domain, options))
        learner.fit(growth=0)
        return learner.save()
    arrays = learner.save() | {"largest_values": learned["largest_values"]}
    for old, (new, (name, parameters)) in enumerate(zip(options, log.options.items(), strict=True)):
        if (count := len(domain.options[new].parameters)) != len(parameters):
            raise _misfit(f"{name} has {count} parameters there, and {len(parameters)} in the log")
        own = unnest(f"skills/{old}", learned)
        for column in ("history/rows/completed", "history/rows/recall"):
            own[column] = own[column].repeat(len(domain.intents), axis=1)
        arrays |= nest(f"skills/{new}", own)
    return arrays


def _restated(sample: Sample, log: Vocabulary, simulator: Simulator, options: np.ndarray) -> Sample:
    rows, names = discounted(sample.rows, simulator.discount), list(simulator.sizes)
    places = _places("features", list(log.sizes), [column_name(x) for x in names])
    if lacking := [x for place, x in enumerate(names) if place not in places]:
        raise _misfit(f"the log has no columns for its features {listing(lacking)}")
    old = np.array([rows.features, rows.next_features])
    before, after = new = np.zeros_like(old)
    for column, (feature, place) in enumerate(zip(log.sizes, places, strict=True)):
        values = log.value_names.get(feature) or range(log.sizes[feature])
        seen, which = np.unique(old[..., column], return_inverse=True)
        numbers = [_number(values[x], names[place], simulator) for x in seen]
        new[..., place] = np.array(numbers, int)[which].reshape(2, -1)
    option = options[rows.option].astype(np.int32)
    distinct, which = np.unique(np.c_[before, option, after], axis=0, return_inverse=True)
    tries = ((x[: len(names)], x[len(names)], x[len(names) + 1 :]) for x in distinct.tolist())
    judged = np.array([simulator.completed(*x) for x in tries], bool)  # pyright: ignore[reportArgumentType]
    completed = (
        judged.reshape(-1, len(simulator.intents))[which.ravel()] & (rows.duration > 0)[:, None]
    )
    rows = rows._replace(features=before, next_features=after, option=option, completed=completed)
    return sample._replace(rows=rows._replace(recall=np.zeros(completed.shape, np.int8)))


def _number(value: str | int, feature: str, simulator: Simulator) -> int:
    """A value of the log as the simulator numbers it. A name may have been read as a number."""
    names = simulator.value_names.get(feature, ())
    if str(value) in names:
        return names.index(str(value))
    words = {folded(str(value)), *(x for x, number in FLAGS.items() if number == value)}
    if len(alike := [n for n, x in enumerate(names) if folded(x) in words]) == 1:
        return alike[0]
    if isinstance(value, int) and value < simulator.sizes[feature]:
        return value
    raise _misfit(f"its feature {feature!r} lacks the log's value {value!r}")


def _places(kind: str, names: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """Where each of a log's names stands among the simulator's."""
    if lacking := [x for x in names if x not in known]:
        raise _misfit(f"it lacks the log's {kind} {listing(lacking)}, and has {listing(known, 8)}")
    return np.array([known.index(x) for x in names])


def _misfit(cause: str) -> UsageError:
    return UsageError(f"What was learned from the log does not fit that domain: {cause}.")
