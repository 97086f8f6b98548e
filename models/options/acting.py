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
from .inputs import Observed
from .memory import EpisodeMemory
from .network import AllHeads, Architecture, network
from .settings import ACTING, OptionLearning
from .statistics import Moments
from .weights import OptionWeights

Frames = Sequence[Sequence[np.ndarray]]  # the arrays of each of the latest observations


class ActingNetwork:
    """The network, with the weights that a learner has published."""

    def __init__(self, published: OptionWeights, task: StepTask) -> None:
        self._published, architecture = published, Architecture(*published.architecture)
        self.frames, self.remembered_actions = architecture.frames, architecture.remembered_actions
        self.code = architecture.action_code(task)
        moments = read_params("", published.moments)
        self._read = architecture.reader(task, {k: Moments(**x) for k, x in moments.items()})
        self._apply = network(task, architecture).apply
        self._for_reward, self._for_intent = _deciders(task, architecture)
        acting: dict[str, Any] = {x: published.acting[x] for x in ACTING if x in published.acting}
        self.settings = OptionLearning(**acting)

    def inputs(self, frames: Frames, features: Features, memory: np.ndarray | None = None) -> Any:
        """The network's, as a batch of one."""
        stacked = tuple(np.array([part]) for part in zip(*frames, strict=True))
        remembered = None if memory is None else memory[None]
        return self._read(Observed(stacked, np.array([features], np.int32), remembered))

    def heads(self, inputs: Any) -> AllHeads:
        """All that the network gives for them."""
        return self._apply(self._weights, inputs)

    def greedy(self, inputs: Any, allowed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """[K]: the allowed decisions that are best for the reward. Ties are drawn."""
        lots = np.where(allowed, rng.random(allowed.shape), -np.inf).astype(np.float32)
        return np.asarray(self._for_reward(self._weights, inputs, lots))

    def preferred(self, inputs: Any, head: int, added: np.ndarray, bias: np.ndarray) -> np.ndarray:
        """[K]: the decisions with the largest log(Q + `added`) + `bias`, for an intent's head."""
        terms = np.stack([added, bias], axis=1, dtype=np.float32)
        return np.asarray(self._for_intent(self._weights, inputs, head, terms))

    @cached_property
    def _weights(self) -> Any:
        """On the CPU, as one observation is not worth the way to an accelerator."""
        return jax.device_put(read_params("", self._published.weights), jax.devices("cpu")[0])


@lru_cache(maxsize=16)
def _deciders(task: StepTask, architecture: Architecture) -> tuple[Callable, Callable]:
    """The compiled parts of `greedy` and `preferred`."""
    apply = network(task, architecture).apply

    def best_lot(values: jax.Array, lots: jax.Array) -> jax.Array:
        values = jnp.where(lots >= 0, values, -jnp.inf)
        return (values == values.max(axis=-1, keepdims=True)) + lots

    def biased(logits: jax.Array, terms: jax.Array) -> jax.Array:
        return jnp.logaddexp(jax.nn.log_sigmoid(logits), jnp.log(terms[0])) + terms[1]

    def for_reward(params: Any, inputs: Any, lots: jax.Array) -> jax.Array:
        return apply(params, inputs).reward.choose(best_lot, lots)[0, 0]

    def for_intent(params: Any, inputs: Any, head: jax.Array, terms: jax.Array) -> jax.Array:
        return apply(params, inputs).intents.head(head).choose(biased, terms)[0, 0]

    return jax.jit(for_reward), jax.jit(for_intent)


class Attempt:
    """The choices of one execution of an intent's option.

    A greedy policy can loop for good. So this one samples from a sharp softmax, and tires of an
    action that it has already taken on seeing the same thing. With a `memory`, it also prefers
    what no option has tried there in this episode, which decides where its values do not.
    Where they are all low, as with nothing in sight, it keeps to an action that shows new views.
    """

    def __init__(
        self, values: ActingNetwork, head: int, memory: EpisodeMemory | None = None
    ) -> None:
        self._values, self._head, self._settings = values, head, values.settings
        self._memory, self._wasted_step = memory, -np.log(self._settings.intent_discount)
        self._repeats: dict[tuple, np.ndarray] = {}

    def choose(
        self,
        frames: Frames,
        features: Features,
        allowed: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """[K]: the decisions that make its next action."""
        key = features, *(part.tobytes() for frame in frames for part in frame)
        settings, memory = self._settings, self._memory
        repeats = self._repeats.setdefault(key, np.zeros(allowed.shape))
        penalty, added = settings.repeat_penalty * repeats, np.zeros(allowed.shape)
        if memory:
            penalty += settings.novelty_penalty * memory.tries
            if (onward := memory.onward) is not None:
                added[0, onward] = settings.persistence
        noise = rng.gumbel(0, settings.option_temperature, allowed.shape)
        bias = np.where(allowed, self._wasted_step * (noise - penalty), -np.inf)
        inputs = self._values.inputs(frames, features, memory and memory.bits())
        choice = self._values.preferred(inputs, self._head, added, bias)
        for cell in enumerate(choice.tolist()):
            repeats[cell] += 1
        return choice
