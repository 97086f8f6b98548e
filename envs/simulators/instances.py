"""Making instances of a user's environment, and sharing one where only one can run.

On the `inline` runtime the actors and the evaluator each have an instance, all in one process. If
two instances disturb each other, as with a library that has global state, the agents take turns on
a single one instead.
"""

import inspect
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from copy import deepcopy
from typing import Any

from ..inputs import UsageError
from .faults import SimulatorFault, make_instance
from .simulator import Simulator
from .spaces import plain_copy
from .wrappers import OBSERVATIONS, switch_off_statistics

UNREPEATABLE = (
    "Only one instance of this environment can run in a process, so on the inline runtime the "
    "agents take turns on it. For that, the same seed and actions must give the same episode, and "
    "they do not. Draw all chance from the seed of reset(), or use --runtime launchpad, where each "
    "instance has a process of its own."
)

_shared: dict[Simulator, "_Shared"] = {}


def limited(
    make: Callable[..., Any],
    max_steps: int,
    render_mode: str | None = None,
    as_declared: bool = False,
) -> Any:
    """A new environment as a policy expects it, whose episodes are truncated after `max_steps`.

    Its wrappers with running statistics are switched off, unless `as_declared` is set.
    """
    from gymnasium.wrappers import TimeLimit

    from .info import with_full_info

    env = _drawing(make, render_mode) if render_mode else make()
    switched_off = [] if as_declared else switch_off_statistics(env)
    is_unscaled = any(x.scaled == OBSERVATIONS for x in switched_off)
    return TimeLimit(with_full_info(env, is_unscaled), max_steps)


def _drawing(make: Callable[..., Any], mode: str) -> Any:
    """Makes an environment that renders in `mode`.

    The mode goes to the constructor, as in Gymnasium. If that takes none, it is set as an attribute
    afterwards.
    """
    parameters = inspect.signature(make).parameters.values()
    if any(x.name == "render_mode" or x.kind == x.VAR_KEYWORD for x in parameters):
        with suppress(TypeError, UsageError):  # it may pass the mode on to one that takes none
            return make(render_mode=mode)
    env = make()
    env.unwrapped.render_mode = mode
    return env


def open_env(simulator: Simulator) -> Any:
    """An environment for one agent: a new instance, or a stand-in for the one that is shared."""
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
    """The one instance of an environment, and the `_Turns` that used it last."""

    def __init__(self, env: Any) -> None:
        self.env, self.user = env, None


class _Turns:
    """One agent's use of a shared instance, which looks like an instance of its own.

    After another agent's turn, it replays its seed and actions to get back to where its episode
    was.
    """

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
