"""Base classes for option models and classifiers that are a Haiku function of (state, option)."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy.sparse import csr_matrix, vstack

from ...envs import Affordances, Task, Transitions
from ...store.arrays import Stateful
from ..interface import Classifier, OptionModel, Prediction, Training
from ..losses import Heads, affordance_loss, option_model_loss
from ..planning.iteration import PartialModel
from .optimizers import Optimizer, Terms
from .trainer import Trainer, first_weights

CHUNK = 1024

Outcomes = Callable[[np.ndarray, np.ndarray], tuple[Any, ...]]
"""From states and options [B] to the chances of final states [B, S], durations and rewards."""


class Network(Stateful):
    """What the models and the classifiers share: a `forward` function, and its training."""

    MERGED = ("_trainer",)
    IS_NETWORK = True  # the registry asks so, as it must not import JAX

    def __init__(self, task: Task, training: Training) -> None:
        self.task, self.training = task, training
        self._network = hk.without_apply_rng(hk.transform(self.forward))
        self._trainer = Trainer(self._init, self._loss, self.optimizer(), training.batch_size)

    def forward(self, state: jax.Array, option: jax.Array) -> Any:
        """The network, as a Haiku function.

        Args:
            state: Ids [B].
            option: Indices [B].
        """
        raise NotImplementedError

    def optimizer(self) -> optax.GradientTransformation | Optimizer:
        """The optimiser that trains the network. Any of Optax's will do."""
        return optax.adam(self.training.learning_rate)

    def losses(self, output: Any, batch: Any, mask: jax.Array) -> Terms:
        raise NotImplementedError

    @property
    def params(self) -> hk.Params:
        return self._trainer.params

    def apply(self, params: hk.Params, state: Any, option: Any) -> Any:
        return self._network.apply(params, state, option)

    def _init(self) -> hk.Params:
        ids = np.zeros(1, np.int32)
        return first_weights(self._network, self.training.seed, ids, ids)

    def _loss(self, params: hk.Params, batch: Any, mask: jax.Array) -> Terms:
        return self.losses(self.apply(params, batch.state, batch.option), batch, mask)


class NetworkModel(Network, OptionModel):
    """An option model whose `forward(state, option)` gives `Heads`."""

    STATE = ("ended",)

    def __init__(self, task: Task, training: Training) -> None:
        super().__init__(task, training)
        self.ended = np.zeros(task.num_states, bool)  # where an episode has been seen to end
        self._chances = jax.jit(self._chances_and_heads)

    def losses(self, output: Heads, batch: Transitions, mask: jax.Array) -> Terms:
        transition, duration, reward = option_model_loss(output, batch, mask)
        return {"transition_loss": transition, "duration_loss": duration, "reward_loss": reward}

    def update(self, batch: Transitions, affordable: np.ndarray) -> dict[str, float]:
        self.ended[batch.next_state[batch.terminal]] = True
        return self._trainer.fit(batch, affordable)

    def predict(self, affordances: Affordances) -> Prediction:
        def outcomes(state: np.ndarray, option: np.ndarray) -> tuple[jax.Array, ...]:
            return self._chances(self.params, state, option)

        least = self.training.least_likely
        return likely_prediction(outcomes, affordances, self.task.discount, self.ended, least)

    def _chances_and_heads(self, params: hk.Params, state: Any, option: Any) -> Any:
        logits, duration, reward = self.apply(params, state, option)
        return jax.nn.softmax(logits), duration, reward


class Labelled(NamedTuple):
    """A batch for a classifier: state-option pairs, and the intents that each completed."""

    state: np.ndarray  # [B]
    option: np.ndarray  # [B]
    completed: np.ndarray  # [B, I]


class NetworkClassifier(Network, Classifier):
    """An affordance classifier whose `forward(state, option)` gives a logit per intent."""

    def losses(self, output: jax.Array, batch: Labelled, mask: jax.Array) -> Terms:
        completed = jnp.asarray(batch.completed, jnp.float32)
        return {"affordance_loss": affordance_loss(output, completed, mask)}

    def update(self, batch: Transitions, mask: np.ndarray) -> dict[str, float]:
        rows = Labelled(batch.state, batch.option, self.task.completed(batch))
        return self._trainer.fit(rows, mask)

    def scores(self, above: float) -> tuple[np.ndarray, np.ndarray]:
        return np.arange(self.task.num_options), np.asarray(self._all_scores(self.params)).T

    @cached_property
    def _all_scores(self) -> Any:
        def of_option(params: hk.Params, option: jax.Array) -> jax.Array:
            states = jnp.arange(self.task.num_states)
            logits = self.apply(params, states, jnp.full_like(states, option))
            return jax.nn.sigmoid(logits.max(axis=-1))

        options = np.arange(self.task.num_options)
        return jax.jit(lambda params: jax.lax.map(lambda o: of_option(params, o), options))


def likely_prediction(
    outcomes: Outcomes, affordances: Affordances, discount: float, ended: np.ndarray, least: float
) -> Prediction:
    """Turns a network's predictions into a sparse model to plan with.

    Each pair keeps its final states with a chance of `least` or more, and the others are pooled. So
    memory and sweeps follow the number of pairs, not pairs × states. `ended` [S] says where
    episodes end.
    """
    state, option = affordances.pairs
    parts, leftover = [], np.full(len(ended), 1e-30)
    for start in range(0, len(state), CHUNK):
        chunk = [column[start : start + CHUNK] for column in (state, option)]
        output = outcomes(*(np.resize(column, CHUNK) for column in chunk))
        chances, duration, reward = (np.asarray(x)[: len(chunk[0])] for x in output)
        kept = chances * (chances >= least)
        leftover += (chances - kept).sum(axis=0)
        parts.append((csr_matrix(kept, dtype=float), duration, reward))
    matrices, durations, rewards = zip(*parts, strict=True)
    likely = csr_matrix(vstack(matrices))
    duration, reward = np.hstack(durations, dtype=float), np.hstack(rewards, dtype=float)
    rest, shared = 1 - np.ravel(likely.sum(axis=1)), leftover / leftover.sum()
    weight, going_on = discount**duration, ~ended

    def future(values: np.ndarray) -> np.ndarray:
        values = values * going_on
        return weight * (likely @ values + rest * (shared @ values))

    def probability(pair: np.ndarray, final: np.ndarray) -> np.ndarray:
        return np.ravel(likely[pair, final]) + rest[pair] * shared[final]

    model = PartialModel(len(ended), state, option, reward, future)
    return Prediction(model, duration, reward, probability)
