"""From a run's directory to its model."""

from functools import partial
from pathlib import Path
from typing import Any

from ...envs import Affordances, Domain, Simulator, UsageError
from ...store.checkpoints import learned_by
from ...store.domain import open_with, stored_domain
from ..counts.features import FeatureCounts
from ..interface import Arrays, Training, unnest
from ..planning.advice import Affords
from ..registry import FACTORED, Q_LEARNING, model_class
from ..sets import LEARNED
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
    training = Training(settings["learning_rate"], settings["batch_size"], settings["seed"])
    if isinstance(domain, Domain):
        model = model_class(settings["model"])(domain.task, training)
        model.restore(unnest("model", learned))
        affordances = Affordances(policy["affordable_options"], policy["affordable_mask"])
        return TableModel(domain, model, affordances)
    name = str(policy["set_name"])
    fixed = None if name == LEARNED else partial(domain.affords, name)
    if settings["model"] == FACTORED:
        return _networks(domain, settings, training, learned, policy, fixed)
    counts = FeatureCounts(domain.task, settings["threshold"])
    counts.restore(learned)
    return CountsModel(domain, policy, counts, fixed)


def _networks(
    domain: Simulator,
    settings: dict[str, Any],
    training: Training,
    learned: Arrays,
    policy: Arrays,
    fixed: Affords | None,
) -> LearnedModel:
    from ..factored.history import History
    from ..factored.learning import Networks, Sweeping
    from .networks import DEPTH, NetworksModel

    def networks() -> Networks:
        sweeping = Sweeping(True, 2000, DEPTH, settings["option_discount"])
        made = Networks(domain.task, training, sweeping, fixed or settings["threshold"])
        made.restore(learned | made.save(("values",)))
        return made

    history = History(domain.task)
    history.restore(unnest("history", learned))
    return NetworksModel(domain, policy, networks, history, fixed)
