"""The optimisers that a `Trainer` can use: any of Optax's, and a lazy Adam.

`LazyAdam` touches only the rows of a batch's states, and ends where plain Adam would.

It serves any network whose weights named `*_by_state` are used only as `table[state]`. A row that
is not in the batch has no gradient, yet Adam decays its moments m and v and moves it on: at the
j-th update that it misses, which is update number t, by

    rate · aⱼ m / (√(bⱼ v) + ε),    with aⱼ = β₁ʲ / (1 − β₁ᵗ) and bⱼ = β₂ʲ / (1 − β₂ᵗ).

When the row is next needed, all those steps are taken as one:

    rate · m / (√v / Σ (aⱼ / √bⱼ) + ε / Σ aⱼ).

That is exact for one step, and for many when either √v or ε is negligible beside the other.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, runtime_checkable

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np
import optax

Terms = dict[str, jax.Array]
"""The scalar terms of a loss, by name."""

Objective = Callable[[hk.Params], tuple[jax.Array, Terms]]
"""From weights to one batch's loss, and its terms."""

B1, B2, EPS = 0.9, 0.999, 1e-8
WIDE = 32  # narrower tables are updated whole, which costs little and compiles sooner
EMPTY_SUM = 1e-20  # zero, but safe to divide by


@runtime_checkable
class Optimizer(Protocol):
    """What a `Trainer` asks of an optimiser.

    A compiled call is `begin`, any number of `step`s, and `end`. Between them the optimiser carries
    what it likes, so it may put work off. It is an argument of that call, so it must be a pytree.
    """

    def init(self, params: hk.Params) -> Any:
        """The state that lasts from call to call, and goes into checkpoints."""
        ...

    def begin(self, params: hk.Params, state: Any) -> Any: ...

    def step(self, carry: Any, objective: Objective, batch: Any) -> tuple[Any, Terms]: ...

    def end(self, carry: Any) -> tuple[hk.Params, Any]: ...


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Plain:
    """Any Optax optimiser as an `Optimizer`, which updates all weights at every step."""

    transformation: optax.GradientTransformation = field(metadata={"static": True})

    def init(self, params: hk.Params) -> Any:
        # Some states hold one array twice, or the weights themselves; a call needs them apart.
        return jax.tree.map(jnp.copy, self.transformation.init(params))

    def begin(self, params: hk.Params, state: Any) -> Any:
        return params, state

    def step(self, carry: Any, objective: Objective, batch: Any) -> tuple[Any, Terms]:
        params, state = carry
        (loss, terms), gradient = jax.value_and_grad(objective, has_aux=True)(params)
        for_line_search = {"value": loss, "grad": gradient, "value_fn": lambda p: objective(p)[0]}
        update = optax.with_extra_args_support(self.transformation).update
        change, state = update(gradient, state, params, **for_line_search)
        return (optax.apply_updates(params, change), state), terms

    def end(self, carry: Any) -> tuple[hk.Params, Any]:
        return carry


class Weights(NamedTuple):
    params: Any
    moments: Any  # Optax's state of Adam: `count`, and `mu` and `nu` shaped as `params`


class Missed(NamedTuple):
    """For each row [S], the updates that it has missed, in the terms of the module's formula."""

    mu_decay: jax.Array  # β₁ʲ
    nu_decay: jax.Array  # β₂ʲ
    sum_a_over_root_b: jax.Array
    sum_a: jax.Array

    @classmethod
    def nothing(cls, rows: int) -> "Missed":
        return cls(*(jnp.full(rows, x, jnp.float32) for x in (1, 1, EMPTY_SUM, EMPTY_SUM)))

    def and_also(self, t: jax.Array) -> "Missed":
        """The same record after the rows have also missed update number `t`."""
        mu_decay, nu_decay = B1 * self.mu_decay, B2 * self.nu_decay
        a, b = mu_decay / (1 - B1**t), nu_decay / (1 - B2**t)
        return Missed(mu_decay, nu_decay, self.sum_a_over_root_b + a / jnp.sqrt(b), self.sum_a + a)


