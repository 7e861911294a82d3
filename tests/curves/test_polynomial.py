import numpy as np
import pytest
from oracles import assert_close
from scipy import integrate, stats

import pseudocount as pc

X = np.linspace(-1, 2, 12)
Y = X**2 + np.random.default_rng(0).normal(0, 0.7, 12)
FIXED = {"weight_precision": 0.005, "noise_precision": 11.1}


def test_the_curve_fitting_points(data):
    x, t = np.loadtxt(data / "tables" / "prml-curvefitting.csv", delimiter=",", skiprows=1).T
    wanted = [23.102677, 17.884186, 20.308787, 13.934109, 13.712935]
    wanted += [14.358679, 14.981196, 15.481117, 15.905869, 16.290274]
    assert_close(-pc.fit_polynomials(x, t, 9, **FIXED).log_evidence, wanted, 0, 5e-7)
    assert_close(pc.fit_polynomials(x, t, 8).probability[3], 0.6879, 0, 5e-5)


@pytest.mark.parametrize(
    ("name", "wanted"),
    [("Pontius", {2: 0.9998}), ("Filip", {10: 0.4224, 11: 0.5589}), ("Wampler1", {5: 1})],
)
def test_nist_degrees(data, name, wanted):
    y, x = np.loadtxt(data / "tables" / f"{name}.dat", skiprows=60).T
    assert_close(
        pc.fit_polynomials(x, y, 12).probability[list(wanted)], [*wanted.values()], 0, 5e-5
    )


def test_evidence_is_the_integral_over_g():
    def bayes_factor(degree):
        unexplained = np.var(Y - np.polyval(np.polyfit(X, Y, degree), X)) / np.var(Y)

        def integrand(log_g):
            g = np.exp(log_g)
            fit = (1 + g) ** ((11 - degree) / 2) * (1 + g * unexplained) ** -5.5
            return g * stats.invgamma.pdf(g, 0.5, scale=6) * fit

        return integrate.quad(integrand, -5, 40)[0]

    assert_close(
        np.exp(pc.fit_polynomials(X, Y, 3).log_evidence[1:]), [*map(bayes_factor, (1, 2, 3))], 1e-8
    )


def test_the_fixed_prior_band_is_a_ratio_of_evidences():
    def density(y):
        more = pc.fit_polynomials(np.append(X, 2.3), np.append(Y, y), 3, **FIXED)
        return np.exp(more.log_evidence).sum() / np.exp(fits.log_evidence).sum()

    fits = pc.fit_polynomials(X, Y, 3, **FIXED)
    (_,), (lower,), (upper,) = fits.band([2.3], 0.8)
    assert_close(integrate.fixed_quad(np.vectorize(density), lower, upper, n=15)[0], 0.8, 1e-7)


def test_the_default_band_matches_draws_from_its_posterior():
    rng, fits, draws = np.random.default_rng(1), pc.fit_polynomials(X, Y, 3), []
    g = np.exp(np.linspace(-3, 25, 500))
    for degree, count in enumerate(rng.multinomial(300_000, fits.probability)):
        powers = np.append(X, 2.3)[:, None] ** np.arange(1, degree + 1)
        design, new = np.split(powers - powers[:12].mean(axis=0), [12])
        gain = (new @ np.linalg.pinv(design))[0]
        explained = np.sum((design @ np.linalg.pinv(design) @ Y) ** 2)
        squares = 12 * Y.var() - g / (1 + g) * explained
        odds = g * stats.invgamma.pdf(g, 0.5, scale=6) * (1 + g) ** (-degree / 2) * squares**-5.5
        pick = rng.choice(500, count, p=odds / odds.sum())
        shrink, variance = (g / (1 + g))[pick], squares[pick] / rng.chisquare(11, count)
        spread = np.sqrt(variance * (1 + 1 / 12 + shrink * (gain @ gain)))
        draws.extend(rng.normal(Y.mean() + shrink * (gain @ Y), spread))
    wanted = [np.mean(draws), *np.quantile(draws, [0.025, 0.975])]
    assert_close(np.ravel(fits.band([2.3])), wanted, 0, 0.02)
    assert fits.band([2.3], noise=False).upper < fits.band([2.3]).upper


def test_units_do_not_matter():
    plain, years = pc.fit_polynomials(X, Y), pc.fit_polynomials(2000 + 100 * X, 1e4 + Y / 50)
    assert_close(years.probability, plain.probability, 1e-7)
    assert_close(years.band([2050]), 1e4 + np.array(plain.band([0.5])) / 50)


def test_an_exact_curve_gives_its_own_degree_and_coefficients():
    fits = pc.fit_polynomials(X + 10, 3 - 2 * (X + 10) ** 2)
    assert fits.best_degree == 2
    assert_close(fits.coefficients(), [3, 0, -2], atol=1e-9)


def test_degrees_stop_where_the_points_do():
    assert pc.fit_polynomials(X[:5], Y[:5]).degrees.tolist() == [0, 1, 2, 3]
    assert pc.fit_polynomials(X > 0, Y).degrees.tolist() == [0, 1]
    assert pc.fit_polynomials(X, Y, 0).probability.tolist() == [1]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: pc.fit_polynomials(X, Y[1:]), "12 rows"),
        (lambda: pc.fit_polynomials(X, 0 * Y), "must vary"),
        (lambda: pc.fit_polynomials(X, Y, noise_precision=1), "both"),
        (lambda: pc.fit_polynomials(X, Y, 2).coefficients(3), "from 0 to 2"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(pc.InputError, match=message):
        mistake()
