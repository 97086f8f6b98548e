"""Adam that touches only the rows of a batch's states, and ends where plain Adam would.

A row that is not in the batch has no gradient, yet Adam decays its moments and moves it on. Those
steps form a series that four numbers a row can track, so they are paid in one go when the row is
next needed. On Taxi that doubles the learner's rate; a test holds it against `optax.adam`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

B1, B2, EPS = 0.9, 0.999, 1e-8
BY_STATE = "_by_state"  # parameters whose names end so have a row for each state
WIDE = 32  # narrower ones are updated whole, which costs little and compiles sooner


class Weights(NamedTuple):
    """Weights and moments, as three trees of one shape, and the number of updates so far."""

    params: Any
    mu: Any
    nu: Any
    count: Any


class Idle(NamedTuple):
    """What each row has missed since its last update."""

    mu_decay: jax.Array
    nu_decay: jax.Array
    over_root: jax.Array  # the missed steps' sum of m̂ / √v̂, in units of m / √v
    over_eps: jax.Array  # and of m̂, in units of m

    @classmethod
    def none(cls, rows: int) -> "Idle":
        return cls(*(jnp.full(rows, x, jnp.float32) for x in (1, 1, 1e-20, 1e-20)))

    def after(self, count: jax.Array) -> "Idle":
        """With update number `count` missed too."""
        mu_decay, nu_decay = B1 * self.mu_decay, B2 * self.nu_decay
        mu_hat, nu_hat = mu_decay / (1 - B1**count), nu_decay / (1 - B2**count)
        over_root = self.over_root + mu_hat / jnp.sqrt(nu_hat)
        return Idle(mu_decay, nu_decay, over_root, self.over_eps + mu_hat)


def catch_up(state: Weights, idle: Idle, learning_rate: float) -> Weights:
    """Takes the missed steps."""
    mu_decay, nu_decay = idle.mu_decay[:, None], idle.nu_decay[:, None]
    root, eps = 1 / idle.over_root[:, None], EPS / idle.over_eps[:, None]

    def moved(weights: jax.Array, mu: jax.Array, nu: jax.Array) -> jax.Array:
        return weights - learning_rate * mu / (root * jnp.sqrt(nu) + eps)

    return state._replace(
        params=_on_rows(moved, state.params, state.mu, state.nu),
        mu=_on_rows(lambda mu: mu_decay * mu, state.mu),
        nu=_on_rows(lambda nu: nu_decay * nu, state.nu),
    )


def update(
    state: Weights,
    idle: Idle,
    rows: jax.Array,
    objective: Callable[[Any, jax.Array], Any],
    learning_rate: float,
) -> tuple[Weights, Idle, Any]:
    """One step on `objective(params, slot) -> (loss, aux)`. Its wide tables hold only `rows` [B],
    and `slot` [B] says where."""
    total, slots = len(idle.mu_decay), jnp.arange(len(rows))
    slot = take(jnp.zeros(total, jnp.int32).at[rows].set(slots), rows)  # one for each distinct row
    part = _on_rows(lambda table: take(table, rows), state)
    part = catch_up(part, Idle(*(take(x, rows) for x in idle)), learning_rate)

    gradient, aux = jax.grad(objective, has_aux=True)(part.params, slot)
    moments = optax.ScaleByAdamState(part.count, part.mu, part.nu)
    step, after = optax.scale_by_adam(B1, B2, EPS).update(gradient, moments)
    assert isinstance(after, optax.ScaleByAdamState)
    params = jax.tree.map(lambda weights, x: weights - learning_rate * x, part.params, step)
    part = Weights(params, after.mu, after.nu, after.count)

    target = jnp.where(slot == slots, rows, total)
    state = _on_rows(lambda new, table: table.at[target].set(new, mode="drop"), part, state)
    touched = jnp.zeros(total, bool).at[rows].set(True)
    idle = jax.tree.map(lambda *x: jnp.where(touched, *x), Idle.none(total), idle.after(part.count))
    return state, idle, aux


def take(table: jax.Array, rows: jax.Array) -> jax.Array:
    """`table[rows]`, without checks."""
    return jnp.asarray(table).at[rows.astype(jnp.uint32)].get(mode="promise_in_bounds")


def _on_rows(function: Callable[..., jax.Array], tree: Any, *others: Any) -> Any:
    """Maps over the wide tables by state, and keeps `tree`'s other leaves."""

    def leaf(path: tuple, *leaves: jax.Array) -> jax.Array:
        wide = BY_STATE in str(path[-1]) and leaves[0].shape[1] >= WIDE
        return function(*leaves) if wide else leaves[0]

    return jax.tree_util.tree_map_with_path(leaf, tree, *others)
