"""Q-learning for all heads of the options' network at once, from the steps of any option."""

from typing import Any, NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np
import optax

from ...envs.simulators.labels import COMPLETED, UNDONE
from .inputs import Moments, Observed, merged
from .network import INTENT_HEADS, REWARD_HEAD, Heads


class Successor(NamedTuple):
    """A later state, whose value a target builds on."""

    seen: Observed
    allowed: Any  # [B, D, A]: by its mask
    discount: Any  # [B]: 0 if the episode has ended


class Events(NamedTuple):
    """What first happens to each intent on the way to a `Successor`."""

    label: Any  # [B, intents]: `COMPLETED`, `UNDONE` or 0
    discount: Any  # [B, intents]: until then


class Batch(NamedTuple):
    """B steps. What only one kind of head needs is None if the network has no such head."""

    seen: Observed
    allowed: Any  # [B, D, A]: by its mask
    action: Any  # [B, D]: indices
    events: Events
    next_step: Successor | None
    reward: Any  # [B]: discounted and summed until `later`
    later: Successor | None
    is_uniform: Any  # [B]: only these rows are a fair sample of rewards


class State(NamedTuple):
    """All that updates change."""

    params: hk.Params
    optimizer: optax.OptState
    average: hk.Params  # of recent `params`: the target network, and what actors follow
    values: Moments  # of the reward head's targets, by which its outputs are standardised


def best(values: jax.Array, allowed: jax.Array, target: jax.Array | None = None) -> jax.Array:
    """[B, H] from [B, H, D, A]: the best allowed action's value. With a `target`, double Q."""
    values = jnp.where(allowed[:, None], values, -jnp.inf)
    if target is None:
        return values.max(axis=-1).mean(axis=-1)
    return jnp.take_along_axis(target, values.argmax(axis=-1)[..., None], -1)[..., 0].mean(axis=-1)


def taken(values: jax.Array, action: jax.Array) -> jax.Array:
    """[B, H] from [B, H, D, A]: the value of the action [B, D]."""
    return (values * jax.nn.one_hot(action, values.shape[-1])[:, None]).sum(axis=-1).mean(axis=-1)


def intent_targets(
    events: Events, onward: jax.Array, discount: jax.Array, lasting: jax.Array
) -> jax.Array:
    """[B, intents]: 1 on a completion, 0 on an undoing, and else γ max Q(s′, ·).

    Some intents are states to stay in, such as holding a block. Opening the hand completes that
    for one more step, and must not be as good as holding on. So a completion is worth less by
    what is lost after it, as far as the intent is one that lasts.

    Args:
        onward: max Q(s′, ·).
        discount: [B]: until s′, or 0 after an ending.
        lasting: [intents]: the share of its completions that came right after another.
    """
    discount = discount[:, None]
    done = events.discount * (1 - lasting * discount * (1 - onward))
    return jnp.where(events.label == COMPLETED, done, discount * onward * (events.label != UNDONE))


def gap_factor(logit: jax.Array, best_logit: jax.Array, gap: float) -> jax.Array:
    """(Q(s, a) / max Q(s, ·))^gap, by which advantage learning (Baird, 1999) lowers a target.

    A wasted step costs only the factor γ, which the network's errors hide. With this it costs
    γ^(1 / (1 − gap)), while the best action's value stays what it is.
    """
    return jnp.exp(gap * jnp.minimum(jax.nn.log_sigmoid(logit) - jax.nn.log_sigmoid(best_logit), 0))


