"""Environments of which only one can run in a process, as with a library that has global state.

On the `inline` runtime the actors and the evaluator each have an instance, all in one process. If
two instances disturb each other, they take turns on a single one instead.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from copy import deepcopy
from typing import Any

from .faults import SimulatorFault, make_instance
from .simulator import Simulator
from .trees import plain_copy

UNREPEATABLE = (
    "Only one instance of this environment can run in a process, so on the inline runtime the "
    "agents take turns on it. For that, the same seed and actions must give the same episode, and "
    "they do not. Draw all chance from the seed of reset(), or use --runtime launchpad, where each "
    "instance has a process of its own."
)

_shared: dict[Simulator, "_Shared"] = {}


def open_env(simulator: Simulator) -> Any:
    """An instance for one agent: a new one, or its turns on the only one."""
    if simulator in _shared:
        return _Turns(_shared[simulator])
    return make_instance(simulator.make_env)


@contextmanager
def taking_turns(simulator: Simulator) -> Iterator[None]:
    """While this lasts, all who open the simulator's environment share one instance."""
    with closing(make_instance(simulator.make_env)) as env:
        _shared[simulator] = _Shared(env)
        try:
            yield
        finally:
            del _shared[simulator]


def same(one: Any, other: Any) -> bool:
    """Whether two observations, or lists of them, are equal."""
    from gymnasium.utils.env_checker import data_equivalence

    return data_equivalence(plain_copy(one), plain_copy(other))


class _Shared:
    def __init__(self, env: Any) -> None:
        self.env, self.user = env, None


class _Turns:
    """Looks like an instance of one's own. After somebody else's turn, the seed and the actions
    so far lead back to where its episode was."""

    def __init__(self, shared: _Shared) -> None:
        self._shared: Any = shared
        self._seed, self._actions, self._seen = 0, [], None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._shared.env, name)

    def reset(self, *, seed: int) -> Any:
        self._shared.user, self._seed, self._actions = self, seed, []
        return self._noted(self._shared.env.reset(seed=seed))

    def step(self, action: Any) -> Any:
        if self._shared.user is not self:
            self._return()
        self._actions.append(deepcopy(action))
        return self._noted(self._shared.env.step(action))

    def close(self) -> None:
        pass

    def _noted(self, answer: Any) -> Any:
        self._seen = deepcopy(answer[0])
        return self._seen, *answer[1:]  # a copy, which the next turn cannot change in place

    def _return(self) -> None:
        env, self._shared.user = self._shared.env, self
        seen, _ = env.reset(seed=self._seed)
        for action in self._actions:
            seen, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                raise SimulatorFault(UNREPEATABLE)
        if not same(seen, self._seen):
            raise SimulatorFault(UNREPEATABLE)
