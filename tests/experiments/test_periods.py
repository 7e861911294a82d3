"""Noise between periods, and lifts that fade or grow."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special

import pseudocount as pc
from calibration.commands.compare import daily_conversions
from pseudocount.experiments import periods


@pytest.mark.parametrize("days", [1, 2, 9])
def test_the_banded_solution_is_that_of_dense_matrices(days):
    rng = np.random.default_rng(days)
    precisions, weights = rng.uniform(50, 200, days), rng.uniform(1, 2, days)
    precisions[4:5] = weights[4:5] = 0
    residuals, seen = rng.normal(0, 0.2, days), np.flatnonzero(precisions)
    lifts = periods.PeriodLifts(
        *(np.array([x]) for x in (residuals, precisions, weights, 1e9, 1, 1))
    )
    y, w, variances = residuals[seen], weights[seen], 1 / precisions[seen]
    logs, inflations = [], []
    for size, correlation in [(0, 0), *zip(periods._SIZE, periods._CORRELATION, strict=True)]:
        noise = size / precisions[seen].mean() * correlation ** np.abs(seen[:, None] - seen)
        inverse = np.linalg.inv(covariance := np.diag(variances) + noise)
        squares = y @ inverse @ y - inverse.sum(axis=0).dot(y) ** 2 / inverse.sum()
        logs.append(-(np.linalg.slogdet(covariance)[1] + np.log(inverse.sum()) + squares) / 2)
        inflations.append(w @ covariance @ w / (w**2 @ variances))
    found = lifts.noise()
    expected = special.softmax(lifts._log_prior(len(seen))[0] + logs)
    assert np.exp(found.log_weights[0]) == pytest.approx(expected, abs=1e-5)
    assert found.inflations[0] == pytest.approx(inflations, rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("correlation", [0, 0.7])
def test_noisy_days_seldom_decide_unless_they_are_taken_as_independent(correlation):
    rng, decided = np.random.default_rng(0), {False: 0, True: 0}
    for _ in range(12):
        test = daily_conversions(rng, [0, 0], days=12, spread=0.2, correlation=correlation)
        for independent in decided:
            looks = test.compare(independent=independent, per_period=True).trace
            decided[independent] += set(looks["decision"].to_pylist()) != {"undecided"}
    assert decided[False] <= 1
    assert decided[True] >= 7


def test_days_that_follow_one_another_tell_less_than_the_same_days_shuffled():
    rng = np.random.default_rng(1)
    test = daily_conversions(rng, [0, 0], spread=0.15, correlation=0.8)
    shuffled = replace(test, columns=test.columns | {"day": rng.permutation(28).repeat(2)})
    first, second = (each.compare().table.to_pylist()[1] for each in (test, shuffled))
    assert first["upper"] - first["lower"] > 1.3 * (second["upper"] - second["lower"])


def weekly(lifts, base=(0.1, 0.1, 0.1), users=50_000):
    hits = [
        round(users * rate * (1 + x))
        for rate, own in zip(base, lifts, strict=True)
        for x in (0, own)
    ]
    rows = {"arm": ["old", "new"] * 3, "week": [1, 1, 2, 2, 3, 3], "k": hits, "n": [users] * 6}
    return pc.compare(rows, by="arm", successes="k", trials="n", over="week", details=True)


def test_a_lift_that_fades_or_grows_is_in_the_headline():
    fading = weekly([0.4, 0.04, -0.07])
    assert "The lift is fading: 40% higher at week 1, and 7.0% lower at week 3." in fading.sentence
    assert fading.trends[0]["is_fading"]
    assert "The lift is growing" in weekly([0, -0.1, -0.2]).sentence


def test_a_steady_lift_has_no_trend_though_the_rate_falls():
    assert weekly([0.3] * 3, base=(0.3, 0.1, 0.03), users=10**6).trends == []
    assert weekly([0.4, 0.04, -0.07], users=500).trends == []
