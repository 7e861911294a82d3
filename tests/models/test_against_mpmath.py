"""The evidence of a family is the integral of its likelihood, and mixtures add those up."""

import mpmath as mp
import numpy as np
import pytest
from scipy import integrate

import pseudocount as pc

X, COUNTS = [3.5, 4.25, 9.0], [0, 4, 11]


def gamma(x, shape, rate):
    return mp.mpf(rate) ** shape * x ** (shape - 1) * mp.exp(-rate * x) / mp.gamma(shape)


def beta(p):
    return p * (1 - p) ** 2 / mp.beta(2, 3)


RATE, HALF_LINE = (lambda x: gamma(x, 2, 0.5)), [0, 0.1, 1, 10, mp.inf]
CASES = {
    "geometric": (pc.GeometricModel(pc.Beta(2, 3)), beta, lambda p, k: p * (1 - p) ** k, [0, 1]),
    "negative-binomial": (
        pc.NegativeBinomialModel(pc.Beta(2, 3), 2.5),
        beta,
        lambda p, k: mp.binomial(k + 1.5, k) * p**2.5 * (1 - p) ** k,
        [0, 1],
    ),
    "gamma": (pc.GammaModel(pc.Gamma(2, 0.5), 3), RATE, lambda r, x: gamma(x, 3, r), HALF_LINE),
    "pareto": (
        pc.ParetoModel(pc.Gamma(2, 0.5), 3),
        RATE,
        lambda a, x: a / x * (3 / mp.mpf(x)) ** a,
        HALF_LINE,
    ),
    "uniform": (
        pc.UniformModel(pc.Pareto(2, 4)),
        lambda e: 32 / e**3,
        lambda e, x: 1 / e,
        [9, mp.inf],
    ),
    "normal-precision": (
        pc.NormalPrecisionModel(pc.Gamma(2, 0.5), 5),
        RATE,
        lambda t, x: mp.npdf(x, 5, t**-0.5),
        HALF_LINE,
    ),
}


@pytest.mark.parametrize("kind", CASES)
def test_evidence_and_posterior_mean(kind):
    model, prior, likelihood, limits = CASES[kind]
    name, data = ("failures", COUNTS) if prior is beta else ("values", X)
    model = model.update(**{name: data})

    def moment(power):
        return mp.quad(
            lambda t: t**power * prior(t) * mp.fprod(likelihood(t, x) for x in data), limits
        )

    with mp.workdps(30):
        assert model.log_evidence() == pytest.approx(float(mp.log(moment(0))), abs=1e-11)
        assert model.posterior.mean() == pytest.approx(float(moment(1) / moment(0)), rel=1e-11)


def test_lognormal_evidence():
    """Given the variance, the logarithms are jointly normal."""
    model = pc.LognormalModel(pc.NormalInverseGamma(1, 0.5, 2, 3)).update(values=X)
    with mp.workdps(30):
        gaps, shape = mp.matrix([mp.log(x) - 1 for x in X]), mp.eye(3) + 2 * mp.ones(3)
        distance, scale = (gaps.T * shape**-1 * gaps)[0], mp.sqrt(mp.det(2 * mp.pi * shape))
        total = mp.quad(lambda t: gamma(t, 2, 3) * t**1.5 * mp.exp(-t * distance / 2), HALF_LINE)
        expected = float(mp.log(total / scale / mp.fprod(X)))
    assert model.log_evidence() == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize("origin", [0, 2.0**40])
def test_multivariate_evidence_as_a_matrix_t(origin):
    rows, scale = np.array([[1, 2.5], [0.25, -1], [3, 4]]), [[2, 1], [1, 3]]
    prior = pc.NormalInverseWishart([origin, origin], 0.5, 4, scale)
    found = pc.MultivariateNormalModel(prior).update(values=rows + origin).log_evidence()
    with mp.workdps(30):
        x, among, within = mp.matrix(rows.tolist()), mp.eye(3) + 2 * mp.ones(3), mp.matrix(scale)
        gammas = mp.gamma(3.5) * mp.gamma(3) / mp.gamma(2) / mp.gamma(1.5)
        kernel = mp.det(mp.eye(3) + among**-1 * x * within**-1 * x.T) ** -3.5
        density = gammas / mp.pi**3 / mp.det(among) / mp.det(within) ** 1.5 * kernel
    assert found == pytest.approx(float(mp.log(density)), abs=1e-11)


