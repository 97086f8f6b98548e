"""The factored option model: ending, next features, duration and reward, trained on Eq. 5."""

from typing import Any, NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np
import optax

from ...envs.simulators.experience import Experience, FeatureTask
from ..interface import Training
from ..losses import masked_mean
from ..networks.optimizers import Terms
from ..planning.iteration import below_one
from ..settings import Factoring
from .changes import Changes, Moves
from .history import Units
from .networks import FeatureNetwork
from .perceptron import torso


class Expectation(NamedTuple):
    """What the model expects of B options, before an outcome is drawn. All is in `Units`."""

    moves: Moves  # if the episode goes on
    last_moves: Moves  # if it ends
    ending: jax.Array  # [B], log-odds
    last_reward: jax.Array  # [B], discounted, if it ends
    base: jax.Array  # [B, 2]: discounted steps and reward, if it goes on and no feature changes
    worth: jax.Array  # [bits]: what it adds to that reward if a bit of the code is switched on
    by_changes: jax.Array  # [D, 2]: what the changes' summary adds to both
    undiscounted: jax.Array  # [B, 2]: by how much the plain duration and reward are greater


class Outcome(NamedTuple):
    """One way for each of B options to end, in `Units`."""

    after: jax.Array  # [B, F]
    steps: jax.Array  # [B]: the mean of 1 + γ + … + γ^(T − 1), from which E[γ^T] follows exactly
    reward: jax.Array  # [B], discounted


class FactoredModel(FeatureNetwork):
    """P̂(s′ | s, o) = Σ_c A(c | s, o) P̂(end | s, o, c) Π_f P̂(s′_f | s, o, c, end, s′_<f).

    c says if an intent is completed, and the classifier gives A. So the rare successes of an option
    have outcomes of their own.
    """

    def __init__(self, task: FeatureTask, training: Training, factoring: Factoring) -> None:
        self._discount, self._summary = below_one(task.discount), factoring.summary_width
        self._inertia = factoring.inertia
        self.changes = Changes(task.sizes, factoring.largest_change, factoring.inertia)
        super().__init__(task.sizes, task.num_options, training, factoring)

    def inputs(self) -> tuple[np.ndarray, ...]:
        return *super().inputs(), np.zeros(1, np.int32), np.zeros(1, bool)

    def batch(self, rows: Experience, units: Units) -> Any:
        given, discount = (rows.features, rows.option, rows.completed.any(axis=1)), self._discount
        # An option that gives no action must cost some time, or it would be worth the state itself.
        steps = (1 - discount ** np.maximum(rows.duration, 1.0)) / (1 - discount)
        discounted = np.c_[steps, rows.discounted_reward] / units
        more = np.c_[rows.duration, rows.reward] / units - discounted
        return given, rows.next_features, rows.terminal, discounted.astype("f4"), more.astype("f4")

    def sample(
        self, expected: Expectation, before: jax.Array, ended: Any, uniform: jax.Array
    ) -> Outcome:
        """An outcome for each option, given whether the episode `ended` and draws [B, F]."""
        after, summary = self.changes.sample(_moves(expected, ended), before, uniform)
        return self._outcome(expected, before, ended, after, summary)

    def explain(
        self, expected: Expectation, before: jax.Array, ended: Any, after: jax.Array
    ) -> tuple[jax.Array, Outcome]:
        """log P̂ of each feature of a real outcome [B, F], and what the model expects with it."""
        log_p, summary = self.changes.log_probability(_moves(expected, ended), before, after)
        return log_p, self._outcome(expected, before, ended, after, summary)

    def loss(self, params: hk.Params, batch: Any, mask: jax.Array) -> Terms:
        """The terms of Eq. 5, over the affordable rows. The ending counts as one more feature."""
        given, after, ended, discounted, more = batch
        expected = self.apply(params, *given)
        log_p, outcome = self.explain(expected, given[0], ended, after)
        surprise = optax.sigmoid_binary_cross_entropy(expected.ending, ended) - log_p.sum(axis=1)
        errors = (jnp.stack([outcome.steps, outcome.reward], axis=1) - discounted) ** 2
        errors += (expected.undiscounted - more) ** 2
        return {
            "transition_loss": masked_mean(surprise, mask),
            "duration_loss": masked_mean(0.5 * errors[:, 0], mask),
            "reward_loss": masked_mean(0.5 * errors[:, 1], mask),
        }

    def _outcome(
        self, expected: Expectation, before: Any, ended: Any, after: jax.Array, summary: jax.Array
    ) -> Outcome:
        steps, reward = (expected.base + jax.nn.relu(summary) @ expected.by_changes).T
        reward += (self.code(after) - self.code(before)) @ expected.worth
        return Outcome(after, steps, jnp.asarray(jnp.where(ended, expected.last_reward, reward)))

    def forward(self, features: jax.Array, option: jax.Array, completed: jax.Array) -> Expectation:
        layers, cases, first = self.layers, 2 * self.options, self.changes.first_logits
        gain, summary = layers.gain, self._summary
        case, code, table = 2 * option + completed, self.code(features), layers.table
        own = table("embed", "embeddings", cases, layers.hidden[0], scale=0.5)[case]
        hidden = torso(layers, code, own)
        with hk.name_scope("direct"):  # as a look-up: with hundreds of cases a product is slow
            by_case = table("", "w", cases, len(first))[case] + table("", "b", len(first))
        with hk.name_scope("changes"):  # with the batch last: XLA is very slow to transpose a layer
            w = table("", "w", hidden.shape[1], len(first))
            b = table("", "b", len(first), mean=first)
        embedding = table("values", "embeddings", sum(self.sizes), summary, scale=0.5)
        moves = Moves(
            w.T @ hidden.T + (b + gain * by_case).T,
            layers.linear("summary", summary, hidden),
            embedding,
            gain * table("readout", "w", len(first), summary),
        )
        last_moves = moves._replace(
            logits=moves.logits + gain * table("last", "logits", len(first), 1),
            summary=layers.linear("last_summary", summary, hidden),
        )
        plain = jnp.concatenate([jax.nn.one_hot(case, cases), code], axis=1)
        scalars = layers.linear("scalars", 4, hidden, np.array([0, -self._inertia, 0, 0]))
        scalars += gain * layers.linear("direct_scalars", 4, plain, 0)
        steps, ending, last, reward = scalars.T
        return Expectation(
            moves,
            last_moves,
            ending,
            last,
            jnp.stack([steps, reward], axis=1),
            gain * table("", "worth", code.shape[1]),
            table("by_changes", "w", summary, 2),
            layers.linear("undiscounted", 2, hidden, 0),
        )


def _moves(expected: Expectation, ended: Any) -> Moves:
    ended, usual, last = jnp.reshape(ended, -1), expected.moves, expected.last_moves
    logits = jnp.where(ended, last.logits, usual.logits)
    summary = jnp.where(ended[:, None], last.summary, usual.summary)
    return usual._replace(logits=logits, summary=summary)
