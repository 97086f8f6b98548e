"""OLAM and pyperplan, each in a process that `planning_domains.py` starts and may cut off.

Both print their results as lines of JSON, as soon as they have them.
"""

import json
import random
import sys
import time
from contextlib import redirect_stdout

RESULTS = sys.stdout


def tell(**result: object) -> None:
    print(json.dumps(result), file=RESULTS, flush=True)


def operators_of(domain: object) -> list[list]:
    """OLAM's model, with the fields of `tapm.envs.domains.pddl.actions.Operator`."""

    def atom(node: object) -> list[str]:
        return [node.fluent().name, *(f"?{x}" for x in node.args)]

    return [
        [
            action.name,
            {f"?{x.name}": x.type.name for x in action.parameters},
            sorted(map(atom, action.preconditions)),
            [],
            sorted(atom(x.fluent) for x in action.effects if x.value.is_true()),
            sorted(atom(x.fluent) for x in action.effects if x.value.is_false()),
        ]
        for action in domain.actions
    ]


def olam(domain: str, failure: str, seed: str, most_calls: str, *problems: str) -> None:
    """Learns on each problem until OLAM sees nothing more to learn there, and tells each new model.

    A call that fails by chance looks to OLAM like one that does not apply. That may contradict what
    it has learned, which it takes for an error. It then goes on with the next problem, and comes
    back to this one later.
    """
    from olam.modeling.PDDLenv import PDDLEnv  # first, as it replaces unified-planning's globals
    from olam.OLAM import OLAM

    # isort: split
    from amlgym.util.util import empty_domain
    from unified_planning.io import PDDLReader
    from unified_planning.shortcuts import SequentialSimulator

    learner, rng, plain_step = OLAM(empty_domain(domain)), random.Random(int(seed)), PDDLEnv.step
    calls, told = 0, None

    def tell_of_model() -> None:
        nonlocal told
        if told != (told := operators_of(learner.domain)):
            tell(calls=calls, operators=told)

    def step(env: PDDLEnv, action: object) -> tuple:
        nonlocal calls
        tell_of_model()
        tell(calls=(calls := calls + 1))
        fails = rng.random() < float(failure)
        return (None, 0.0, False, False, {}) if fails else plain_step(env, action)

    PDDLEnv.step, waiting = step, list(problems)
    while waiting and calls < int(most_calls):
        problem, before = waiting.pop(0), calls
        simulator = SequentialSimulator(PDDLReader().parse_problem(domain, problem))
        try:
            learner.run(simulator, max_steps=int(most_calls) - calls)
        except AssertionError as error:
            tell(calls=calls, error=str(error))
            waiting += [problem] * (float(failure) > 0 and calls > before)
        tell_of_model()
    tell(calls=calls, has_ended=True)


def pyperplan(domain: str, problem: str) -> None:
    """Greedy best-first search with the FF heuristic. The time is that of reading and planning."""
    from pyperplan.planner import HEURISTICS, SEARCHES, search_plan

    start = time.process_time()
    try:
        plan = search_plan(domain, problem, SEARCHES["gbf"], HEURISTICS["hff"])
    except ValueError:  # of its parser
        return tell(is_solved=False, seconds=0, is_unread=True)
    tell(is_solved=plan is not None, seconds=time.process_time() - start)


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        {"olam": olam, "pyperplan": pyperplan}[sys.argv[1]](*sys.argv[2:])
