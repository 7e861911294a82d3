"""Rules of docs/methods.md#rates, against a calculation that does without the package."""

import numpy as np
import pytest
from scipy import special, stats

import pseudocount as pc
from pseudocount.ranking.likelihoods import NORMAL, Values

COUNTS = {"by": "g", "successes": "k", "trials": "n", "sort": "input"}


def test_a_column_that_separates_the_groups_has_a_finite_slope():
    """Least squares would run to infinity. The answer matches a dense grid under the prior."""
    x, hits = np.array([-1.0, -1, 1, 1]), np.array([0, 0, 4, 4])
    found = pc.rates({"g": range(4), "k": hits, "n": [4] * 4, "x": x}, prior_by="x", **COUNTS)
    axes = np.arange(-8, 8, 0.2), np.arange(-10, 14, 0.2), np.arange(-4, 22, 0.4)
    centre, slope, log_strength = (each.reshape(-1, 1) for each in np.meshgrid(*axes))
    strength, mean = np.exp(log_strength), special.expit(centre + slope * x)
    a, b = strength * mean, strength * special.expit(-centre - slope * x)
    fit = (special.betaln(a + hits, b + 4 - hits) - special.betaln(a, b)).sum(axis=1, keepdims=True)
    tau_squared = 1 / (strength * special.expit(centre) * special.expit(-centre))
    weights = special.softmax(fit - (log_strength + tau_squared) / 2 - np.log(np.cosh(slope)))
    assert found["mean"] == pytest.approx(weights[:, 0] @ ((a + hits) / (strength + 4)), abs=0.01)


def test_a_sure_group_among_many_unsure_ones_has_an_unsure_rank():
    """Each of the others is above it on the toss of a coin."""
    rows = {"g": range(2001), "k": [5 * 10**11] + [5] * 2000, "n": [10**12] + [10] * 2000}
    found = pc.rates(rows, prior="uniform", **COUNTS)
    expected = 1 + np.array(stats.binom.interval(0.95, 2000, 0.5))
    assert [found["rank_lower"][0], found["rank_upper"][0]] == pytest.approx(expected, abs=5)


def test_a_few_equal_values_do_not_pass_for_precise():
    rng = np.random.default_rng(0)
    rows = {"g": [*np.arange(400) // 20, 20, 20, 20], "y": [*rng.normal(0, 1, 400), 0.5, 0.5, 0.5]}
    found = pc.rates(rows, by="g", value="y", prior="uniform", sort="input")
    assert found["upper"][20] - 0.5 == pytest.approx(1.96 / np.sqrt(3), rel=0.1)


def two_values_each(means, sd):
    ones = np.ones(len(means))
    return Values(2 * ones, np.array(means), sd**2 * ones, ones)


def test_groups_of_one_mean_are_taken_as_normal_with_no_second_fit():
    """All the likelihoods then fit alike."""
    assert two_values_each([100.0] * 10, sd=1).likelihoods(lowest=97) == {NORMAL: 1}


def test_values_that_vary_much_but_are_never_negative_are_not_normal():
    assert two_values_each([1.0] * 20, sd=2).likelihoods(lowest=0.01).get(NORMAL, 0) < 0.01


def test_the_normal_takes_over_evenly_as_a_value_falls_below_0():
    values = two_values_each([1.0] * 20, sd=2)
    weights = [values.likelihoods(lowest).get(NORMAL, 0) for lowest in (-1e-9, -0.1, -0.2)]
    assert weights == pytest.approx([0, 0.5, 1], abs=0.01)
