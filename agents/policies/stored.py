"""What users take from a run to act with: its policy, a plan for a new goal, or one option."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...envs.inputs import UsageError, unknown
from ...envs.logs.domain import Log
from ...envs.logs.tries import NO_STEPS
from ...envs.registry import AnyDomain
from ...envs.simulators.simulator import Simulator
from ...envs.simulators.skills import LoadedSkill, Skill, Steps
from ...models.discovery.abstraction import Abstraction
from ...models.discovery.discovered import Discovered
from ...models.rules.language import all_hold
from ...models.stored.interface import LearnedModel
from ...models.stored.objects import ObjectsModel
from ...store.arrays import Arrays
from ...store.domain import VOCABULARY, is_from_log, open_in, open_with, origin_in, stored_domain
from ...store.logs import read_log
from ...store.rundir import CHOICES, RunDir
from ...store.saved import Origin
from ...store.summary import BEST, LAST, REWARDS_OPTION, FinalPolicy
from ..plans import OneOption, plan_of
from ..stored_model import carried_policy, is_carried_over, load_model
from .interface import Policy
from .simulator import SimulatorPolicy, SimulatorSolution
from .table import TablePolicy


def load_policy(
    directory: str | Path, seed: int | None = None, *, best: bool = False, **objects: Any
) -> Policy:
    """A run's final policy, for its first planning set.

    That is its last, unless the run is on a simulator, has ended, and has found another to be
    better in fresh episodes. For a simulator this builds the run's domain, whose features and
    skills the policy needs.

    Args:
        directory: The run.
        seed: Drives what is random in the policy.
        best: That of the evaluation with the highest mean return, rather than the final one. In a
            simulator its logged figures are biased upward, as it was chosen by them.
        objects: `env`, the domain to act in: a `Simulator`, a function that returns one, or a name
            as for `--env`. It may be any with the run's skills and features, such as one with more
            objects. It is needed if the run's own was an object of another process, or has moved.
    """
    arrays = stored_policy(run := RunDir(Path(directory).expanduser()), best)
    if VOCABULARY in arrays and objects.get("env") is not None:
        run, domain = open_in(directory, objects)
        policy = policy_of(arrays := carried_policy(run, domain), lambda: domain, seed)
        policy.stored = arrays, _origin(run, domain, objects)
        return policy
    policy = policy_of(arrays, lambda: open_in(directory, objects)[1], seed)
    if run.exists():  # a table's policy also loads from a directory that has nothing else
        acts_in = policy.domain if isinstance(policy, SimulatorPolicy) else None
        origin = _origin(run, acts_in, objects) if acts_in else Origin.of(run)
        policy.stored = arrays, origin
    return policy


def policy_to_play(run: RunDir, domain: AnyDomain, best: bool) -> Arrays:
    """The arrays of the policy with which a run plays episodes in a domain that fits it."""
    if isinstance(domain, Log):
        raise UsageError(NO_STEPS)
    policy = stored_policy(run, best)
    return carried_policy(run, domain) if is_from_log(run) else policy


def judged_by(policy: Arrays, domain: Any) -> Any:
    """The domain in which to play a policy. If that is of `plan`, reaching its goal is success.

    A goal about discovered features is left out, as only the policy itself keeps track of those.
    """
    if not isinstance(domain, Simulator) or not Abstraction.of(policy).is_fixed:
        return domain
    if not (goal := getattr(plan_of(policy), "goal", None)):
        return domain
    if domain.sight:
        return replace(domain, sight=replace(domain.sight, goal=lambda *_: goal), success=None)
    return replace(domain, aim=lambda state: any(all_hold(x, np.array([state]))[0] for x in goal))


def stored_policy(run: RunDir, best: bool) -> Arrays:
    """The arrays of the best policy, or of the final one, which is the last until a run ends."""
    if best:
        return _best_policy(run)
    final = FinalPolicy.of(last := run.policy())
    if final is None or final.policy == LAST:
        return last
    if final.policy == BEST:
        return _best_policy(run)
    return last | OneOption(REWARDS_OPTION).arrays()


def _best_policy(run: RunDir) -> Arrays:
    """A run that kept only its last policy has it too, if that is the best."""
    if run.has_policy(best=True):
        return run.policy(best=True)
    last, rows = run.policy(), read_log(run, "evaluator")
    if VOCABULARY in last or not rows:
        raise UsageError(f"{run.path} has played no episode, and so has no best policy.")
    rows = [row for row in rows if row["plan_affordances"] == rows[0]["plan_affordances"]]
    top = max(reversed(rows), key=lambda row: row["mean_return"], default=last)
    if top["env_steps"] != last["env_steps"]:
        raise UsageError(
            f"{run.path} holds only its last policy, and not its best, of step "
            f"{top['env_steps']:,}. Put best.npz back, or do without the best."
        )
    return last


def plan(
    directory: str | Path,
    goal: Callable[[Any], bool] | Iterable[Any],
    seed: int | None = None,
    **objects: Any,
) -> Policy:
    """A policy that reaches a goal soonest by the run's model, made with no new step.

    Raises `UsageError` if the model knows no way there.

    Args:
        directory: The run.
        goal: A predicate of a state id, or of the features, which is asked when an option ends. Or
            a mapping from some features to their values, or the name of a discovered intent. In
            a world of objects, a set of facts or a mapping from facts to their values.
        seed: Drives what is random in the policy.
        objects: As for `load_model`.
    """
    model = load_model(directory, **objects)
    arrays = model.toward(goal if isinstance(model, ObjectsModel) else _predicate(goal, model))
    policy = policy_of(arrays, lambda: model.domain, seed)
    policy.stored = arrays, _origin(RunDir.open(directory), model.domain, objects)
    return policy


def _origin(run: RunDir, domain: AnyDomain, objects: Mapping[str, Any]) -> Origin:
    """A policy is saved with the domain that it was asked for."""
    env, env_args = objects.get("env"), objects.get("env_args") or {}
    is_other = env is not None or bool(env_args)
    if is_carried_over(run, domain) or (is_other and not is_from_log(run)):
        return origin_in(run, domain, env, env_args)
    return Origin.of(run)


def _predicate(goal: Any, model: LearnedModel) -> Any:
    """A goal about states or features, in any of its forms, as a function."""
    if isinstance(goal, str) and isinstance(model.domain, Discovered):
        goal = model.domain.goal(goal)
    if isinstance(goal, Mapping) and isinstance(model.domain, Simulator):
        goal = model.domain.goal_of(goal)
    if not callable(goal):
        raise UsageError(
            "goal must be a function from a state id, or the features, to a bool. On a simulator "
            "it may also be a mapping from features to their values."
        )
    return goal


def policy_of(arrays: Arrays, domain: Callable[[], Any], seed: int | None) -> Policy:
    """The policy of stored arrays. A table's stands alone, so its `domain` is never built."""
    if str(arrays["kind"]) == CHOICES:
        return TablePolicy(arrays, seed)
    return SimulatorPolicy(domain(), arrays, seed)


