"""Noise that is correlated along x is not taken for bends."""

from itertools import product

import numpy as np
import pytest
from scipy import integrate, linalg, signal, special
from statsmodels.tsa.arima_process import arma_acf

import pseudocount as pc
from pseudocount.curves import wandering
from pseudocount.curves.wandering import fit_wandering


def line(seed, points=80, correlation=0.8):
    rng, x = np.random.default_rng(seed), np.linspace(0, 1, points)
    shocks = rng.standard_t(5, points + 100) * np.sqrt(1 - correlation**2)
    return x, 5 * x + signal.lfilter([1], [1, -correlation], shocks)[100:]


def dense_fit(x, y, correlations, degree):
    """The log evidence and the posterior mean, by whole matrices and quadrature over log g."""
    n, root = len(x), np.linalg.cholesky(correlations)
    powers, values = (np.linalg.solve(root, each) for each in (np.vander(x, degree + 1, True), y))
    (level,), (about_level,) = np.linalg.lstsq(powers[:, :1], values)[:2]
    fitted, (left,) = np.linalg.lstsq(powers, values)[:2]

    def log_term(log_g):
        g = np.exp(log_g)
        prior = np.log(n / (2 * np.pi * g)) / 2 - n / (2 * g)
        return (
            prior
            + (n - 1 - degree) / 2 * np.log1p(g)
            - (n - 1) / 2 * np.log1p(g * left / about_level)
        )

    peak = log_term(np.log(n))
    total, kept = (
        integrate.quad(
            lambda t, power=power: np.exp(log_term(t) - peak) * special.expit(t) ** power,
            -5,
            70,
            points=[4],
        )[0]
        for power in (0, 1)
    )
    constant = np.log(np.diag(root)).sum() + np.log(np.linalg.norm(powers[:, 0]))
    evidence = peak + np.log(total) - constant - (n - 1) / 2 * np.log(about_level)
    flat = np.r_[level, np.zeros(degree)]
    return evidence, flat + kept / total * (fitted - flat)


def grid_of_correlations(points):
    """Each noise's matrix, by statsmodels. The first is that of independence."""
    factors = 1.5 ** np.arange(1, 15)
    grid = product((0.1, 0.35, 0.6, 0.8), (factors - 1) / (factors + 1))
    by_lag = (arma_acf([1, -rho], [1, -theta], points) for theta, rho in grid)
    return [np.eye(points), *(linalg.toeplitz(each) for each in by_lag if each[1] >= 0.16)]


def test_the_average_is_that_of_generalised_least_squares(monkeypatch):
    monkeypatch.setattr(wandering, "BLOCK", 25)
    (x, y), matrices = line(1, points=40), grid_of_correlations(40)
    fits = [[dense_fit(x, y, each, degree) for degree in range(9)] for each in matrices]
    logs = np.array([[evidence for evidence, _ in each] for each in fits])
    evidence = np.exp(logs - logs.max()).sum(axis=1)
    independent = 10 * evidence[0] / evidence[1:].mean()
    assert 1e-6 < independent < 1
    shares = np.r_[independent, (1 - independent) * evidence[1:] / evidence[1:].sum()]
    joint = shares[:, None] * special.softmax(logs, axis=1)

    order = np.random.default_rng(0).permutation(40)
    found = fit_wandering(x[order], y[order], 8)
    assert found.probability == pytest.approx(joint.sum(axis=0), rel=1e-5)
    means = [each[2][1] for each in fits]
    assert found.coefficients(2) == pytest.approx(joint[:, 2] @ means / joint[:, 2].sum(), rel=1e-5)


@pytest.mark.slow
def test_a_line_is_seldom_bent_and_its_slope_is_covered():
    def rates(fit):
        fits = [fit(*line(seed), 8) for seed in range(40)]
        ends = np.array([each.coefficient_intervals(1) for each in fits])[:, 1:, 1]
        bent = [each.probability[2:].sum() > 0.95 for each in fits]
        return np.mean(bent), np.mean((ends[:, 0] < 5) & (ends[:, 1] > 5))

    (bent, covered), (bent_if_plain, covered_if_plain) = map(
        rates, (fit_wandering, pc.fit_polynomials)
    )
    assert bent <= 0.05 < 0.4 < bent_if_plain
    assert covered >= 0.85 > 0.65 > covered_if_plain


@pytest.mark.parametrize(("points", "max_degree"), [(30, 8), (100, 1), (3000, 8)])
def test_independent_noise_changes_nothing_though_a_bend_is_ruled_out(points, max_degree):
    x, y = line(0, points, correlation=0)
    y += 30 * x**2
    found, plain = (fit(x, y, max_degree) for fit in (fit_wandering, pc.fit_polynomials))
    assert np.array_equal(found.log_evidence, plain.log_evidence)


@pytest.mark.parametrize("correlation", [0.05, 0.1, 0.5])
def test_the_shortcut_for_many_points_changes_no_answer(correlation, monkeypatch):
    x, y = line(2, 3000, correlation)
    quick = fit_wandering(x, y, 8)
    monkeypatch.setattr(wandering, "_MANY", np.inf)
    assert fit_wandering(x, y, 8).probability == pytest.approx(quick.probability)


