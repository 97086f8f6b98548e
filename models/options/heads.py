"""The action values that the options' network gives, and the best action by them.

An action is a series of decisions (`ActionCode`). Its value is that of the best action, less what
each decision loses against the best choice for it, given the decisions before it. So choosing the
best in turn finds the best action, even where its parts pay only together (Metz et al., 2017).

The finer digits of a number often matter less than the network errs. The best of them would then
overrate every state, so values are built on a soft maximum over those digits.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np

from .actions import ActionCode

JOINT_GAIN = 2.0  # a factor on the joint layer's weights, so that it learns as soon as the rest
FINER_GAIN = 0.7  # a further one for each digit, as it matters less than the one before
SOFTNESS = 0.5  # in the units of a head's outputs: smaller differences may well be its errors

Preference = Callable[[jax.Array, Any], jax.Array]
"""From the values [B, H, A] of a decision's choices, and what goes with it, to a rank for each."""


class Joint(NamedTuple):
    """A small layer that corrects the values of a decision for the decisions before it."""

    context: jax.Array  # [B, W]: its input from the observation
    embeddings: jax.Array  # [K, A, W]: what each choice adds to that, for the later decisions
    readouts: jax.Array  # [K, W, H, A]: from its units to each head's corrections


class HeadValues(NamedTuple):
    """The action values of H heads of the network, for a batch of B observations.

    An action has D dimensions, and takes K decisions, each among up to A choices.
    """

    apart: jax.Array  # [B, H, D, A]: each dimension's first digit, whatever the others are
    joint: Joint | None  # None where an action is one decision

    def best(self, allowed: jax.Array) -> jax.Array:
        """The value [B, H] of a state: that of its best first digits within `allowed` [B, K, A]."""
        return _best(self.apart, allowed[:, : self.apart.shape[2]]).mean(axis=-1)

    def of(self, decisions: jax.Array, allowed: jax.Array) -> jax.Array:
        """The value [B, H] of the action that these [B, K] decisions make."""
        chosen = jax.nn.one_hot(decisions, allowed.shape[-1])
        if self.joint is None:
            return (self.apart * chosen[:, None]).sum(axis=-1).mean(axis=-1)
        context, embeddings, readouts = self.joint
        added = jnp.einsum("bka,kaw->kbw", chosen, embeddings)
        earlier = jnp.tensordot(np.tri(len(added), k=-1, dtype=np.float32), added, 1)
        corrections = jnp.einsum("kbw,kwha->bhka", jax.nn.relu(context + earlier), readouts)
        values = self._by_decision(0) + corrections
        first, finer = jnp.split(values, [dimensions := self.apart.shape[2]], axis=2)
        finer = jnp.where(allowed[:, None, dimensions:], finer, -jnp.inf)
        usual = jnp.concatenate([_best(first, allowed[:, :dimensions]), _soft_best(finer)], axis=2)
        gained = (values * chosen[:, None]).sum(axis=-1) - usual
        return self.best(allowed) + gained.sum(axis=-1) / dimensions

    def choose(self, preference: Preference, given: Any) -> jax.Array:
        """Each head's decisions [B, H, K], made one after another.

        At each decision, `preference` ranks the choices by their values and by that decision's row
        of `given`, and the highest is taken.
        """
        values = jnp.moveaxis(self._by_decision(self.apart.max(axis=-1).mean(axis=-1)), 2, 0)
        if self.joint is None:
            return jnp.moveaxis(jax.vmap(preference)(values, given).argmax(axis=-1), 0, -1)

        def decide(context: jax.Array, decision: tuple) -> tuple[jax.Array, jax.Array]:
            apart, embeddings, readout, row = decision
            correction = jnp.einsum("bhw,wha->bha", jax.nn.relu(context), readout)
            choice = preference(apart + correction, row).argmax(axis=-1)
            return context + embeddings[choice], choice

        context, embeddings, readouts = self.joint
        start = jnp.repeat(context[:, None], self.apart.shape[1], axis=1)
        _, choices = jax.lax.scan(decide, start, (values, embeddings, readouts, given))
        return jnp.moveaxis(choices, 0, -1)

    def greedy(self, allowed: jax.Array) -> jax.Array:
        """The decisions [B, H, K] of each head's best action within `allowed` [B, K, A]."""
        return self.choose(
            lambda values, may: jnp.where(may[:, None], values, -jnp.inf), allowed.swapaxes(0, 1)
        )

    def coarse(self) -> "HeadValues":
        """The values of the first digits alone, with the finer ones left open."""
        if self.joint is None:
            return self
        (context, *by_decision), dimensions = self.joint, self.apart.shape[2]
        return HeadValues(self.apart, Joint(context, *(x[:dimensions] for x in by_decision)))

    def head(self, index: Any) -> "HeadValues":
        """The values of one head alone."""
        joint = self.joint and self.joint._replace(readouts=self.joint.readouts[:, :, index, None])
        return HeadValues(self.apart[:, index, None], joint)

    def _by_decision(self, filling: Any) -> jax.Array:
        """[B, H, K, A]: `apart`, with `filling` [B, H] for the digits after the first."""
        batch, heads, dimensions, choices = self.apart.shape
        finer = 0 if self.joint is None else len(self.joint.embeddings) - dimensions
        rest = jnp.broadcast_to(
            jnp.asarray(filling)[..., None, None], (batch, heads, finer, choices)
        )
        return jnp.concatenate([self.apart, rest], axis=2, dtype=jnp.float32)


