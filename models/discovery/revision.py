"""From one version of the features and intents to the next."""

from collections.abc import Mapping

import numpy as np

from ...envs.simulators.trajectory import StepTask, Trajectory
from .abstraction import Abstraction, Finding
from .changes import Changes
from .mining import Miner
from .rewards import gains, reward_intent
from .rules import MOST_VALUES, Rule, rule_spec
from .settings import Discovering
from .tries import KeptTries
from .usefulness import evidence_for, is_needed


def revise(
    old: Abstraction,
    step: int,
    steps: Trajectory,
    tries: KeptTries,
    task: StepTask,
    settings: Discovering,
    given: Mapping[str, np.ndarray] = {},
) -> Abstraction:
    """Adds what the steps suggest, and retires what they no longer do or what has proved useless.

    In a control task, or where no feature is found, the reward's option is left to itself.
    If slots are lacking, features that these steps no longer show give way to those that they do.

    Args:
        old: The version in use.
        step: The environment steps so far.
        steps: The newest single steps.
        tries: The newest executed options, under `old`.
        task: The spaces.
        settings: The thresholds.
        given: The names of the domain's own options and intents, each with the steps [N] that are
            known to complete it.
    """
    spec = rule_spec(task)
    if not steps.acted.any() or (not old.findings and _is_control_task(steps)):
        return old
    rewarded, usual_reward = reward_intent(steps, old)
    changes = Changes.of(steps, task, rewarded.before, floats=settings.jump_ratio > 0)
    miner, age = Miner(changes, spec, settings, old.rules), step / settings.second_chance
    resting = {x.name for x in old.findings if x.useless and age < (x.retired or 0)}
    found = {x: usual for x, usual in miner.features().items() if x.name(spec) not in resting}
    retired = {x.rule for x in old.features if miner.is_superseded(x.rule, found)}
    retired |= (useless := _useless(old, tries, rewarded.before, usual_reward, settings))
    kept = [x.rule for x in old.features if x.rule not in retired]
    own = [x for x in found if x.component and x.component.is_given]
    new = [x for x in found if x not in old.rules and x.name(spec) not in task.feature_names]
    lacking = max(len(kept) + len(new) - settings.feature_slots, 0)
    retired |= {*[x for x in kept if not miner.has_seen(x)][:lacking]}
    kept = [x for x in kept if x not in retired]
    new = new[: max(settings.feature_slots - len(kept), 0)]
    if not (old.findings or own or new):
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
    abstraction: Abstraction,
    tries: KeptTries,
    least_reward: float,
    usual_reward: float,
    settings: Discovering,
) -> set[Rule]:
    """The feature with the least evidence for it, if there is none. Only one goes at a time, since
    two that say the same are each of no use beside the other."""

    def evidence(place: int, feature: Finding) -> float:
        if (rows := tries.since(feature.found)) is None:
            return np.inf
        rewarded = gains(rows, usual_reward) > least_reward - usual_reward
        usual = feature.usual % MOST_VALUES
        unusual = rows.features[:, place] != usual
        if min(rewarded.sum(), unusual.sum(), (~unusual).sum()) < settings.trial_tries:
            return np.inf
        own = [x.rule.feature == feature.rule for x in abstraction.intents]
        own = np.array([False] * len(tries.given.is_learned) + own)
        if is_needed(rows.next_features[:, place] != usual, rows, rewarded, own, settings):
            return np.inf
        return evidence_for(place, rows, rewarded, own)

    places = enumerate(abstraction.features, tries.given.features)
    factors = {x.rule: evidence(place, x) for place, x in places}
    return {rule for rule in sorted(factors, key=factors.__getitem__)[:1] if factors[rule] < 0}
