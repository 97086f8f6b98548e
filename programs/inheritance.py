"""`--start-from`: what a new run takes over from another, if that fits."""

import numpy as np

from ..agents.settings import stored_agent_settings
from ..envs import Domain, UsageError
from ..envs.outline import difference, outline
from ..envs.simulators.custom import CONSTANT
from ..models.discovery.abstraction import KEY, Abstraction
from ..store.arrays import Arrays
from ..store.checkpoints import learned_by
from ..store.domain import stored_outline
from ..store.migrations.checkpoints import current_learner
from ..store.rundir import CHOICES, RunDir
from . import builder
from .settings.domains import domain_of
from .settings.resolved import Settings


def inheritance(settings: Settings) -> Arrays:
    """Dynamics and rewards may differ, but not the names, or the shapes of what is learned."""
    source = RunDir.open(settings.learning.start_from)
    learned = learned_by(source, settings.options.inherited_steps)
    policy, stored = source.policy(), source.settings()
    domain, own = domain_of(settings.source), settings.config
    states = domain.num_states if isinstance(domain, Domain) else list(domain.sizes)
    is_table = str(policy["kind"]) == CHOICES
    their_states = len(policy["choice"]) if is_table else _given(policy, "feature") or [CONSTANT]
    algorithm = builder.algorithm(settings)
    form, their_form = map(algorithm.stored_form, (settings, stored_agent_settings(stored)))
    learner = builder.make_learner(settings)
    fresh = {name: x for name, x in learner.save().items() if not name.startswith("options/")}
    is_given = KEY not in fresh  # or else the names are taken over too
    differences = {
        "--discover, or in what their domains give": is_given == (KEY in learned),
        "source.as_declared": own.as_declared != stored.get("as_declared", False),
        "options": _given(policy, "option") != domain.option_names,
        "states or features": their_states != states,
        **{what: their_form[what] != form[what] for what in form},
        "discount": float(policy.get("discount", domain.discount)) != domain.discount,
        "bins": bool(stored.get("bins") and own.bins) and stored["bins"] != own.bins,
    }
    for what in (what for what, differs in differences.items() if differs):
        raise UsageError(f"This run cannot start from {source.path}: they differ in their {what}.")
    if found := difference(stored_outline(source), outline(domain)):
        raise UsageError(
            f"This run cannot start from {source.path}: they differ in their {found[0]}. {found[1]}"
        )
    learned = current_learner(learned, domain.task, learner.save)
    learner.core.inherit(learned)  # which refuses learned options that do not fit
    taken = learner.save()
    for name in fresh.keys() & taken.keys() if is_given else ():
        if _shape(name, taken[name]) != _shape(name, fresh[name]):
            raise UsageError(
                f"This run cannot start from {source.path}: they differ in their intents, "
                "or sizes of features."
            )
    return learned


def _given(policy: Arrays, kind: str) -> list[str]:
    """The names of its features or options, but for those that its run has discovered."""
    found = {x.name for x in Abstraction.of(policy).findings}
    return [name for name in policy[f"{kind}_names"].tolist() if name not in found]


def _shape(name: str, array: np.ndarray) -> tuple[int, ...]:
    """What must agree, of a network's weights or of a table that grows."""
    return array.shape[1:] if name.endswith("sums") else array.shape * ("weights/" in name)
