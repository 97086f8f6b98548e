"""What actors choose, what the learner counts, and the sets that both work with."""

import numpy as np
import pytest
from helpers import ROOT

from tapm.agents.messages import Guidance
from tapm.envs import Affordances, Transitions, make_domain
from tapm.envs.transitions import MalformedBlock
from tapm.models.truth.named_sets import named_set
from tapm.programs import Config, builder
from tapm.programs.settings.defaults import resolve

WORKSHOP = f"{ROOT}/examples/workshop.py:workshop"
TAXI = make_domain("taxi")
GOAL = TAXI.affordance_sets["pickup-drop-goal"]


def config(**settings):
    plain = {"model": "tabular", "sampling": "uniform", "intra_option": False, "exploration": 0}
    return resolve(Config(**plain | {"runtime": "inline", "block_size": 1000} | settings))


def test_an_actor_draws_a_state_and_then_an_affordable_option_uniformly():
    actor, mask = builder.make_actor(config(), 0), np.zeros((500, 75), bool)
    mask[:250, 7], mask[250:, 10:20] = True, True
    actor.use(Guidance(affordances=Affordances.from_mask(mask)))
    state, option = np.hstack([actor.collect()[:2] for _ in range(20)])
    assert mask[state, option].all() and set(state) == set(TAXI.actor_starts)
    shares = np.bincount(option)[[7, *range(10, 20)]] / len(option)
    np.testing.assert_allclose(shares, [0.5] + [0.05] * 10, atol=0.015)


def test_each_actor_and_each_restart_has_a_stream_of_its_own():
    def first(seed, index, restart):
        return tuple(builder.make_actor(config(seed=seed), index, restart).collect().state)

    assert len({first(0, 0, 0), first(1, 0, 0), first(0, 1, 0), first(0, 0, 1)}) == 4
    assert first(0, 1, 0) == first(0, 1, 0)


def test_exploration_tries_its_share_outside_the_set():
    actor = builder.make_actor(config(exploration=0.3), 0)
    actor.use(Guidance(affordances=GOAL))
    block = actor.collect()
    assert GOAL.contains(block.state, block.option).mean() == pytest.approx(0.7, abs=0.05)


def test_least_tried_pairs_come_first():
    actor = builder.make_actor(config(sampling="least-tried", affordances="pickup-drop-goal"), 0)
    pairs = np.hstack([actor.collect()[:2] for _ in range(3)])
    assert np.unique(pairs, axis=1).shape[1] == 3000


def test_snapshots_fall_on_exact_steps_and_a_replay_costs_none():
    settings = config(steps=10_000, eval_every=3000)
    block, learner = builder.make_actor(settings, 0).collect(), builder.make_learner(settings)
    rows = [row for _, row in learner.start()]
    assert not list(learner.learn(block.rows(slice(10)), fresh=False)) and learner.env_steps == 0
    rows += [row for _ in range(3) for _, row in learner.learn(block, fresh=True)]
    assert [row["env_steps"] for row in rows] == [0, 3000, 6000, 9000, 10_000]
    assert rows[1]["transitions"] == 10 + np.sum(block.duration.cumsum() <= 3000)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"state": np.int32([500])}, "state runs from 500"),
        ({"duration": np.int32([0])}, "duration runs from 0"),
        ({"reward": np.float32([np.nan])}, "reward runs from nan"),
        ({"option": np.int32([1, 2])}, r"option is int32\[2\]"),
        ({"terminal": np.float32([1])}, "terminal is float32"),
        ({"extra": np.int32([1])}, "columns"),
    ],
)
def test_a_malformed_block_is_named(change, cause):
    good = builder.make_actor(config(), 0).collect().rows(slice(1))._asdict()
    assert Transitions.checked(good, TAXI.task).size == 1
    with pytest.raises(MalformedBlock, match=cause):
        Transitions.checked(good | change, TAXI.task)


def test_a_random_set_matches_a_size_and_leaves_no_state_empty():
    control = named_set("random:pickup-drop-goal", TAXI, seed=0)
    assert control.size == 4000 and control.mask.any(axis=1).all()
    assert GOAL.contains(*control.pairs).mean() == pytest.approx(8 / 75, abs=0.02)
    assert not np.array_equal(control.mask, named_set("random:4000", TAXI, seed=1).mask)


def test_a_saved_set_can_be_named(tmp_path):
    GOAL.save(tmp_path / "goal.npz")
    assert np.array_equal(named_set(str(tmp_path / "goal.npz"), TAXI, 0).pairs, GOAL.pairs)


@pytest.mark.parametrize(
    ("settings", "kind"),
    [
        ({}, "table"),
        ({"env": WORKSHOP}, "rules"),
        ({"env": WORKSHOP, "model": "tabular"}, "rules"),
    ],
)
def test_a_snapshot_states_its_kind(settings, kind):
    learner = builder.make_learner(resolve(Config(runtime="inline", **settings)))
    snapshot, _ = next(learner.start())
    assert snapshot.arrays()["kind"] == kind
