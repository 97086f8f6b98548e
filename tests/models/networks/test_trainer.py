"""The plain side of training, against a Python loop over Haiku and Optax."""

import haiku as hk
import jax
import numpy as np
import optax
import pytest
from helpers import ROOT

from tapm.envs import Affordances, Task, Transitions, UsageError
from tapm.models import Training
from tapm.models.losses import masked_mean
from tapm.models.networks.trainer import Trainer, first_weights
from tapm.models.registry import model_class
from tapm.programs import Config
from tapm.programs.settings.defaults import resolve

NETWORK = hk.without_apply_rng(hk.transform(lambda x: hk.nets.MLP([4, 1])(x)[:, 0]))
X = np.random.default_rng(0).normal(size=(47, 3)).astype(np.float32)
ROWS, MASK = {"x": X, "y": X @ np.float32([1, -2, 3])}, np.arange(47) % 7 > 0
OPTIMIZERS = {
    "a schedule": optax.chain(optax.clip(1), optax.adamw(optax.linear_schedule(0.1, 0, 20))),
    "a random key": optax.noisy_sgd(0.01, key=0),
    "a line search": optax.chain(optax.sgd(1), optax.scale_by_backtracking_linesearch(9)),
    "no named tuple": optax.MultiSteps(optax.sgd(0.1), 3),
}


def init():
    return first_weights(NETWORK, 0, X)


def loss(params, batch, mask):
    error = NETWORK.apply(params, batch["x"]) - batch["y"]
    return {"squared": masked_mean(error**2, mask), "absolute": masked_mean(abs(error), mask)}


def part(rows):
    return {name: column[rows] for name, column in ROWS.items()}, MASK[rows]


@pytest.mark.parametrize("optimizer", OPTIMIZERS.values(), ids=OPTIMIZERS)
def test_training_through_a_checkpoint_ends_where_a_plain_loop_does(optimizer, tmp_path):
    @jax.jit
    def step(params, state, batch, mask):
        def total(params):
            return sum(loss(params, batch, mask).values())

        value, grad = jax.value_and_grad(total)(params)
        update = optax.with_extra_args_support(optimizer).update
        change, state = update(grad, state, params, value=value, grad=grad, value_fn=total)
        return optax.apply_updates(params, change), state, value

    params, state, values = init(), optimizer.init(init()), []
    for start in range(0, 47, 5):
        params, state, value = step(params, state, *part(slice(start, start + 5)))
        values.append(value)

    first, second = (Trainer(init, loss, optimizer, 5, rows_per_call=15) for _ in range(2))
    first.fit(*part(slice(20)))
    np.savez(tmp_path / "saved.npz", **first.save())
    second.restore(dict(np.load(tmp_path / "saved.npz")))
    means = second.fit(*part(slice(20, None)))
    assert means["squared"] + means["absolute"] == pytest.approx(np.mean(values[4:]), rel=1e-4)
    for ours, plain in zip(*map(jax.tree.leaves, (second.params, params)), strict=True):
        np.testing.assert_allclose(ours, plain, atol=1e-4)


def test_any_number_of_rows_compiles_once():
    traced = []
    trainer = Trainer(init, lambda *x: traced.append(1) or loss(*x), optax.adam(0.1), 5, 15)
    trainer.fit(*part(slice(1)))
    traced.clear()
    for size in (4, 15, 47):
        trainer.fit(*part(slice(size)))
    assert not traced and trainer.save()["optimizer/0/count"] == 1 + 1 + 3 + 10


def test_weights_restore_alone_but_not_with_another_optimisers_state():
    saved = Trainer(lambda: first_weights(NETWORK, 1, X), loss, optax.adam(0.1), 5).save()
    other = Trainer(init, loss, optax.sgd(0.1, momentum=0.9), 5)
    with pytest.raises(UsageError, match="no optimizer/0/trace/mlp/~/linear_0/b"):
        other.restore(saved)
    other.restore({name: x for name, x in saved.items() if name.startswith("weights/")})
    weights = other.params["mlp/~/linear_0"]["w"]
    assert np.array_equal(weights, saved["weights/mlp/~/linear_0/w"])
    assert not np.array_equal(weights, init()["mlp/~/linear_0"]["w"])


@pytest.mark.parametrize(("name", "rate"), [("Mlp", 0.01), ("LinearWithNesterov", 0.02)])
def test_the_examples_learn_and_reach_the_evaluator(name, rate):
    task = Task(40, 2, np.eye(40, 1, dtype=bool), discount=0.9, max_steps=9)
    kind = model_class(f"{ROOT}/examples/own_network.py:{name}")
    learner, evaluator = (kind(task, Training(rate, 50, seed)) for seed in range(2))
    state, option = np.random.default_rng(0).integers([[40], [2]], size=(2, 20_000), dtype=np.int32)
    reward, no = np.float32(option), np.zeros(20_000, bool)
    learner.update(
        Transitions(state, option, 2 + 0 * state, reward, reward, 39 - state, no, no), ~no
    )
    evaluator.restore({k: x for k, x in learner.save().items() if not k.startswith("optimizer/")})
    everything = Affordances.everywhere(40, range(2))
    prediction, (state, option) = evaluator.predict(everything), everything.pairs
    assert prediction.probability(np.arange(80), 39 - state).min() > 0.8
    np.testing.assert_allclose(prediction.reward, option, atol=0.1)


def test_a_users_network_gets_the_defaults_of_a_network_not_of_counts():
    own, linear = (
        resolve(Config(model=x)) for x in (f"{ROOT}/examples/own_network.py:Mlp", "linear")
    )
    assert (own.acting.sampling, own.acting.intra_option) == ("uniform", False)
    assert (own.schedule, own.acting.block_size) == (linear.schedule, linear.acting.block_size)
