import numpy as np
import pytest
from helpers import metrics

from tapm.analysis.theory import domain_intents, true_endings
from tapm.envs import UsageError, make_domain
from tapm.models import exact_model
from tapm.programs.cli import main


def state_at(domain, row, column):
    return domain.layout.cell.index(13 * row + column)


def test_moves_slip_and_walls_hold():
    domain = make_domain("four-rooms")
    corner, right, below = (state_at(domain, *cell) for cell in [(1, 1), (1, 2), (2, 1)])
    expected = {(right, 1): 2 / 3, (below, 1): 1 / 9, (corner, 1): 2 / 9}
    assert true_endings(domain, corner, "right") == pytest.approx(expected)
    assert (domain.num_states, len(domain.layout.solid)) == (104, 65)


@pytest.mark.parametrize(("options", "count"), [("both", 12), ("hallways", 8), ("primitives", 4)])
def test_without_slipping_the_far_corner_is_fourteen_steps_away(options, count):
    domain = make_domain("four-rooms", options=options, intended_probability=1)
    model = exact_model(domain)
    assert domain.num_options == count
    assert model.policy_values(model.best_policy())[0] == pytest.approx(0.9**13)


def test_a_hallway_option_leaves_its_room_nearly_always_by_its_target():
    domain = make_domain("four-rooms")
    endings = true_endings(domain, state_at(domain, 1, 1), "northwest_to_north")
    north, west = state_at(domain, 3, 6), state_at(domain, 6, 2)
    assert {final for (final, _), p in endings.items() if p > 1e-9} == {north, west}
    assert sum(p for (final, _), p in endings.items() if final == north) > 0.99
    assert min(time for final, time in endings if final == north) == 7


def test_initiation_sets_are_a_room_and_its_other_hallway():
    sizes = make_domain("four-rooms").affordance_sets["hallways"].mask.sum(axis=0)
    assert sizes.tolist() == np.repeat([25 + 1, 30 + 1, 25 + 1, 20 + 1], 2).tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"options": "hallway"}, "Did you mean 'hallways'"),
        ({"goal": [1, 2]}, "Choose from: hallway, room"),
        ({"intended_probability": 1.5}, "intended_probability must be"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(UsageError, match=message):
        make_domain("four-rooms", **arguments)


@pytest.mark.parametrize(("affordances", "loss"), [("learned", 0.2), ("set.npz", 0.05)])
def test_a_run_learns_a_good_policy(tmp_path, monkeypatch, affordances, loss):
    domain_intents(make_domain("four-rooms")).affordances(0.5).save(tmp_path / "set.npz")
    flags = (
        "--env four-rooms --runtime inline --eval-every 100k --no-report --out run --affordances"
    )
    monkeypatch.chdir(tmp_path)
    assert main([*flags.split(), affordances]) == 0
    last = metrics(tmp_path / "run").iloc[-1]
    assert last.success_rate > 0.99
    assert last.value_loss < loss  # the untrained policy loses 0.76
