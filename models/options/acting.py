"""Acting by the options' network: its values for one observation, and choosing among them."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ...envs.simulators.experience import Features
from ...envs.simulators.trajectory import StepTask
from ..networks.trainer import read_params
from .heads import SOFTNESS
from .inputs import Observed
from .network import AllHeads, Architecture, network
from .statistics import Moments
from .weights import OptionWeights

TEMPERATURE = 0.2  # of the softmax by which an intent's option acts, in wasted steps
REPEAT_PENALTY = 1.5  # in wasted steps, for each time that it has made a choice on the same view

Frames = Sequence[Sequence[np.ndarray]]  # the arrays of each of the latest observations


class ActingNetwork:
    """Chooses actions by the options' network, with the weights that a learner has published."""

    def __init__(self, published: OptionWeights, task: StepTask) -> None:
        self._published, architecture = published, Architecture(*published.architecture)
        self.frames, self.remembered_actions = architecture.frames, architecture.remembered_actions
        self.code = architecture.action_code(task)
        moments = read_params("", published.moments)
        self._read = architecture.reader(task, {k: Moments(**x) for k, x in moments.items()})
        self._apply = network(task, architecture).apply
        self._for_reward, self._for_intent = _deciders(task, architecture)
        self.wasted_step = -np.log(published.acting["intent_discount"])  # what it costs in log Q

    def inputs(self, frames: Frames, features: Features, memory: np.ndarray | None = None) -> Any:
        """The network's inputs for one step, as a batch of one."""
        stacked = tuple(np.array([part]) for part in zip(*frames, strict=True))
        remembered = None if memory is None else memory[None]
        return self._read(Observed(stacked, np.array([features], np.int32), remembered))

    def heads(self, inputs: Any) -> AllHeads:
        """The values of all heads for these inputs."""
        return self._apply(self._weights, inputs)

    def greedy(self, inputs: Any, allowed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The allowed decisions [K] that are best for the reward. Ties are drawn by lot."""
        lots = np.where(allowed, rng.random(allowed.shape), -np.inf).astype(np.float32)
        return np.asarray(self._for_reward(self._weights, inputs, lots))

    def preferred(self, inputs: Any, head: int, bias: np.ndarray) -> np.ndarray:
        """The decisions [K] with the largest log Q + `bias` [K, A], by an intent's head.

        A finer digit leaves its centre only for a gain that is too large to be the network's error.
        Many intents need no precision, and their options would otherwise tremble by those errors.
        """
        return np.asarray(self._for_intent(self._weights, inputs, head, bias.astype(np.float32)))

    @cached_property
    def _weights(self) -> Any:
        """The weights, on the CPU: one observation is not worth the way to an accelerator."""
        return jax.device_put(read_params("", self._published.weights), jax.devices("cpu")[0])


@lru_cache(maxsize=16)
def _deciders(task: StepTask, architecture: Architecture) -> tuple[Callable, Callable]:
    """The compiled parts of `greedy` and `preferred`."""
    apply = network(task, architecture).apply
    margins = np.float32(SOFTNESS) * architecture.action_code(task).off_centre

    def best_lot(values: jax.Array, lots: jax.Array) -> jax.Array:
        values = jnp.where(lots >= 0, values, -jnp.inf)
        return (values == values.max(axis=-1, keepdims=True)) + lots

    def biased(logits: jax.Array, terms: tuple[jax.Array, jax.Array]) -> jax.Array:
        margin, bias = terms
        return jax.nn.log_sigmoid(logits - margin) + bias

    def for_reward(params: Any, inputs: Any, lots: jax.Array) -> jax.Array:
        return apply(params, inputs).reward.choose(best_lot, lots)[0, 0]

    def for_intent(params: Any, inputs: Any, head: jax.Array, bias: jax.Array) -> jax.Array:
        return apply(params, inputs).intents.head(head).choose(biased, (margins, bias))[0, 0]

    return jax.jit(for_reward), jax.jit(for_intent)


class Attempt:
    """Chooses the actions of one execution of an intent's option.

    A greedy policy can loop for good. So this one samples from a sharp softmax, and tires of a
    choice that it has already made on seeing the same thing. The finer digits of a number are not
    sampled: their values are so close that the softmax would leave them to chance.
    """

    def __init__(self, values: ActingNetwork, head: int) -> None:
        self._values, self._head = values, head
        self._repeats: dict[tuple, np.ndarray] = {}

    def choose(
        self,
        frames: Frames,
        features: Features,
        memory: np.ndarray | None,
        allowed: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """The decisions [K] that make the next action, among the `allowed` choices [K, A]."""
        values, view = self._values, (features, *(x.tobytes() for frame in frames for x in frame))
        repeats = self._repeats.setdefault(view, np.zeros(allowed.shape))
        noise = rng.gumbel(0, TEMPERATURE, allowed.shape) * (values.code.digit[:, None] == 0)
        bias = np.where(allowed, values.wasted_step * (noise - REPEAT_PENALTY * repeats), -np.inf)
        choice = values.preferred(values.inputs(frames, features, memory), self._head, bias)
        repeats[np.arange(len(choice)), choice] += 1
        return choice
