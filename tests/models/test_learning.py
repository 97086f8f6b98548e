"""The losses, the optimiser and the models, against values worked by hand or by plain Optax."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy.special import softmax

from tapm.envs import Affordances, Task, Transitions
from tapm.models import Training
from tapm.models.counts.tabular import TabularClassifier, TabularModel
from tapm.models.losses import Heads, affordance_loss, log_probability, option_model_loss
from tapm.models.networks.built_in import LinearClassifier, LinearModel, MlpClassifier, MlpModel
from tapm.models.sets import learned_set, threshold

STATES, OPTIONS = 40, 3
TASK = Task(STATES, OPTIONS, np.arange(STATES)[:, None] == [0], discount=0.9, max_steps=20)
EVERYTHING = Affordances.everywhere(STATES, range(OPTIONS))


def block(state, option, duration, reward, next_state, terminal=False, discounted=None):
    discounted = reward if discounted is None else discounted
    columns = state, option, duration, reward, discounted, next_state, terminal, False
    types = [np.int32] * 3 + [np.float32] * 2 + [np.int32, bool, bool]
    return Transitions(*map(np.array, np.broadcast_arrays(*columns), types))


def ring(size, seed=0):
    """Option o moves o + 1 states on, which no sum of a state's and an option's logits can say."""
    rng = np.random.default_rng(seed)
    state, option = rng.integers(STATES, size=size), rng.integers(OPTIONS, size=size)
    return block(state, option, option + 1, -1.0 - option, (state + option + 1) % STATES)


def test_equation_5_by_hand():
    logits = jnp.log(jnp.array([[1.0, 3.0], [1.0, 1.0], [9.0, 1.0]]))
    heads = Heads(logits, jnp.array([2.0, 5.0, 70.0]), jnp.array([0.0, -1.0, 70.0]))
    batch = block([0, 0, 0], 0, [3, 2, 1], [-4.0, -1.0, 0.0], [1, 0, 1])
    losses = option_model_loss(heads, batch, jnp.array([True, True, False]))
    assert losses == pytest.approx([(math.log(4 / 3) + math.log(2)) / 2, 2.5, 4.0])
    assert option_model_loss(heads, batch, jnp.zeros(3, bool)) == (0, 0, 0)


def test_affordance_loss_by_hand():
    logits, completed = jnp.array([[math.log(3), 0.0]]), jnp.array([[1.0, 0.0]])
    loss = affordance_loss(logits, completed, jnp.ones(1))
    assert loss == pytest.approx(math.log(4 / 3) + math.log(2))


@pytest.mark.parametrize("width", [2, 33, 501])
def test_log_probability_survives_large_logits_in_any_column(width):
    logits, label = 300 * np.eye(width, dtype=np.float32) + 200, np.arange(width) // 2
    expected = jax.nn.log_softmax(logits)[np.arange(width), label]
    np.testing.assert_allclose(log_probability(logits, label), expected, atol=1e-4)


@pytest.mark.parametrize("kind", [LinearModel, MlpModel, TabularModel])
def test_a_masked_transition_gives_no_gradient(kind):
    batch, mask = ring(60), np.arange(60) % 3 > 0
    other = Transitions(*map(np.where, [mask] * 8, batch, ring(60, seed=1)))
    models = [kind(TASK, Training(0.01, 20, 0)) for _ in range(3)]
    for model, data, kept in zip(models, (batch, other, other), (mask, mask, mask | True)):
        model.update(data, kept)
    first, same, unmasked = (model.predict(EVERYTHING).reward for model in models)
    np.testing.assert_allclose(first, same, atol=1e-6)
    assert first.shape != unmasked.shape or np.abs(first - unmasked).max() > 1e-3


@pytest.mark.parametrize("kind", [LinearModel, MlpModel])
def test_updating_rows_lazily_ends_where_optax_adam_does(kind):
    model, optimizer = kind(TASK, Training(1e-3, 5, 0)), optax.adam(1e-3)
    params = start = jax.tree.map(np.array, model.params)
    moments, data = optimizer.init(params), ring(1500)

    @jax.jit
    def step(params, moments, batch):
        def loss(params):
            heads = model.apply(params, batch.state, batch.option)
            return sum(option_model_loss(heads, batch, jnp.ones(5)))

        change, moments = optimizer.update(jax.grad(loss)(params), moments)
        return optax.apply_updates(params, change), moments

    for first in range(0, data.size, 5):
        params, moments = step(params, moments, data.rows(slice(first, first + 5)))
    for part in (slice(1000), slice(1000, None)):
        model.update(data.rows(part), np.ones(data.size, bool)[part])
    for ours, plain, initial in zip(*map(jax.tree.leaves, (model.params, params, start))):
        assert np.linalg.norm(ours - plain) < 2e-3 * np.linalg.norm(plain - initial)


@pytest.mark.parametrize("learning_rate", [0.1, 10])  # the second spreads logits over hundreds
def test_the_factorised_backup_equals_the_dense_one(learning_rate):
    model = LinearModel(TASK, Training(learning_rate, 50, 0))
    data = ring(2000)
    model.update(data._replace(terminal=data.next_state == 7), np.ones(2000, bool))
    mask = np.random.default_rng(0).random((STATES, OPTIONS)) < [0.5, 0, 0.9]
    prediction, values = model.predict(Affordances.from_mask(mask)), np.arange(STATES) - 9.0
    # In single precision, logits in the hundreds would make this side the coarser one.
    weights, pairs = jax.tree.map(np.float64, model.params["~"]), np.nonzero(mask)
    logits, duration, reward = (
        weights[f"{x}_by_state"][pairs[0]]
        + weights[f"{x}_by_option"][pairs[1]]
        + weights[f"{x}_bias"]
        for x in ("transition", "duration", "reward")
    )
    future = softmax(logits, axis=1) @ (values * (np.arange(STATES) != 7))
    expected = 0.9 ** (1 + duration[:, 0].clip(0)) * future
    prediction.model.future(3 * values[::-1])  # changes of up to 100, in single precision
    np.testing.assert_allclose(prediction.model.future(values), expected, rtol=0, atol=3e-5)
    np.testing.assert_allclose(prediction.model.reward, reward[:, 0], rtol=1e-12)


def test_an_mlps_backup_is_the_dense_one_but_for_its_unlikely_states():
    model, data = MlpModel(TASK, Training(0.01, 50, 0)), ring(8000)
    model.update(data._replace(terminal=data.next_state == 7), np.ones(8000, bool))
    logits, duration, _ = model.apply(model.params, *EVERYTHING.pairs)
    chances, weight = softmax(np.float64(logits), axis=1), 0.9 ** np.float64(duration)
    values = np.arange(STATES) - 9.0
    dense = weight * (chances @ (values * (np.arange(STATES) != 7)))
    error = (model.predict(EVERYTHING).model.future(values) - dense) / weight
    unlikely = (chances * (chances < 0.01)).sum(axis=1)
    # Pairs share one distribution over those states, which keeps the sum over pairs right.
    assert np.all(np.abs(error) <= unlikely * np.ptp(values) + 1e-5) and np.median(unlikely) < 0.02
    assert error.mean() == pytest.approx(0, abs=1e-5)


def test_an_mlp_learns_what_state_and_option_do_together():
    data, training = ring(100_000), Training(3e-3, 100, 0)
    model, (state, option) = MlpModel(TASK, training), EVERYTHING.pairs
    model.update(data, np.ones(data.size, bool))
    final = (state + option + 1) % STATES
    assert model.predict(EVERYTHING).probability(np.arange(len(state)), final).min() > 0.9
    for kind, can in ((MlpClassifier, True), (TabularClassifier, True), (LinearClassifier, False)):
        classifier = kind(TASK, training)
        classifier.update(data, np.ones(data.size, bool))
        _, scores = classifier.scores(0.0)
        assert np.array_equal(scores.ravel() > 0.5, final == 0) == can, kind


def test_counts_discount_exactly_and_leave_out_untried_pairs():
    model = TabularModel(TASK, Training(0, 0, 0))
    tried = block([4, 4, 4, 4], 1, [1, 3, 3, 2], -3.0, [5, 5, 6, 6], [0, 0, 0, 1], [-1, -2, -2, 9])
    model.update(tried, np.ones(4, bool))
    prediction = model.predict(EVERYTHING)
    assert (prediction.model.state.tolist(), prediction.model.option.tolist()) == ([4], [1])
    expected = (0.9 * 5 + 0.9**3 * 5 + 0.9**3 * 6) / 4
    assert prediction.model.future(np.arange(STATES)) == pytest.approx([expected])
    assert [*prediction.model.reward, *prediction.duration] == pytest.approx([1, 2.25])


def test_the_threshold_is_strict_and_keeps_a_states_best_option():
    scores = np.array([[0.5, 0.7, 0.6], [0.1, 0.2, 0.3]])
    assert threshold(scores, 0.5).tolist() == [[False, True, True], [False, False, True]]


@pytest.mark.parametrize("kind", [LinearClassifier, MlpClassifier, TabularClassifier])
def test_everything_starts_out_affordable(kind):
    assert learned_set(kind(TASK, Training(0.01, 10, 0)), TASK, 0.5).size == STATES * OPTIONS
