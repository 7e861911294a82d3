"""Each tuned rule of `metrics`, on a case that it alone decides."""

import numpy as np
import pytest
from scipy import stats

from pseudocount.metrics.running_totals import gain_steadily, only_rise
from pseudocount.metrics.strays import without_strays
from pseudocount.metrics.variance.dispersion import Dispersion
from pseudocount.metrics.variance.skewness import lognormal_quantile, shared_skewness


@pytest.mark.parametrize(
    ("sizes", "are_totals"),
    [
        ([100, 200, 300], True),
        ([100, 150, 170], False),
        ([10, 100, 105], False),  # a short first day
        ([100, 200, 400], False),  # a ramp
        ([100, 200, 190, 300, 400, 390, 500], False),
        ([*range(100, 1600, 100), 1490, 1600], True),  # bots were removed once
        (range(1000, 1130, 10), True),  # the export began late
        (range(1000, 1050, 10), False),
    ],
)
def test_running_totals(sizes, are_totals):
    assert only_rise(np.zeros(len(sizes), int), np.array(sizes)[:, None]) == are_totals


@pytest.mark.parametrize(
    ("sizes", "are_steady"),
    [([10, 21, 30, 42], True), ([10, 21, 30], False), ([10, 11, 30, 32], False)],
)
def test_undated_totals_must_be_several_and_gain_steadily(sizes, are_steady):
    assert gain_steadily(np.zeros(len(sizes), int), np.array(sizes)) == are_steady


@pytest.mark.parametrize(("gap", "rows", "first"), [(50, 3, 1), (2, 3, 0), (50, 30, 0)])
def test_a_stray_date_is_both_far_and_rare(gap, rows, first):
    kept = without_strays(np.array([gap, 1, 1, 1, 1]), np.array([rows, *[100] * 5]))
    assert kept == slice(first, 6)


def test_skewness_counts_only_beyond_chance():
    def shared(values):
        centred = values - values.mean(axis=1, keepdims=True)
        return shared_skewness(*(np.sum(centred**power, axis=1) for power in (0, 2, 3)))

    rng = np.random.default_rng(0)
    assert np.mean([shared(rng.normal(size=(2, 100))) != 0 for _ in range(200)]) < 0.02
    assert shared(rng.exponential(size=(2, 5000))) == pytest.approx(2, rel=0.15)


def test_more_skewness_never_draws_an_upper_quantile_towards_the_centre():
    quantiles = lognormal_quantile(stats.norm.ppf(0.975), np.array([0, 1, 6, 60, 6000]))
    assert quantiles.min() > 1.95


def test_a_dispersion_that_is_plainly_apart_keeps_its_own_value_and_has_no_say():
    groups = Dispersion(np.array([1, 1, 1, 1.2, 50]), np.full(5, 50.0))
    kept = groups.share_kept(Dispersion(np.ones(5), np.full(5, 1e4)), usual=0.1, skewness=0)
    assert kept[3] == pytest.approx(0.1**2 / (0.1**2 + 2 / 50))
    assert kept[4] > 0.99
    assert groups.ordinariness(0).tolist() == [1, 1, 1, 1, 0]


def test_rows_that_agree_are_surer_than_independent_draws_only_if_they_are_many():
    agreeing = Dispersion(np.full(2, 0.2), np.array([5.0, 5000]))
    few, many = agreeing.against_independence(None, are_units=True).value
    assert (few, many) == pytest.approx((1, 0.2), rel=0.01)