Carry = tuple[Weights, Missed]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class LazyAdam:
    """Adam that updates only the rows of a batch's states. The batch must have a `state`."""

    learning_rate: float
    num_states: int = field(metadata={"static": True})

    def init(self, params: hk.Params) -> Any:
        mu, nu = (jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), params) for _ in range(2))
        return optax.ScaleByAdamState(np.int32(0), mu, nu)

    def begin(self, params: hk.Params, state: Any) -> Carry:
        return Weights(params, state), Missed.nothing(self.num_states)

    def step(self, carry: Carry, objective: Objective, batch: Any) -> tuple[Carry, Terms]:
        """Takes the batch's rows out of the tables, updates that part, and puts it back."""
        (whole, missed), rows = carry, batch.state.astype(jnp.uint32)
        part = _on_tables(lambda table: table[rows], whole)
        part = self._catch_up(part, Missed(*(column[rows] for column in missed)))

        # A state that is in the batch twice has two rows in the part. Only one of them is used.
        places = jnp.arange(len(rows), dtype=jnp.uint32)
        place_of = jnp.zeros(self.num_states, jnp.uint32).at[rows].set(places)

        def objective_of_part(params: hk.Params) -> tuple[jax.Array, Terms]:
            return objective(_on_tables(lambda some: _SomeRows(some, place_of), params))

        gradient, terms = jax.grad(objective_of_part, has_aux=True)(part.params)
        part = self._adam(part, gradient)

        target = jnp.where(place_of[rows] == places, rows, self.num_states)  # unused: off the end
        whole = _on_tables(lambda new, table: table.at[target].set(new, mode="drop"), part, whole)
        updated = jnp.zeros(self.num_states, bool).at[rows].set(True)
        either = Missed.nothing(self.num_states), missed.and_also(part.moments.count)
        return (whole, jax.tree.map(lambda *x: jnp.where(updated, *x), *either)), terms

    def end(self, carry: Carry) -> tuple[hk.Params, Any]:
        return self._catch_up(*carry)

    def _adam(self, weights: Weights, gradient: hk.Params) -> Weights:
        direction, moments = optax.scale_by_adam(B1, B2, EPS).update(gradient, weights.moments)
        params = jax.tree.map(lambda w, x: w - self.learning_rate * x, weights.params, direction)
        return Weights(params, moments)

    def _catch_up(self, weights: Weights, missed: Missed) -> Weights:
        """Takes each row's missed steps as one."""
        params, (count, mu, nu) = weights
        mu_decay, nu_decay, sum_a_over_root_b, sum_a = (column[:, None] for column in missed)
        scale, eps = 1 / sum_a_over_root_b, EPS / sum_a

        def moved(table: jax.Array, m: jax.Array, v: jax.Array) -> jax.Array:
            return table - self.learning_rate * m / (scale * jnp.sqrt(v) + eps)

        decayed = _on_tables(lambda m: mu_decay * m, mu), _on_tables(lambda v: nu_decay * v, nu)
        return Weights(_on_tables(moved, params, mu, nu), optax.ScaleByAdamState(count, *decayed))


class _SomeRows:
    """Stands in for a table in the network, and holds only the rows that the batch looks up."""

    def __init__(self, rows: jax.Array, place_of: jax.Array) -> None:
        self._rows, self._place_of = rows, place_of
        self.shape = (len(place_of), rows.shape[1])

    def __getitem__(self, state: jax.Array) -> jax.Array:
        return self._rows[self._place_of[state]]


def _on_tables(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """Maps over the wide tables by state, and keeps `tree`'s other leaves."""

    def leaf(path: tuple, *leaves: jax.Array) -> Any:
        is_table = jax.tree_util.keystr(path, simple=True).endswith("_by_state")
        return function(*leaves) if is_table and leaves[0].shape[1] >= WIDE else leaves[0]

    return jax.tree.map_with_path(leaf, tree, *others)