def test_draws_of_a_covariance_have_its_mean():
    belief = pc.NormalInverseWishart([1, 2], 3, 12, [[2, 1], [1, 3]])
    np.testing.assert_allclose(
        belief.sample(20_000, 0).mean(axis=0), np.vstack(belief.mean()), atol=0.01
    )


@pytest.mark.parametrize(
    "found", [pc.UniformPareto(3.5, 2), pc.LogLomax(4, 2, 1.5), pc.LogStudentT(7, 1, 0.4)], ids=repr
)
def test_predictives_that_scipy_lacks(found):
    levels = np.array([0.01, 0.3, 0.9, 0.99])
    ends = found.ppf(levels)
    areas = [
        integrate.quad(found.pdf, ends[0], end, points=[2], epsabs=1e-12)[0] for end in ends[1:]
    ]
    np.testing.assert_allclose(areas, levels[1:] - 0.01, rtol=1e-9)
    np.testing.assert_allclose([found.cdf(ends), found.sf(found.isf(levels))], [levels] * 2)
    np.testing.assert_allclose(
        np.mean(found.sample(20_000, 0)[:, None] < ends, axis=0), levels, atol=0.01
    )
    shortest = found.hdi(0.9)
    assert np.diff(found.cdf(shortest)) == pytest.approx(0.9)
    assert np.ptp(shortest) < np.ptp(found.interval(0.9))


def test_a_uniform_model_says_when_it_has_no_maximum_left():
    model = pc.UniformModel(pc.Pareto(1, 1)).update(values=range(100))
    assert model.forget(values=[*range(50), *range(90, 100)]).mle() == 89
    with pytest.raises(pc.InputError, match="afresh"):
        model.forget(values=range(50, 100))


def test_a_fair_coin_or_else_any_coin(tmp_path):
    blank = pc.MixtureModel(pc.BinomialModel, [0.5, pc.Beta(1, 1)], [3, 1])
    coins = blank.update(successes=[7, 500], trials=[10, 1000], by=["a", "b"])
    joint = [
        [0.75 / mp.mpf(2) ** n, 0.25 * mp.beta(k + 1, n - k + 1)] for k, n in ((7, 10), (500, 1000))
    ]
    weights = np.array([[float(each / sum(row)) for each in row] for row in joint])
    np.testing.assert_allclose(
        coins.log_evidence(), [float(mp.log(sum(r))) for r in joint], rtol=1e-12
    )
    np.testing.assert_allclose(coins.weights, weights, rtol=1e-10)
    mean = (weights * [[0.5, 8 / 12], [0.5, 0.5]]).sum(axis=1)
    np.testing.assert_allclose([coins.posterior.mean(), coins.predictive().pmf(1)], [mean] * 2)
    draws = coins.posterior.sample(40_000, 0)
    np.testing.assert_allclose(
        coins.posterior.interval(0.9), np.quantile(draws, [0.05, 0.95], axis=0), atol=0.01
    )
    assert coins.predictive(20).ppf(0.5)[1] == 10
    coins.merge(coins).forget(successes=7, trials=10, by="a").save(tmp_path / "m")
    assert pc.load(tmp_path / "m").weights[0] == pytest.approx(weights[0])
    assert pc.evidence_trace(blank, successes=[1] * 7 + [0] * 3).sum() == pytest.approx(
        coins.log_evidence()[0]
    )


@pytest.mark.parametrize(
    "kind", ["poisson", "normal", "normal-mean", "uniform", "multinomial", "multivariate-normal"]
)
def test_one_value_as_a_prior_gives_its_likelihood(kind):
    from models.test_laws import EXAMPLES

    blank, data, log_likelihood, _ = EXAMPLES[kind]
    value = blank.update(**data).posterior.sample(1, 0)[0]
    given = (value[0], value[1:]) if kind == "multivariate-normal" else value
    model = pc.MixtureModel(type(blank), [given], **blank._settings()).update(**data)
    assert model.log_evidence() == pytest.approx(log_likelihood(value, **data).sum(), rel=1e-10)
