"""The closed forms and the sum over cuts, against dense matrices and enumeration."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy import special, stats

from pseudocount.changepoints import levels
from pseudocount.changepoints.findings import learned_shift
from pseudocount.changepoints.lines import Lines
from pseudocount.changepoints.noise import NOISE, student_weights
from pseudocount.changepoints.partitions import Segmentation
from pseudocount.changepoints.running_sums import RunningSums
from pseudocount.changepoints.segments import Standardised

COUNT = 13
NORMAL = NOISE[~NOISE.is_heavy]


def standardised(positions=None, seed=0):
    rng = np.random.default_rng(seed)
    positions = np.arange(COUNT) * 1.0 if positions is None else positions
    values = rng.normal(size=COUNT) + 3 * (np.arange(COUNT) > 6)
    columns = (
        positions,
        values,
        rng.uniform(1, 3, COUNT),
        np.zeros(COUNT),
        np.zeros(COUNT - 1, bool),
    )
    return Standardised.of(*(each[None] for each in columns))


def covariance(series, model, positions, weights, middle, sloping, share=1):
    """Of some periods, in units of σ²: an AR(1) level under white noise, and a line."""
    rho, theta = NORMAL.rho[model].item(), NORMAL.theta[model].item()
    whole, white = 1 + (rho - theta) ** 2 / (1 - rho**2), theta / rho
    noise = (whole - white) * rho ** np.abs(positions - positions[:, None]) + white * np.eye(
        len(positions)
    )
    time = positions / series.positions[0, -1] - 0.5 - middle
    usual = series.usual_variance(NORMAL)[model].item()
    line = (4 + 36 / share * sloping * np.outer(time, time)) / usual
    return noise / np.sqrt(np.outer(weights, weights)) + line, usual


def dense_evidence(series, model, start, stop, sloping):
    """Of the weighted values, which is what the package gives."""
    positions, weights = series.positions[0, start:stop], series.weights[0, start:stop]
    middle = positions[[0, -1]].mean() / series.positions[0, -1] - 0.5
    shape, usual = covariance(
        series, model, positions, weights, middle, sloping, (stop - start) / COUNT
    )
    density = stats.multivariate_t(shape=usual * shape, df=4).logpdf(series.values[0, start:stop])
    return density - np.log(weights).sum() / 2


def every_segment(series, model, starts, stops):
    places = np.arange(series.count + 1)[None]
    return RunningSums(series, model).log_evidence(np.array([0]), places, starts, stops)[:, 0, 0]


@pytest.mark.parametrize("model", range(len(NORMAL)))
def test_a_segments_evidence_is_a_multivariate_t(model):
    # Over a gap the filter is exact for AR(1), and otherwise only near it.
    gapped = np.delete(np.arange(COUNT + 4.0), [3, 4, 5, 9]) if not NORMAL.theta[model] else None
    series, (starts, stops) = standardised(gapped), np.array([[0, 0, 2, 5, 10], [13, 3, 9, 13, 13]])
    found = every_segment(series, NORMAL[[model]], starts, stops)
    expected = [
        [dense_evidence(series, model, *ends, sloping) for ends in zip(starts, stops, strict=True)]
        for sloping in (0, 1)
    ]
    np.testing.assert_allclose(found, expected, rtol=1e-7)


def test_the_sum_over_cuts_equals_enumeration():
    series = standardised()
    ways = [(0, *cuts, COUNT) for k in range(4) for cuts in combinations(range(1, COUNT), k)]
    ways = [way for way in ways if min(np.diff(way)) >= 3]
    evidence = {
        ends: [[dense_evidence(series, m, *ends, s) for m in range(len(NORMAL))] for s in (0, 1)]
        for ends in {ends for way in ways for ends in pairwise(way)}
    }
    logs = []
    for way in ways:
        flat, sloping = np.swapaxes([evidence[ends] for ends in pairwise(way)], 0, 1)
        either = np.logaddexp(flat, sloping) - np.log(2)
        fit = special.logsumexp(levels.log_prior(NORMAL, COUNT) + np.sum([flat, either], axis=1))
        lengths = np.minimum(np.diff(way) / 7, 1)
        logs.append(fit + (len(way) - 2) * np.log(0.3 / (COUNT - 5)) + np.log(lengths).sum())
    shares = special.softmax(logs)
    ((_, found),) = levels.search(series, NORMAL).partitions(np.zeros((1, 0), np.intp))
    assert 0.05 < shares[0] < 0.95
    assert found.prob_change == pytest.approx(1 - shares[0], rel=1e-6)
    cut = [[t in way[1:] for t in range(COUNT)] for way in ways]
    np.testing.assert_allclose(found.prob_change * found.per_period(), shares @ cut, atol=1e-7)


@pytest.mark.parametrize("model", [0, 3, 6])
def test_a_prediction_is_the_conditional_of_that_t(model):
    series, later = standardised(), np.array([13.0, 16.0])
    models = NORMAL[[model]]
    lines = Lines(series, models, np.arange(COUNT)[None] == 0)
    lines._weights = np.array([0.0, 1.0])[:, None, None, None]  # given that there is a slope
    found = lines.predicted(later[None], np.array([[0.5, 2]]))
    positions, weights = np.append(series.positions, later), np.append(series.weights, [0.5, 2])
    shape, usual = covariance(series, model, positions, weights, 0, sloping=1)
    seen, across = shape[:COUNT, :COUNT], shape[COUNT:, :COUNT]
    solved = np.linalg.solve(seen, series.values[0])
    variance = (4 * usual + series.values[0] @ solved) / (4 + COUNT)
    assert found.centre[0] == pytest.approx(across @ solved)
    left = shape[COUNT:, COUNT:] - across @ np.linalg.solve(seen, across.T)
    assert found.variance[0] == pytest.approx(variance * np.diag(left))


@pytest.mark.parametrize("df", [1.0, 4.0])
def test_the_weighted_normal_touches_students_t_from_below(df):
    # The least variance is above that of these innovations, so the scale is known to be 1.
    innovations = np.zeros(41)
    innovations[[10, 20, 30]] = 0.5, -2, 3
    weights, log_constant = student_weights(innovations, np.array(df), np.array(1.0))

    def bound(z):
        return log_constant - (weights * z**2 + np.log(2 * np.pi)) / 2

    np.testing.assert_allclose(bound(innovations), stats.t.logpdf(innovations, df))
    for z in np.linspace(-6, 6, 25):
        assert np.all(bound(z) <= stats.t.logpdf(z, df) + 1e-12)


@pytest.mark.parametrize("changed", [5, 100, 600])
def test_the_learned_odds_are_the_share_of_series_that_changed(changed):
    sure = [
        Segmentation(40.0 if at < changed else -40.0, -1.0, None, [], None) for at in range(1000)
    ]
    assert special.expit(learned_shift(sure) - 1) == pytest.approx(changed / 1000, rel=0.1)