@pytest.mark.slow
def test_the_answer_moves_smoothly_as_the_evidence_becomes_strong():
    (x, plain), (_, lasting) = line(3, 50, 0), line(4, 50, 0.9)
    fits = [fit_wandering(x, t * lasting + (1 - t) * plain, 8) for t in np.linspace(0.3, 0.7, 81)]
    correlations = np.array([each.correlation for each in fits])
    assert correlations[0] == 0 < 0.5 < correlations[-1]
    assert np.abs(np.diff(correlations)).max() < 0.15


def test_the_answer_says_so_and_independent_turns_it_off():
    points = dict(zip("xy", line(0), strict=True))
    found, plain = (
        pc.curve(points, x="x", y="y", details=True, independent=each) for each in (False, True)
    )
    assert "stray from it together" in found.sentence
    assert found.correlation == pytest.approx(0.8, abs=0.15)
    assert (plain.correlation, "stray" in plain.sentence) == (0, False)
    band = found.predict({"x": points["x"]})
    assert np.mean((band["lower"] < points["y"]) & (points["y"] < band["upper"])) > 0.9


@pytest.mark.slow
def test_counts_allow_for_it_too():
    bent, covered = np.zeros((2, 2))
    for seed in range(15):
        x, y = line(seed, points=200)
        rate = special.expit(2 * x - 2 + 0.15 * (y - 5 * x))
        rows = {"x": x, "k": np.random.default_rng(seed).binomial(2000, rate), "n": [2000] * 200}
        for at, independent in enumerate((False, True)):
            options = {"successes": "k", "trials": "n", "independent": independent}
            found = pc.curve(rows, x="x", details=True, **options)
            assert ("stray" in found.sentence) is not independent
            bent[at] += sum(found.degrees["probability"][2:]) > 0.95
            best = found.best
            covered[at] += best["degree"] == 1 and best["lower"][1] < 2 < best["upper"][1]
    assert bent[0] <= 1 < 5 <= bent[1]
    assert covered[0] >= 11 > 6 >= covered[1]


def test_the_inflation_is_the_sum_of_the_correlations():
    noise, by_lag = wandering.Arma(0.9, 0.6), arma_acf([1, -0.9], [1, -0.6], 400)
    assert (noise.correlation, noise.inflation) == pytest.approx((by_lag[1], 2 * by_lag.sum() - 1))


def test_a_prediction_beyond_the_data_is_the_conditional_normal():
    x, y = line(1, points=200)
    part = fit_wandering(x, y, 8)._others[30]
    rho, theta = part.noise
    matrix = linalg.toeplitz(arma_acf([1, -rho], [1, -theta], 203))
    kriging = np.linalg.solve(matrix[:200, :200], matrix[:200, 202])
    found = part.predictive(0, np.array([1 + 3 / 199]))
    inverse = np.linalg.inv(matrix[:200, :200])
    level = inverse.sum(axis=0) @ y / inverse.sum()
    left = 1 - kriging @ matrix[:200, 202] + (1 - kriging.sum()) ** 2 / inverse.sum()
    variance = (y - level) @ inverse @ (y - level) / 199 * left
    assert found.centres == pytest.approx(level + kriging @ (y - level))
    assert found.scales == pytest.approx(np.sqrt(variance))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "widest"), [(lambda x: 300 * x**2, 4), (lambda x: 50 * (x > 0.5), 20)]
)
def test_predictions_follow_the_nearby_points(shape, widest):
    """The noise alone spans 5. A jump counts as one large shock, which widens every interval."""
    covered, widths = [], []
    for seed in range(10):
        x, y = line(seed, points=150)
        y, is_new = y + shape(x), np.arange(150) % 7 == 3
        _, lower, upper = fit_wandering(x[~is_new], y[~is_new], 8).band(x[is_new])
        covered.append((lower < y[is_new]) & (y[is_new] < upper))
        widths.append(np.median(upper - lower))
    assert np.mean(covered) > 0.88
    assert np.mean(widths) < widest


def test_rows_that_share_a_day_enter_as_their_mean():
    x, y = line(0, points=120)
    rows = x.repeat(3), y.repeat(3) + np.tile([-2.0, 0, 2], 120)
    found, of_means = fit_wandering(*rows, 8), fit_wandering(x, y, 8)
    assert pc.fit_polynomials(*rows).best_degree > 1 == found.best_degree
    assert found.probability == pytest.approx(of_means.probability, abs=1e-6)
    _, lower, upper = found.band(rows[0])
    assert np.all((lower < rows[1]) & (rows[1] < upper))


def test_months_and_weekdays_are_even_steps_and_scattered_points_are_not():
    y = line(0)[1]
    months = (np.datetime64("2020-01") + np.arange(80)).astype("datetime64[D]").astype(float)
    weekdays = np.flatnonzero(np.arange(112) % 7 < 5).astype(float)
    scattered = np.sort(np.random.default_rng(0).random(80))
    found = [fit_wandering(x, y, 8).correlation > 0 for x in (months, weekdays, scattered)]
    assert found == [True, True, False]
