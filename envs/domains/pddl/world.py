"""A planning domain as a Gymnasium environment, and its actions as skills."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import gymnasium
from gymnasium.spaces import Discrete, MultiDiscrete

from ...simulators.objects import MOST_OBJECTS, unmet
from ...simulators.skills import Skill, Steps
from .actions import Action, Binding, PlanningDomain, Problem, State


class Planning(gymnasium.Env):
    """Plays the problems of a domain. `info` has the `objects`, `facts`, `goal` and `problem`.

    An action is the number of one of the domain's actions, and then the number of each argument in
    `info["objects"]`. A call that does not apply changes nothing.
    """

    def __init__(self, domain: PlanningDomain, problems: Sequence[Problem], failure: float) -> None:
        self._actions, self._problems, self._failure = domain.actions, problems, failure
        self.observation_space = Discrete(1)
        self.action_space = MultiDiscrete([len(domain.actions), *[MOST_OBJECTS] * _width(domain)])
        self._turn = -1

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict]:
        """Starts the problem whose turn it is by the seed or, with no seed, the next one."""
        super().reset(seed=seed)
        self._turn = self._turn + 1 if seed is None else seed
        self._problem = problem = self._problems[self._turn % len(self._problems)]
        self._names, self._state = list(problem.objects), State(problem.start, problem.of_type)
        return 0, self._info()

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict]:
        number, *arguments = map(int, action)
        called, state, rng = self._actions[number], self._state, self.np_random
        binding = self._binding(called, arguments)
        applies = binding is not None and called.precondition.holds(state, binding)
        if applies and rng.random() >= self._failure:
            self._state = State(called.after(state, binding or {}, rng), state.of_type)
        goal = self._problem.goal
        is_solved = bool(goal) and not unmet(goal, self._state.facts)
        return 0, float(is_solved), is_solved, False, self._info()

    def _binding(self, action: Action, numbers: list[int]) -> Binding | None:
        """The objects of these numbers by parameter, or None if one is not of the right type."""
        binding = {}
        for (variable, kind), number in zip(action.parameters.items(), numbers, strict=False):
            if number >= len(self._names) or kind not in self._problem.objects[self._names[number]]:
                return None
            binding[variable] = self._names[number]
        return binding

    def _info(self) -> dict[str, Any]:
        """A step replaces the facts and never changes them in place, so they need no copy."""
        name, objects, _, _, goal = self._problem
        return {"problem": name, "objects": objects, "facts": self._state.facts, "goal": goal}


def skills(domain: PlanningDomain) -> dict[str, Skill]:
    """For each action, a skill of one step that has the action's name and parameters."""
    return {
        action.name: Skill(
            partial(_call, number, _width(domain)),
            parameters={x.removeprefix("?"): kind for x, kind in action.parameters.items()},
        )
        for number, action in enumerate(domain.actions)
    }


def _call(number: int, width: int, observation: Any, info: dict, *arguments: str) -> Steps:
    numbers = list(map(list(info["objects"]).index, arguments))
    yield [number, *numbers, *[0] * (width - len(numbers))]


def _width(domain: PlanningDomain) -> int:
    """The most parameters that an action has."""
    return max(len(action.parameters) for action in domain.actions)