def load_option(directory: str | Path, name: str, **objects: Any) -> Skill:
    """A learned option of a run, as a `Skill` for `from_simulator`. It learns no further.

    It reads its own domain's features, and ends on its own intent or after its `max_steps`. So the
    new environment needs the same observations and actions.

    Args:
        directory: The run.
        name: The option's name in that run's domain.
        objects: `env`, if the run's domain was an object of another process or has moved.
    """
    run = open_with(directory, objects)
    given, refusal = stored_domain(run), UsageError(f"The run {directory} has no learned options.")
    if not isinstance(given, Simulator):
        raise refusal
    solution = SimulatorSolution.of(run.policy())
    if not (simulator := solution.simulator(given)).learned:
        raise refusal
    learned = {simulator.option_names[option]: option for option in simulator.learned}
    if name not in learned:
        raise unknown("learned option", name, learned)
    option = learned[name]

    def script(observation: Any, info: dict, rng: np.random.Generator | None = None) -> Steps:
        memory = solution.options(given)  # its own, as several episodes may be under way
        memory.see(observation, info)
        steps = memory[option].begin(observation, info, rng or np.random.default_rng())
        try:
            action = next(steps)
            while True:
                observation, info = yield action
                memory.see(observation, info, action)
                action = steps.send((observation, info))
        except StopIteration:
            return

    return LoadedSkill(script, simulator.options[option].max_steps, task=simulator.step_task)
