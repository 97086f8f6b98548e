"""Acting by the options' network: its values for one observation, and choosing among them."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ...envs.simulators.experience import Features
from ...envs.simulators.trajectory import StepTask
from ..interface import Arrays, unnest
from ..networks.weights import read_params
from .actions import ActionGrid
from .inputs import Moments, Observed
from .memory import EpisodeMemory
from .network import Architecture, network
from .released import upgraded
from .settings import OptionLearning


class OptionValues:
    """The network, with the weights that a learner has published."""

    def __init__(self, arrays: Arrays, task: StepTask) -> None:
        self._arrays = upgraded(arrays)
        architecture = Architecture.of(self._arrays)
        self.frames, self.remembered_actions = architecture.frames, architecture.remembered_actions
        self.grid = ActionGrid(task.actions, architecture.action_levels)
        self._apply = _all_heads(task, architecture)
        given = unnest("acting", self._arrays)
        self.settings = OptionLearning(**{name: x.item() for name, x in given.items()})  # `ACTING`

    def __call__(
        self,
        frames: Sequence[Sequence[np.ndarray]],
        features: Features,
        memory: np.ndarray | None = None,
    ) -> np.ndarray:
        """[heads, D, A], given the arrays of each of the latest observations."""
        stacked = tuple(np.array([part]) for part in zip(*frames, strict=True))
        seen = Observed(
            stacked, np.array([features], np.int32), None if memory is None else memory[None]
        )
        return np.array(self._apply(*self._weights, seen))

    @cached_property
    def _weights(self) -> Any:
        """On the CPU, as one observation is not worth the way to an accelerator."""
        moments = read_params("", unnest("moments", self._arrays))
        trees = read_params("weights/", self._arrays), {k: Moments(**x) for k, x in moments.items()}
        return jax.device_put(trees, jax.devices("cpu")[0])


@lru_cache(maxsize=16)
def _all_heads(task: StepTask, architecture: Architecture) -> Any:
    """For a batch of one. NumPy would take as long to join the heads as the network to run."""
    apply = network(task, architecture).apply
    return jax.jit(lambda *given: jnp.concatenate(apply(*given), axis=1)[0])


def greedy(values: np.ndarray, allowed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[D]: the best allowed choice in each dimension. Ties are drawn."""
    values = np.where(allowed, values, -np.inf)
    return ((values == values.max(axis=-1, keepdims=True)) + rng.random(values.shape)).argmax(-1)


class Attempt:
    """The choices of one execution of an intent's option.

    A greedy policy can loop for good. So this one samples from a sharp softmax, and tires of an
    action that it has already taken on seeing the same thing. With a `memory`, it also prefers
    what no option has tried there in this episode, which decides where its values do not.
    Where they are all low, as with nothing in sight, it keeps to an action that shows new views.
    """

    def __init__(
        self, values: OptionValues, head: int, memory: EpisodeMemory | None = None
    ) -> None:
        self._values, self._head, self._settings = values, head, values.settings
        self._memory, self._wasted_step = memory, -np.log(self._settings.intent_discount)
        self._log_q: dict[tuple, np.ndarray] = {}
        self._repeats: dict[tuple, np.ndarray] = {}

    def choose(
        self,
        frames: Sequence[Sequence[np.ndarray]],
        features: Features,
        allowed: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """[D]"""
        key = features, *(part.tobytes() for frame in frames for part in frame)
        settings, memory = self._settings, self._memory
        if memory or key not in self._log_q:
            logits = self._values(frames, features, memory and memory.bits())[self._head]
            self._log_q[key] = -np.logaddexp(0, -logits)
        repeats = self._repeats.setdefault(key, np.zeros(allowed.shape))
        penalty = settings.repeat_penalty * repeats
        log_q = self._log_q[key]
        if memory:
            penalty += settings.novelty_penalty * memory.tries
            if settings.persistence and (onward := memory.onward) is not None:
                log_q[0, onward] = np.logaddexp(log_q[0, onward], np.log(settings.persistence))
        noise = rng.gumbel(0, settings.option_temperature, allowed.shape)
        preferences = log_q + self._wasted_step * (noise - penalty)
        choice = np.where(allowed, preferences, -np.inf).argmax(axis=-1)
        for cell in enumerate(choice.tolist()):
            repeats[cell] += 1
        return choice
