"""Planning domains that are written in PDDL, played as worlds of objects.

`syntax` parses the files, `reading` checks them and builds the types of `actions`, and `world`
plays those as a Gymnasium environment. An agent gets each action's name and typed parameters, and
never its precondition or effect.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from pathlib import Path

from ...inputs import UsageError
from ...simulators.custom import from_simulator
from ...simulators.simulator import Simulator
from .actions import Operator, Problem

FEWEST_STEPS = 100  # of the default time limit
STEPS_PER_ITEM = 10  # of that limit, for each object and each fact of the goal


def pddl(
    file: str | Path,
    /,
    problems: str | Path | Sequence[str | Path] | None = None,
    failure: float = 0.0,
    max_steps: int | None = None,
) -> Simulator:
    """The domain of `--env pddl:FILE`. A step is one call, and reaching the goal pays 1.

    Args:
        file: The domain's file.
        problems: A folder, a file, or a list of them. Episodes take the problems in turn by their
            seed, in the natural order of the files' names, in which p2 comes before p10.
        failure: The chance that a call which applies changes nothing.
        max_steps: The most calls in an episode. Default: enough for the largest problem.
    """
    from .reading import read_domain, read_problems
    from .world import Planning, skills

    if isinstance(failure, bool) or not (isinstance(failure, Real) and 0 <= failure < 1):
        raise UsageError(f"failure is a chance, from 0 to below 1, such as 0.1, not {failure!r}.")
    domain = read_domain(Path(file).expanduser())
    if problems in (None, "", [], ()):
        raise UsageError(
            "A PDDL domain needs problems. Add --env-args problems=DIR, with a folder, a file or "
            "a list of them."
        )
    places = problems if isinstance(problems, list | tuple) else [problems]
    tasks = read_problems(domain, [Path(str(x)).expanduser() for x in places])
    simulator = from_simulator(
        partial(Planning, domain, tasks, failure),
        objects=lambda observation, info: info["objects"],
        facts=lambda observation, info: info["facts"],
        goal=lambda observation, info: info["goal"],
        options=skills(domain),
        max_steps=_time_limit(tasks, failure) if max_steps is None else max_steps,
        name=domain.name,
    )
    types = (kind for action in domain.actions for kind in action.parameters.values())
    return replace(simulator, declared_types=tuple(dict.fromkeys(types)))


def true_operators(file: str | Path) -> list[Operator]:
    """A STRIPS domain's actions as plain data. It is for tests and benchmarks, and no agent."""
    from .reading import read_domain

    return [action.as_operator() for action in read_domain(Path(file)).actions]


def _time_limit(problems: Sequence[Problem], failure: float) -> int:
    largest = max(len(problem.objects) + len(problem.goal) for problem in problems)
    return math.ceil(max(FEWEST_STEPS, STEPS_PER_ITEM * largest) / (1 - failure))
