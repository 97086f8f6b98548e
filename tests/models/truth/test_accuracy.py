"""The columns that hold a learned model against the truth, worked by hand."""

import numpy as np
import pytest

from tapm.envs import Affordances, Follow, Transitions, from_arrays
from tapm.models import Training
from tapm.models.counts.tabular import TabularModel
from tapm.models.truth.accuracy import Reference


def test_the_three_model_errors_by_hand():
    # From 0 the option ends in 2 after one step, or in 3 after two; from 1 it ends in 3 after one.
    moves = [[[0, 0.25, 0.75, 0], [0, 0, 0, 1], [0, 0, 1, 0], [0, 0, 0, 1]]]
    domain = from_arrays(moves, [-1, 8, 0, 0], options={"on": Follow(0, 0.0)})
    state, final, duration = np.array([[0, 0, 1, 2], [2, 3, 3, 0], [1, 2, 1, 9]])
    reward, no = np.array([-1.0, 7, 8, 99]), np.zeros(4, bool)
    model = TabularModel(domain.task, Training(0, 0, 0))
    model.update(Transitions(state, 0 * state, duration, reward, reward, final, ~no, no), ~no)
    errors = Reference(domain).model_errors(model.predict(Affordances.everywhere(4, [0])))
    # State 0 is learned as half and half, state 1 exactly, and no actor starts in state 2.
    assert errors == pytest.approx(
        {
            "transition_error": (0.75 - 0.5) / 2,
            "duration_error": (1.5 - 1.25) / 2,
            "reward_error": (3 - (-1 + 8 / 4)) / 2,
        }
    )
