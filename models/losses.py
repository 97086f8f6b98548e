"""The two objectives of Section 5."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from ..envs import Transitions


class Heads(NamedTuple):
    """What a network predicts of B options.

    Attributes:
        logits: [B, S], of the final state.
        duration: [B], in steps.
        reward: [B], summed without discount.
    """

    logits: jax.Array
    duration: jax.Array
    reward: jax.Array


def option_model_loss(
    heads: Heads, batch: Transitions, affordable: jax.Array
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The terms of Eq. 5: −log P̂(s′ | s, o), ½(L̂ − T)² and ½(r̂ − r)², over affordable rows."""
    return (
        masked_mean(-log_probability(heads.logits, batch.next_state), affordable),
        masked_mean(0.5 * (heads.duration - batch.duration) ** 2, affordable),
        masked_mean(0.5 * (heads.reward - batch.reward) ** 2, affordable),
    )


def affordance_loss(logits: jax.Array, completed: jax.Array, mask: jax.Array) -> jax.Array:
    """Section 5.2: binary cross-entropy of A(s, o, I) against completion, summed over intents."""
    return masked_mean(optax.sigmoid_binary_cross_entropy(logits, completed).sum(axis=-1), mask)


def masked_mean(values: jax.Array, mask: jax.Array) -> jax.Array:
    """The mean of `values` where `mask` holds; zero if it holds nowhere."""
    return jnp.sum(values * mask) / jnp.maximum(jnp.sum(mask), 1)


def log_probability(logits: jax.Array, label: Any) -> jax.Array:
    """Computes `log_softmax(logits)[label]` in a third of the usual time on a CPU.

    There XLA reduces a row one number at a time. So the row is folded in halves for its maximum,
    and is summed as a matrix product.
    """
    top = jax.lax.stop_gradient(logits)
    while (width := top.shape[1]) > 32:
        top = jnp.maximum(top[:, : (width + 1) // 2], top[:, width // 2 :])
    top = top.max(axis=1)
    total = jnp.exp(logits - top[:, None]) @ jnp.ones(logits.shape[1])
    return jnp.take_along_axis(logits, label[:, None], axis=1)[:, 0] - top - jnp.log(total)
