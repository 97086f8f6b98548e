"""Training Haiku networks with Adam, many updates to a compiled call."""

import math
from functools import cached_property
from typing import Any

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np
import optax

from ..envs import Task, Transitions
from .interface import OPTIMIZER, Arrays, Training, nest, unnest
from .losses import Heads, affordance_loss, option_model_loss

ROWS_PER_CALL = 12_800
OPTIMISM = 2.0  # added to a classifier's logits, so that every pair starts out affordable


class Network:
    """A network of (state, option) with its optimiser. Subclasses give `forward` and `losses`."""

    def __init__(self, task: Task, training: Training) -> None:
        self.task, self.training = task, training
        self._network = hk.without_apply_rng(hk.transform(self.forward))
        self._optimizer = optax.adam(training.learning_rate)
        self._train = jax.jit(self._train_batches, donate_argnums=(0, 1))
        self._rng = np.random.default_rng([training.seed, *type(self).__name__.encode()])

    def forward(self, state: jax.Array, option: jax.Array) -> Any:
        raise NotImplementedError

    def losses(self, output: Any, batch: Transitions, mask: jax.Array) -> dict[str, jax.Array]:
        raise NotImplementedError

    def apply(self, params: Any, state: Any, option: Any) -> Any:
        return self._network.apply(params, state, option)

    def embed(self, name: str, width: int, state: jax.Array, option: jax.Array) -> jax.Array:
        """A linear layer on one-hot(s) ⊕ one-hot(o), as the two row look-ups that it is."""
        rows = self.task.num_states + self.task.num_options
        weights = hk.get_parameter(name, (rows, width), init=self.glorot)
        bias = hk.get_parameter(f"{name}_bias", (width,), init=np.zeros)  # pyright: ignore[reportArgumentType]
        both = jnp.asarray(weights)[jnp.stack([state, self.task.num_states + option])]
        return both[0] + both[1] + bias

    def glorot(self, shape: Any, dtype: Any) -> Any:
        """Glorot-uniform weights. NumPy draws them, which saves compiling a generator."""
        limit = math.sqrt(6 / sum(shape))
        return (2 * self._rng.random(shape, np.float32) - 1) * np.float32(limit)

    @cached_property
    def params(self) -> Any:
        drawn = []
        index = jax.ShapeDtypeStruct((1,), jnp.int32)
        jax.eval_shape(lambda s: drawn.append(self._network.init(None, s, s)), index)
        return drawn[0]

    @cached_property
    def _moments(self) -> Any:
        shapes = jax.eval_shape(self._optimizer.init, self.params)
        return jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)

    def fit(self, batch: Transitions, mask: np.ndarray) -> dict[str, float]:
        """One Adam update for each `batch_size` rows, in order. Returns the mean losses."""
        size = self.training.batch_size
        capacity = max(ROWS_PER_CALL // size, 1) * size

        def padded(column: np.ndarray) -> np.ndarray:
            blank = np.zeros(capacity, column.dtype)
            blank[: len(column)] = column
            return blank.reshape(-1, size)

        totals = []
        for start in range(0, batch.size, capacity):
            rows = slice(start, start + capacity)
            data = jax.tree.map(padded, (batch.rows(rows), mask[rows]))
            count = np.int32(math.ceil(len(mask[rows]) / size))
            self.params, self._moments, total = self._train(self.params, self._moments, data, count)
            totals.append(total)
        updates = math.ceil(batch.size / size)
        return {name: sum(float(total[name]) for total in totals) / updates for name in totals[0]}

    def _train_batches(self, params: Any, moments: Any, data: Any, count: jax.Array) -> Any:
        def objective(params: Any, index: Any) -> tuple[Any, dict[str, jax.Array]]:
            batch, mask = jax.tree.map(lambda column: column[index], data)
            losses = self.losses(self.apply(params, batch.state, batch.option), batch, mask)
            return sum(losses.values()), losses

        def update(index: jax.Array, carry: Any) -> Any:
            params, moments, total = carry
            gradient, losses = jax.grad(objective, has_aux=True)(params, index)
            step, moments = self._optimizer.update(gradient, moments)
            return optax.apply_updates(params, step), moments, jax.tree.map(jnp.add, total, losses)

        zero = dict.fromkeys(jax.eval_shape(objective, params, 0)[1], np.float32(0))
        return jax.lax.fori_loop(0, count, update, (params, moments, zero))

    def save(self) -> Arrays:
        arrays = {f"{OPTIMIZER}{n}": leaf for n, leaf in enumerate(jax.tree.leaves(self._moments))}
        for module, weights in self.params.items():
            arrays |= nest(module, weights)
        return {name: np.array(array) for name, array in arrays.items()}

    def restore(self, arrays: Arrays) -> None:
        modules = {name.rpartition("/")[0] for name in arrays if not name.startswith(OPTIMIZER)}
        self.params = {module: unnest(module, arrays) for module in sorted(modules)}
        if f"{OPTIMIZER}0" in arrays:
            tree = jax.tree.structure(self._moments)
            leaves = [arrays[f"{OPTIMIZER}{n}"] for n in range(tree.num_leaves)]
            self._moments = jax.tree.unflatten(tree, leaves)


class NetworkModel(Network):
    """An option model whose `forward` gives `Heads`."""

    def __init__(self, task: Task, training: Training) -> None:
        super().__init__(task, training)
        self.ended = np.zeros(task.num_states, bool)  # where an episode has been seen to end

    def losses(self, output: Heads, batch: Transitions, mask: jax.Array) -> dict[str, jax.Array]:
        return option_model_loss(output, batch, mask)

    def update(self, batch: Transitions, affordable: np.ndarray) -> dict[str, float]:
        self.ended[batch.next_state[batch.terminal]] = True
        return self.fit(batch, affordable)

    def save(self) -> Arrays:
        return {**super().save(), "ended": self.ended.copy()}

    def restore(self, arrays: Arrays) -> None:
        super().restore({name: array for name, array in arrays.items() if name != "ended"})
        self.ended = arrays["ended"].copy()


class NetworkClassifier(Network):
    """An affordance classifier whose `forward` gives a logit per intent."""

    def losses(
        self, output: jax.Array, batch: Transitions, mask: jax.Array
    ) -> dict[str, jax.Array]:
        completed = jnp.asarray(self.task.intents, jnp.float32)[batch.next_state]
        return {"affordance_loss": affordance_loss(output, completed, mask)}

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
