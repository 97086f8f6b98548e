"""What a `Trainer` asks of an optimiser, and Optax's optimisers in that form."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import haiku as hk
import jax
import jax.numpy as jnp
import optax

Terms = dict[str, jax.Array]
"""The scalar terms of a loss, by name."""

Objective = Callable[[hk.Params], tuple[jax.Array, Terms]]
"""From weights to one batch's loss, and its terms."""


@runtime_checkable
class Optimizer(Protocol):
    """A compiled call is `begin`, any number of `step`s, and `end`. Between them the optimiser
    carries what it likes, so it may put work off. It is an argument of that call: a pytree."""

    def init(self, params: hk.Params) -> Any:
        """The state that lasts from call to call, and goes into checkpoints."""
        ...

    def begin(self, params: hk.Params, state: Any) -> Any: ...

    def step(self, carry: Any, objective: Objective, batch: Any) -> tuple[Any, Terms]: ...

    def end(self, carry: Any) -> tuple[hk.Params, Any]: ...


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Plain:
    """Any Optax optimiser, on all weights at every step."""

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