def with_blank_heads(state: State, intents: np.ndarray, prior: float) -> State:
    """The heads of these [intents] with the value `prior` everywhere, and no momentum."""

    def blank(path: tuple, leaf: jax.Array) -> np.ndarray:
        keys = [getattr(x, "key", getattr(x, "name", None)) for x in path]
        if INTENT_HEADS not in keys:
            return np.array(leaf)
        first = np.log(prior / (1 - prior)) if keys[-1] == "b" and keys[0] != "optimizer" else 0
        columns = np.repeat(intents, leaf.shape[-1] // len(intents))
        return np.where(columns, np.float32(first), np.array(leaf))

    return jax.tree_util.tree_map_with_path(blank, state)


def deviation(values: Moments) -> jax.Array:
    return jnp.sqrt(values.variance) + 0.01 * jnp.abs(values.mean) + 1e-20


def restandardised(params: hk.Params, old: Moments, new: Moments) -> hk.Params:
    """The reward's head for new moments, with the same Q (PopArt: van Hasselt et al., 2016)."""
    head, ratio = params[REWARD_HEAD], deviation(old) / deviation(new)
    shift = (old.mean - new.mean) / deviation(new)
    return {**params, REWARD_HEAD: {"w": head["w"] * ratio, "b": head["b"] * ratio + shift}}


def update(
    apply: Any,
    optimizer: optax.GradientTransformation,
    gap: float,
    state: State,
    moments: Any,
    batches: Batch,
    lasting: jax.Array,
    target_rate: jax.Array,
    value_rate: jax.Array,
    in_use: jax.Array | None = None,
) -> tuple[State, jax.Array]:
    """One round: a gradient step on each of the `batches` [U, B, ...]. Returns the mean loss.

    Args:
        apply: The network.
        gap: As for `gap_factor`.
        moments: Of the observations.
        lasting: As for `intent_targets`.
        target_rate: The weight of this round in `state.average`.
        value_rate: The same in `state.values`.
        in_use: [intents]: the heads that learn, if not all.
    """
    returns = None

    def values_of(params: hk.Params, seen: Observed) -> Heads:
        return apply(params, moments, seen)

    def later_value(later: Successor) -> jax.Array:
        online, target = (values_of(x, later.seen).reward for x in (state.params, state.average))
        return best(online, later.allowed, target=target)[:, 0]

    if batches.later is not None:
        old = state.values
        onward = old.mean + deviation(old) * jax.lax.map(later_value, batches.later)
        returns = batches.reward + batches.later.discount * onward
        new = merged(old, Moments(returns.mean(), returns.var()), value_rate)
        returns = (returns - new.mean) / deviation(new)
        params, average = (restandardised(x, old, new) for x in (state.params, state.average))
        state = State(params, state.optimizer, average, new)

    def loss(params: hk.Params, batch: Batch, returns: jax.Array | None) -> jax.Array:
        now = values_of(params, batch.seen)
        intents, reward = (taken(x, batch.action) for x in now)
        errors = []
        if (after := batch.next_step) is not None:
            onward = values_of(jax.lax.stop_gradient(params), after.seen).intents
            logits = best(onward, after.allowed)
            wanted = intent_targets(batch.events, jax.nn.sigmoid(logits), after.discount, lasting)
            if gap:
                top = best(now.intents, batch.allowed)
                share = jax.lax.stop_gradient(gap_factor(intents, top, gap))
                wanted *= jnp.where(batch.events.label == COMPLETED, 1, share)
            errors.append(optax.sigmoid_binary_cross_entropy(intents, wanted))
        if returns is not None:
            errors.append((optax.l2_loss(reward[:, 0], returns) * batch.is_uniform)[:, None])
        joined = jnp.concatenate(errors, axis=1)
        if in_use is None or after is None:
            return joined.mean()
        return joined.mean(where=jnp.append(in_use, jnp.ones(len(errors) - 1, bool)))

    def step(carry: tuple[Any, Any], rows: tuple[Batch, Any]) -> tuple[tuple[Any, Any], jax.Array]:
        params, optimizer_state = carry
        value, gradient = jax.value_and_grad(loss)(params, *rows)
        changes, optimizer_state = optimizer.update(gradient, optimizer_state)
        return (optax.apply_updates(params, changes), optimizer_state), value

    start = state.params, state.optimizer
    (params, optimizer_state), losses = jax.lax.scan(step, start, (batches, returns))
    average = optax.incremental_update(params, state.average, target_rate)
    return State(params, optimizer_state, average, state.values), losses.mean()  # pyright: ignore[reportArgumentType]
