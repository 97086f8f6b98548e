"""The two objectives of Section 5."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

from ..envs import Transitions


class Heads(NamedTuple):
    logits: jax.Array  # [B, S]
    duration: jax.Array  # [B]
    reward: jax.Array  # [B]


def option_model_loss(
    heads: Heads, batch: Transitions, affordable: jax.Array
) -> dict[str, jax.Array]:
    """The terms of Eq. 5: −log P̂(s′ | s, o), ½(L̂ − T)² and ½(r̂ − r)², over affordable rows."""
    surprise = optax.softmax_cross_entropy_with_integer_labels(heads.logits, batch.next_state)
    return {
        "transition_loss": masked_mean(surprise, affordable),
        "duration_loss": masked_mean(0.5 * (heads.duration - batch.duration) ** 2, affordable),
        "reward_loss": masked_mean(0.5 * (heads.reward - batch.reward) ** 2, affordable),
    }


def affordance_loss(logits: jax.Array, completed: jax.Array, mask: jax.Array) -> jax.Array:
    """Section 5.2: binary cross-entropy of A(s, o, I) against completion, summed over intents."""
    return masked_mean(optax.sigmoid_binary_cross_entropy(logits, completed).sum(axis=-1), mask)


def masked_mean(values: jax.Array, mask: jax.Array) -> jax.Array:
    """The mean of `values` where `mask` holds; zero if it holds nowhere."""
    return jnp.sum(values * mask) / jnp.maximum(jnp.sum(mask), 1)