def action_heads(
    hidden: jax.Array, counts: dict[str, int], code: ActionCode, joint_width: int
) -> list[HeadValues]:
    """Builds groups of heads on the network's last layer, `hidden`.

    `counts` has each group's name and its number of heads. All share one joint layer.
    """
    first = code.exists[code.digit == 0]
    tables = {name: dueling(hidden, count, first, name) for name, count in counts.items()}
    if len(code.exists) == 1 or not joint_width:
        return [HeadValues(table, None) for table in tables.values()]
    decisions, choices = code.shape
    gains = (JOINT_GAIN * FINER_GAIN**code.digit).astype(np.float32)[:, None, None]
    context = hk.Linear(joint_width, name="joint_context")(hidden)
    embeddings = gains * _Weights("joint_embeddings")(
        (decisions, choices, joint_width), hk.initializers.RandomNormal(len(first) ** -0.5)
    )

    def joint(name: str) -> Joint:
        shape = decisions, joint_width, counts[name] * choices
        readouts = gains * _Weights(f"{name}_joint")(shape, jnp.zeros)
        return Joint(context, embeddings, readouts.reshape(*shape[:2], counts[name], choices))

    return [HeadValues(x, joint(name) if counts[name] else None) for name, x in tables.items()]


def dueling(hidden: jax.Array, count: int, exists: np.ndarray, name: str) -> jax.Array:
    """Builds `count` heads that add an advantage for each choice to the value of the state.

    It returns [B, count, D, A]. The advantages of the choices that `exists` [D, A] marks sum to 0.
    """
    if not count:
        return jnp.zeros((len(hidden), 0, *exists.shape))
    outputs = hk.Linear(count * (1 + exists.size), w_init=jnp.zeros, name=name)(hidden)
    value, advantage = jnp.split(outputs.reshape(len(hidden), count, -1), [1], axis=-1)
    advantage = advantage.reshape(len(hidden), count, *exists.shape)
    shares = (exists / exists.sum(axis=-1, keepdims=True)).astype(np.float32)
    return value[..., None] + advantage - (advantage * shares).sum(axis=-1, keepdims=True)


class _Weights(hk.Module):
    """One array of weights, under a name of its own."""

    def __call__(self, shape: tuple[int, ...], initial: Any) -> jax.Array:
        return hk.get_parameter("w", shape, init=initial)


def _best(values: jax.Array, allowed: jax.Array) -> jax.Array:
    return jnp.where(allowed[:, None], values, -jnp.inf).max(axis=-1)


def _soft_best(values: jax.Array) -> jax.Array:
    """Mellowmax (Asadi and Littman, 2017): the mean of close values, the best of distant ones."""
    choices = (values > -jnp.inf).sum(axis=-1)
    return SOFTNESS * (jax.nn.logsumexp(values / SOFTNESS, axis=-1) - jnp.log(choices))
