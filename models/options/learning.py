"""Q-learning for all options at once, off-policy, from the steps of any of them."""

from functools import partial
from typing import Any

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np
import optax

from ...envs.simulators.coding import decoded
from ...envs.simulators.stretches import StepTask, Stretch
from ..interface import Training
from ..networks.optimizers import Terms
from ..networks.trainer import Trainer
from ..networks.weights import first_weights
from .acting import DISCOUNT, EPSILON, HIDDEN

FIRST_LOGIT = -3.0  # until an intent has been completed, its option expects little
NEAR_SHARE = 3 / 8  # of the rows that are learned from lead up to a completion
NEAR_STEPS = 4  # ... this far ahead of it, on average
ROWS_PER_CALL = 2400


def network(task: StepTask, rng: np.random.Generator, codes: jax.Array) -> jax.Array:
    """[N, H, A]: the logits of Q. Normalised layers keep it stable with no target network."""

    def draw(shape: Any, dtype: Any) -> Any:
        return rng.normal(0, shape[0] ** -0.5, shape).astype(dtype)

    hidden = decoded(codes, task.bits, jnp)
    for layer, width in enumerate(HIDDEN):
        hidden = hk.Linear(width, w_init=draw, name=f"hidden_{layer}")(hidden)
        norm = hk.LayerNorm(-1, True, True, EPSILON, name=f"norm_{layer}")
        hidden = jax.nn.relu(norm(hidden))
    shape, first = (len(task.options), 1 + task.num_actions), hk.initializers.Constant(FIRST_LOGIT)
    heads = hk.Linear(shape[0] * shape[1], w_init=jnp.zeros, b_init=first, name="heads")(hidden)
    value, advantage = jnp.split(heads.reshape(-1, *shape), [1], axis=-1)
    return value + advantage - advantage.mean(axis=-1, keepdims=True)


def targets(steps: Stretch, next_logits: jax.Array) -> jax.Array:
    """[N, H]: 1 on a completion, 0 if the episode has ended without, else γ max Q(s′, ·)."""
    onward = DISCOUNT * jax.nn.sigmoid(next_logits.max(axis=-1)) * ~steps.terminal[:, None]
    return jnp.maximum(onward, steps.completed)


def option_trainer(task: StepTask, training: Training) -> Trainer:
    rng = np.random.default_rng([training.seed, *b"options"])
    values = hk.without_apply_rng(hk.transform(partial(network, task, rng)))

    def loss(params: hk.Params, steps: Stretch, mask: jax.Array) -> Terms:
        wanted = targets(steps, values.apply(jax.lax.stop_gradient(params), steps.next_seen))
        taken = jax.nn.one_hot(steps.action, task.num_actions)[:, None]
        logits = (values.apply(params, steps.seen) * taken).sum(axis=-1)
        errors = optax.sigmoid_binary_cross_entropy(logits, wanted).mean(axis=1)
        return {"option_loss": errors @ mask / mask.sum()}

    init = partial(first_weights, values, 0, np.zeros((1, task.code_bytes), np.uint8))
    optimizer = optax.adam(training.learning_rate)
    return Trainer(init, loss, optimizer, training.batch_size, ROWS_PER_CALL)


def favouring_completions(steps: Stretch, size: int, rng: np.random.Generator) -> Stretch:
    """Draws rows. Some lead up to a completion, and as many to a rare intent's as to any."""
    rows = np.resize(rng.permutation(steps.size), size)
    step, head = np.nonzero(steps.completed)
    if len(step):
        chances, near = 1 / np.bincount(head)[head], rng.random(size) < NEAR_SHARE
        ends = rng.choice(step, near.sum(), p=chances / chances.sum())
        rows[near] = np.maximum(ends + 1 - rng.geometric(1 / (1 + NEAR_STEPS), len(ends)), 0)
    return steps.rows(rows)
