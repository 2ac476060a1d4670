import numpy as np
import pytest
from scipy.stats import bootstrap

from radiofix.evaluation.bootstrap import interval, resampled_means


def test_single_samples_give_scipys_percentile_interval():
    values = np.random.default_rng(1).exponential(2, 200)
    expected = bootstrap([values], np.mean, method="percentile", random_state=0).confidence_interval
    mean, low, high = interval(resampled_means(values[:, None], np.arange(200))[:, 0])
    assert mean == pytest.approx(values.mean())
    assert (low, high) == pytest.approx(tuple(expected), abs=0.03)


def test_copies_of_a_place_do_not_narrow_the_interval():
    values, places = np.random.default_rng(1).normal(size=(30, 1)), np.arange(30)
    copied = resampled_means(values.repeat(50, axis=0), places.repeat(50))
    assert copied == pytest.approx(resampled_means(values, places))


def test_resampling_runs_as_well_shows_their_spread():
    run, place = np.indices((10, 40)).reshape(2, -1)
    values = run[:, None].astype(float)
    assert resampled_means(values, place).std() == pytest.approx(0)
    assert resampled_means(values, place, run).std() == pytest.approx(np.arange(10).std() / 10**0.5, rel=0.1)


def test_missing_values_are_left_out():
    means = resampled_means(np.array([[1, np.nan], [np.nan, np.nan], [3, np.nan]]), np.arange(3))
    assert interval(means[:, 0]) == (2, 1, 3)
    assert np.isnan(interval(means[:, 1])).all()
