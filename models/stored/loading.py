"""From a run's directory to its model."""

from functools import partial
from pathlib import Path
from typing import Any

from ...envs import Affordances, Domain, UsageError
from ...store.checkpoints import learned_by
from ...store.domain import open_with, stored_domain
from ...store.settings import stored_part
from ..counts.learner import CountsLearner
from ..format_2 import current_counts, current_plan
from ..interface import Training, unnest
from ..planning.iteration import ValueIteration
from ..registry import FACTORED, Q_LEARNING, model_class
from ..sets import LEARNED
from ..settings import Counting, Factoring, Learning, Planning
from ..totals import Totals
from ..values.planned import PlannedValues
from .counts import CountsModel
from .interface import LearnedModel
from .table import TableModel


def load_model(directory: str | Path, **objects: Any) -> LearnedModel:
    """The model of a run's last checkpoint, with the affordances of its first planning set.

    `objects` are the `env` or `model`, if another process passed them to `run` as objects.
    """
    run = open_with(directory, objects)
    settings = run.settings()
    if settings["planner"] == Q_LEARNING:
        raise UsageError(f"{run.path} has no model: q-learning learns only values.")
    learned, policy, domain = learned_by(run), run.policy(), stored_domain(run)
    training = stored_part(Training, settings)
    if isinstance(domain, Domain):
        model = model_class(settings["model"])(domain.task, training)
        model.restore(unnest("model", learned))
        affordances = Affordances(policy["affordable_options"], policy["affordable_mask"])
        return TableModel(domain, model, affordances)
    name = str(policy["set_name"])
    fixed = None if name == LEARNED else partial(domain.affords, name)
    task, learning = domain.task, stored_part(Learning, settings)
    if settings["model"] == FACTORED:
        from ..factored.learning import Networks
        from .networks import NetworksModel

        parts = learning, stored_part(Planning, settings), stored_part(Factoring, settings)
        networks = Networks(task, training, *parts, fixed)
        return NetworksModel(domain, current_plan(policy, task), networks, learned, fixed)
    planning = stored_part(Planning, settings)
    values = PlannedValues(ValueIteration(planning.tolerance, planning.max_iterations))
    learner = CountsLearner(
        task, learning, stored_part(Counting, settings), values, Totals(task), 0
    )
    learner.restore(current_counts(learned, learner))
    return CountsModel(domain, current_plan(policy, task), learner, fixed)
