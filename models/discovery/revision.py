"""From one version of the features and intents to the next."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...envs.simulators.trajectory import StepTask, Trajectory
from ..rules.learner import RuleLearner
from .abstraction import Abstraction
from .changes import Changes
from .mining import Miner
from .rewards import gains, reward_intent
from .rules import MOST_VALUES, Rule, rule_spec
from .settings import Discovering


class GivenParts(NamedTuple):
    """What a domain has before anything is found. Its features and options come first."""

    features: int = 0
    intents: int = 1
    is_learned: tuple[bool, ...] = (True,)  # for each option
    names: tuple[str, ...] = ()  # of its options and intents, which no discovery may take
    pursued: tuple[str, ...] = ()  # the intent of each head that it has in the options' network


def revise(
    old: Abstraction,
    step: int,
    steps: Trajectory,
    task: StepTask,
    settings: Discovering,
    given: Mapping[str, np.ndarray] = {},
    rules: RuleLearner | None = None,
    parts: GivenParts = GivenParts(),  # noqa: B008
) -> Abstraction:
    """Adds what the steps suggest, and retires what they no longer do or what has proved useless.

    In a control task, or where no feature is found, the reward's option is left to itself.
    If slots are lacking, features that these steps no longer show give way to those that they do.

    Args:
        old: The version in use.
        step: The environment steps so far.
        steps: The newest single steps.
        task: The spaces.
        settings: The thresholds.
        given: The names of the domain's own options and intents, each with the steps [N] that are
            known to complete it.
        rules: Those of the model under `old`. Without them no feature is judged.
        parts: How many features and options the domain gives.
    """
    spec = rule_spec(task)
    if not steps.acted.any() or (not old.discoveries and _is_control_task(steps)):
        return old
    rewarded, usual_reward = reward_intent(steps, old)
    changes = Changes.of(steps, task, rewarded.before, floats=settings.jump_ratio > 0)
    miner, age = Miner(changes, spec, settings, old.rules), step / settings.second_chance
    resting = {x.name for x in old.discoveries if x.useless and age < (x.retired or 0)}
    found = {x: usual for x, usual in miner.features().items() if x.name(spec) not in resting}
    retired = {x.rule for x in old.features if miner.is_superseded(x.rule, found)}
    retired |= (useless := _useless(old, rules, parts, settings.trial_tries) if rules else set())
    kept = [x.rule for x in old.features if x.rule not in retired]
    own = [x for x in found if x.component and x.component.is_given]
    new = [x for x in found if x not in old.rules and x.name(spec) not in task.feature_names]
    lacking = max(len(kept) + len(new) - settings.feature_slots, 0)
    retired |= {*[x for x in kept if not miner.has_seen(x)][:lacking]}
    kept = [x for x in kept if x not in retired]
    new = new[: max(settings.feature_slots - len(kept), 0)]
    if not (old.discoveries or own or new):
        return old
    proposed = miner.intents([*own, *kept, *new], rewarded, given.values())
    intents = [x for x in proposed if x.name(spec) not in given]
    retired |= {x.rule for x in old.intents if x.rule not in intents and miner.has_seen(x.rule)}
    added: dict[Rule, float] = {x: found[x] for x in new}
    added |= {x: found.get(x.feature or x, 0) for x in intents}
    if rewarded in added:
        added[rewarded] = usual_reward
    return old.revised(spec, step, added, {x: x in useless for x in retired})


def _is_control_task(steps: Trajectory) -> bool:
    """Whether the observation varies smoothly, and the reward already guides every step.

    The reward does so if most steps have one of their own, or if the task is only to keep going.
    A jump or a contact is then no stage on the way to a reward, and options for it would take
    steps away from the reward's.
    """
    rewards = steps.reward[steps.acted]
    is_graded = 2 * len(np.unique(rewards)) > len(rewards)
    pays_to_last = steps.terminal.any() and 0 < np.median(rewards) == rewards.max()
    floats = (x for x in steps.observation if x.dtype.kind == "f")
    return bool(is_graded or pays_to_last) and any(np.any(x % 1) for x in floats)


def _useless(
    abstraction: Abstraction, rules: RuleLearner, parts: GivenParts, least_tries: int
) -> set[Rule]:
    """A feature that has had a fair trial, and that the model's rules have no use for, if any.

    It is of use if it is paid for, if rewards seldom come while it has its usual value, or if
    another option than its own depends on it or regularly changes it. An option that has learned to
    fetch the key on its way to the door works with or without one, but its rule says that it takes
    the key. Only one feature goes at a time, since two that say the same are each of no use beside
    the other.
    """
    book, sample = rules.rulebook, rules.history.everything()
    usual, least = abstraction.usual_reward, abstraction.reward_intent
    rewarded = gains(sample.rows, usual) > (least.rule.before - usual if least else 0)
    for place, feature in enumerate(abstraction.features, parts.features):
        since = sample.step >= feature.found
        unusual = sample.rows.features[since, place] != feature.usual % MOST_VALUES
        if min(rewarded[since].sum(), unusual.sum(), (~unusual).sum()) < least_tries:
            continue
        intents = enumerate(abstraction.intents, len(parts.is_learned))
        own = [option for option, x in intents if x.rule.feature == feature.rule]
        mentioned = {term for x in book.payments for term in x.condition.terms}
        for rule in (x for x in book.rules if x.option not in own):
            mentioned.update(term for x in rule.conditions for term in x.terms)
            likeliest = next((x for x in rule.outcomes if x.completes), None)
            mentioned.update(x.term for x in (likeliest.effects if likeliest else ()))
        at_rewards = (
            sample.rows.next_features[since & rewarded, place] != feature.usual % MOST_VALUES
        )
        comes_with_reward = 2 * np.mean(~at_rewards) < np.mean(~unusual)
        if place not in mentioned and not comes_with_reward:
            return {feature.rule}
    return set()
