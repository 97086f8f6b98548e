"""Q-learning for all heads of the options' network at once, from the steps of any option."""

from typing import Any, NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np
import optax

from ...envs.simulators.labels import COMPLETED, UNDONE
from .network import INTENT_HEADS, REWARD_HEAD
from .statistics import Moments


class Successor(NamedTuple):
    """A later state, whose value a target builds on."""

    seen: Any  # the network's inputs
    allowed: Any  # [B, K, A]: by its mask
    discount: Any  # [B]: 0 if the episode has ended


class Events(NamedTuple):
    """What first happens to each intent on the way to a `Successor`."""

    label: Any  # [B, intents]: `COMPLETED`, `UNDONE` or 0
    discount: Any  # [B, intents]: until then


class Batch(NamedTuple):
    """B steps to train on. A field is None if the network lacks the kind of head that needs it."""

    seen: Any  # the network's inputs
    allowed: Any  # [B, K, A]: by its mask
    action: Any  # [B, K]: its decisions
    events: Events
    next_step: Successor | None
    reward: Any  # [B]: discounted and summed until `later`
    later: Successor | None
    terminal: Any  # [B]: the step ended its episode
    is_uniform: Any  # [B]: only these rows are a fair sample of rewards


class State(NamedTuple):
    """The network's weights, and everything else that training changes."""

    params: hk.Params
    optimizer: optax.OptState
    average: hk.Params  # of recent `params`: the target network, and what actors follow
    values: Moments  # of the reward head's targets, by which its outputs are standardised


def intent_targets(
    events: Events, onward: jax.Array, discount: jax.Array, lasting: jax.Array
) -> jax.Array:
    """The targets [B, intents] of Q: 1 on a completion, 0 on an undoing, else γ max Q(s′, ·).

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
    """Resets the heads that `intents` marks to the value `prior` everywhere, with no momentum."""

    def blank(path: tuple, leaf: jax.Array) -> np.ndarray:
        keys = [getattr(x, "key", getattr(x, "name", None)) for x in path]
        if not any(str(key).startswith(INTENT_HEADS) for key in keys):
            return np.array(leaf)
        first = np.log(prior / (1 - prior)) if keys[-1] == "b" and keys[0] != "optimizer" else 0
        columns = np.repeat(intents, leaf.shape[-1] // len(intents))
        return np.where(columns, np.float32(first), np.array(leaf))

    return jax.tree_util.tree_map_with_path(blank, state)


def deviation(values: Moments) -> jax.Array:
    """The scale by which the reward's values are standardised. It is never 0."""
    return jnp.sqrt(values.variance) + 0.01 * jnp.abs(values.mean) + 1e-20


def restandardised(params: hk.Params, old: Moments, new: Moments) -> hk.Params:
    """The reward's head for new moments, with the same Q (PopArt: van Hasselt et al., 2016)."""
    ratio, shift = deviation(old) / deviation(new), (old.mean - new.mean) / deviation(new)
    heads = {
        name: jax.tree.map(lambda x: x * ratio, weights)
        for name, weights in params.items()
        if name.startswith(REWARD_HEAD)
    }
    heads[REWARD_HEAD]["b"] += shift
    return {**params, **heads}


def update(
    apply: Any,
    optimizer: optax.GradientTransformation,
    gap: float,
    state: State,
    batches: Batch,
    lasting: jax.Array,
    target_rate: jax.Array,
    value_rate: jax.Array,
    in_use: jax.Array | None = None,
) -> tuple[State, jax.Array, Any]:
    """One round: a gradient step on each of the `batches` [U, B, ...].

    Args:
        apply: The network.
        gap: As for `gap_factor`.
        lasting: As for `intent_targets`.
        target_rate: The weight of this round in `state.average`.
        value_rate: The same in `state.values`.
        in_use: [intents]: the heads that learn, if not all.

    Returns:
        The new state, the mean loss, and the standard deviation of the reward head's values.
    """
    returns, spread = None, 0.0

    def later_value(later: Successor) -> jax.Array:
        """By double Q-learning: the newest weights choose the action, and the average values it."""
        weights = state.params, state.average
        online, target = (apply(x, later.seen).reward.coarse() for x in weights)
        allowed = later.allowed[:, : online.apart.shape[2]]
        return target.of(online.greedy(allowed)[:, 0], allowed)[:, 0]

    if batches.later is not None:
        old = state.values
        onward = old.mean + deviation(old) * jax.lax.map(later_value, batches.later)
        returns, spread = batches.reward + batches.later.discount * onward, onward.std()
        new = old.merged(Moments(returns.mean(), returns.var()), value_rate)
        returns = (returns - new.mean) / deviation(new)
        params, average = (restandardised(x, old, new) for x in (state.params, state.average))
        state = State(params, state.optimizer, average, new)

    def loss(params: hk.Params, batch: Batch, returns: Any) -> tuple[jax.Array, jax.Array]:
        """All that is minimised, and the part of it that is about the options' values."""
        now, errors, of_endings = apply(params, batch.seen), [], 0.0
        if (after := batch.next_step) is not None:
            intents = now.intents.of(batch.action, batch.allowed)
            logits = apply(jax.lax.stop_gradient(params), after.seen).intents.best(after.allowed)
            wanted = intent_targets(batch.events, jax.nn.sigmoid(logits), after.discount, lasting)
            if gap:
                top = now.intents.best(batch.allowed)
                share = jax.lax.stop_gradient(gap_factor(intents, top, gap))
                wanted *= jnp.where(batch.events.label == COMPLETED, 1, share)
            errors.append(optax.sigmoid_binary_cross_entropy(intents, wanted))
        if returns is not None:
            reward, ending = (x.of(batch.action, batch.allowed)[:, 0] for x in now[1:])
            errors.append((optax.l2_loss(reward, returns) * batch.is_uniform)[:, None])
            of_endings = optax.sigmoid_binary_cross_entropy(ending, batch.terminal).mean()
        learning = None
        if in_use is not None and after is not None:
            learning = jnp.append(in_use, jnp.ones(len(errors) - 1, bool))
        of_values = jnp.concatenate(errors, axis=1).mean(where=learning)
        return of_values + of_endings, of_values

    def step(carry: tuple[Any, Any], rows: tuple[Batch, Any]) -> tuple[tuple[Any, Any], jax.Array]:
        params, optimizer_state = carry
        gradient, value = jax.grad(loss, has_aux=True)(params, *rows)
        changes, optimizer_state = optimizer.update(gradient, optimizer_state)
        return (optax.apply_updates(params, changes), optimizer_state), value

    start = state.params, state.optimizer
    (params, optimizer_state), losses = jax.lax.scan(step, start, (batches, returns))
    average = optax.incremental_update(params, state.average, target_rate)
    return State(params, optimizer_state, average, state.values), losses.mean(), spread  # pyright: ignore[reportArgumentType]
