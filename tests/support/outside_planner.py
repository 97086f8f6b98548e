"""Solving PDDL files with none of our code: plado reads them, and pyperplan searches."""

from plado.parser import parse_and_normalize
from plado.semantics.applicable_actions_generator import ApplicableActionsGenerator
from plado.semantics.goal_checker import GoalChecker
from plado.semantics.successor_generator import SuccessorGenerator
from plado.semantics.task import Task
from pyperplan import planner
from pyperplan.heuristics.relaxation import hFFHeuristic
from pyperplan.search import breadth_first_search, greedy_best_first_search


def strips_plan(domain, problem):
    """By pyperplan alone, which knows only STRIPS. Each step is a list of words."""
    steps = planner.search_plan(str(domain), str(problem), greedy_best_first_search, hFFHeuristic)
    return [x.name.strip("()").split() for x in steps]


class Parsed:
    """A problem in the form that pyperplan searches. Each outcome of an action may be chosen."""

    name = "parsed"

    def __init__(self, domain, problem):
        self.task = task = Task(*parse_and_normalize(str(domain), str(problem)))
        self.applicable, self.outcomes = ApplicableActionsGenerator(task), SuccessorGenerator(task)
        self._is_goal, self._states = GoalChecker(task), {}
        self.initial_state = self._key(task.initial_state)

    def _key(self, state):
        numbers = (frozenset(x.items()) for x in state.fluents)
        self._states[key := (*map(frozenset, state.atoms), *numbers)] = state
        return key

    def goal_reached(self, key):
        return self._is_goal(self._states[key])

    def get_successor_states(self, key):
        state = self._states[key]
        return [
            (self.task.dump_action(*action).strip("()").split(), self._key(after))
            for action in sorted(self.applicable(state))
            for after, _ in self.outcomes(state, action)
        ]

    def plan(self):
        return breadth_first_search(self)
