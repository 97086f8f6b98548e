"""Training Haiku networks with Adam, many updates to a compiled call."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np

from ...envs import Task, Transitions
from ..interface import OPTIMIZER, Arrays, Training, unnest
from ..losses import Heads, affordance_loss, option_model_loss
from . import adam

ROWS_PER_CALL = 12_800
OPTIMISM = 2.0  # added to a classifier's logits, so that every pair starts out affordable


Embed = Callable[[str, int], jax.Array]
"""A linear layer, by name and width, on the batch's one-hot(s) ⊕ one-hot(o)."""


class Network:
    """A network of (state, option) with its optimiser. Subclasses give `forward` and `losses`."""

    LOSSES: tuple[str, ...]  # the names of what `losses` returns

    def __init__(self, task: Task, training: Training) -> None:
        self.task, self.training = task, training
        self._network = hk.without_apply_rng(hk.transform(self._forward))
        self._train = jax.jit(self._train_batches, donate_argnums=0)
        self._rng = np.random.default_rng([training.seed, *type(self).__name__.encode()])

    def forward(self, embed: Embed) -> Any:
        raise NotImplementedError

    def losses(self, output: Any, batch: Transitions, mask: jax.Array) -> Sequence[jax.Array]:
        raise NotImplementedError

    def apply(self, params: Any, state: Any, option: Any) -> Any:
        return self._network.apply(params, state, option)

    def _forward(self, state: jax.Array, option: jax.Array, slot: jax.Array | None = None) -> Any:
        def embed(name: str, width: int) -> jax.Array:
            """No one-hot product is needed: it is two row look-ups."""
            task = self.task
            draw = partial(self.glorot, fan=task.num_states + task.num_options + width)
            rows, row = task.num_states, state
            if slot is not None and width >= adam.WIDE:  # in training; see `adam.update`
                rows, row = len(slot), slot
            by_state = hk.get_parameter(name + adam.BY_STATE, (rows, width), init=draw)
            by_option = hk.get_parameter(f"{name}_by_option", (task.num_options, width), init=draw)
            bias = hk.get_parameter(f"{name}_bias", (width,), init=self.zeros)
            return adam.take(by_state, row) + adam.take(by_option + bias, option)

        return self.forward(embed)

    def glorot(self, shape: Any, dtype: Any, fan: int | None = None) -> Any:
        """Glorot-uniform weights. NumPy draws them, which saves compiling a generator."""
        limit = math.sqrt(6 / (fan or sum(shape)))
        return (2 * self._rng.random(shape, np.float32) - 1) * np.float32(limit)

    def zeros(self, shape: Any, dtype: Any) -> Any:
        return np.zeros(shape, np.float32)

    @property
    def params(self) -> Any:
        return self._weights.params

    @cached_property
    def _weights(self) -> adam.Weights:
        drawn, index = [], jax.ShapeDtypeStruct((1,), jnp.int32)
        jax.eval_shape(lambda s: drawn.append(self._network.init(None, s, s)), index)
        mu, nu = (jax.tree.map(np.zeros_like, drawn[0]) for _ in range(2))
        return adam.Weights(drawn[0], mu, nu, np.int32(0))

    def fit(self, batch: Transitions, mask: np.ndarray) -> dict[str, float]:
        """One Adam update for each `batch_size` rows, in order. Returns the mean losses."""
        size = self.training.batch_size
        capacity = max(ROWS_PER_CALL // size, 1) * size

        def padded(column: np.ndarray) -> np.ndarray:
            blank = np.zeros(capacity, column.dtype)
            blank[: len(column)] = column
            return blank.reshape(-1, size)

        totals, rate = [], np.float32(self.training.learning_rate)
        for start in range(0, batch.size, capacity):
            rows = slice(start, start + capacity)
            data = jax.tree.map(padded, (batch.rows(rows), mask[rows]))
            count = np.int32(math.ceil(len(mask[rows]) / size))
            self._weights, total = self._train(self._weights, data, count, rate)
            totals.append(np.asarray(total, float))
        means = np.sum(totals, axis=0) / math.ceil(batch.size / size)
        return dict(zip(self.LOSSES, means.tolist(), strict=True))

    def _train_batches(self, weights: adam.Weights, data: Any, count: Any, rate: Any) -> Any:
        def update(index: jax.Array, carry: Any) -> Any:
            weights, idle, total = carry
            batch, mask = jax.tree.map(lambda column: column[index], data)

            def objective(params: Any, slot: jax.Array) -> tuple[jax.Array, jax.Array]:
                output = self._network.apply(params, batch.state, batch.option, slot)
                losses = jnp.stack(self.losses(output, batch, mask))
                return losses.sum(), losses

            weights, idle, losses = adam.update(weights, idle, batch.state, objective, rate)
            return weights, idle, total + losses

        start = weights, adam.Idle.none(self.task.num_states), jnp.zeros(len(self.LOSSES))
        weights, idle, total = jax.lax.fori_loop(0, count, update, start)
        return adam.catch_up(weights, idle, rate), total

    def save(self) -> Arrays:
        params, mu, nu, count = self._weights
        arrays = {f"{OPTIMIZER}count": np.array(count)}
        for prefix, tree in (
            ("weights/", params),
            (f"{OPTIMIZER}mu/", mu),
            (f"{OPTIMIZER}nu/", nu),
        ):
            for module, name, array in hk.data_structures.traverse(tree):
                arrays[f"{prefix}{module}/{name}"] = np.array(array)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        def tree(prefix: str) -> Any:
            modules = defaultdict(dict)
            for path, array in unnest(prefix, arrays).items():
                module, _, name = path.rpartition("/")
                modules[module][name] = array
            return dict(modules)

        moments = tree(f"{OPTIMIZER}mu"), tree(f"{OPTIMIZER}nu")
        self._weights = adam.Weights(tree("weights"), *moments, arrays.get(f"{OPTIMIZER}count"))


class NetworkModel(Network):
    """An option model whose `forward` gives `Heads`."""

    LOSSES = ("transition_loss", "duration_loss", "reward_loss")

    def __init__(self, task: Task, training: Training) -> None:
        super().__init__(task, training)
        self.ended = np.zeros(task.num_states, bool)  # where an episode has been seen to end

    def losses(self, output: Heads, batch: Transitions, mask: jax.Array) -> Sequence[jax.Array]:
        return option_model_loss(output, batch, mask)

    def update(self, batch: Transitions, affordable: np.ndarray) -> dict[str, float]:
        self.ended[batch.next_state[batch.terminal]] = True
        return self.fit(batch, affordable)

    def save(self) -> Arrays:
        return {**super().save(), "ended": self.ended.copy()}

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self.ended = arrays["ended"].copy()


class NetworkClassifier(Network):
    """An affordance classifier whose `forward` gives a logit per intent."""

    LOSSES = ("affordance_loss",)

    def losses(self, output: jax.Array, batch: Transitions, mask: jax.Array) -> Sequence[jax.Array]:
        completed = jnp.asarray(self.task.intents, jnp.float32)[batch.next_state]
        return [affordance_loss(output, completed, mask)]

    def update(self, batch: Transitions) -> dict[str, float]:
        return self.fit(batch, np.ones(batch.size, bool))

    def scores(self, above: float) -> tuple[np.ndarray, np.ndarray]:
        return np.arange(self.task.num_options), np.asarray(self._all_scores(self.params)).T

    @cached_property
    def _all_scores(self) -> Any:
        def of_option(params: Any, option: jax.Array) -> jax.Array:
            states = jnp.arange(self.task.num_states)
            logits = self.apply(params, states, jnp.full_like(states, option))
            return jax.nn.sigmoid(logits.max(axis=-1))

        options = np.arange(self.task.num_options)
        return jax.jit(lambda params: jax.lax.map(lambda o: of_option(params, o), options))
