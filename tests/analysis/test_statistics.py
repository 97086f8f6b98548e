import numpy as np
import pytest
from scipy import stats

from tapm.analysis.runs import steps_to_success
from tapm.models.intervals import mean_interval


def test_intervals_are_scipys_and_skip_missing_seeds():
    values = np.random.default_rng(0).normal(size=(5, 3))
    values[0, 1] = np.nan
    mean, low, high = mean_interval(values)
    for step, column in enumerate(values.T):
        expected = stats.ttest_1samp(column[~np.isnan(column)], 0).confidence_interval(0.95)
        assert (low[step], high[step]) == pytest.approx(expected)
        assert mean[step] == pytest.approx(np.nanmean(column))


def test_one_seed_has_no_interval():
    mean, low, high = mean_interval([3.0])
    assert mean == 3 and np.isnan(low) and np.isnan(high)


@pytest.mark.parametrize(
    ("success", "steps"),
    [([0, 1, 1, 1], 10), ([0, 1, 0.9, 1], 30), ([1, 1, 1, 0.9], np.inf), ([1 - 1e-12] * 4, 0)],
)
def test_success_must_last(success, steps):
    assert steps_to_success([0, 10, 20, 30], success) == steps


def test_an_interval_is_cut_to_what_is_possible_and_covers_as_often_as_before():
    assert mean_interval([0.35, 0.55])[1:] == pytest.approx([-0.82, 1.72], abs=0.005)
    assert mean_interval([0.35, 0.55], (0, 1)) == pytest.approx([0.45, 0, 1])
    _, low, high = mean_interval(np.random.default_rng(0).beta(4, 4, (3, 4000)), (0, 1))
    assert np.mean((low < 0.5) & (high > 0.5)) == pytest.approx(0.95, abs=0.015)
