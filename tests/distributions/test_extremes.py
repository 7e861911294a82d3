"""Beta and gamma at parameters from a thousandth to a trillion, against 60-digit quadrature."""

import numpy as np
import oracles
import pytest
from oracles import assert_close, extreme, mp

import pseudocount as pc

FAMILIES = {
    "beta": (pc.Beta, oracles.beta_log_tails, oracles.beta_logpdf, 1 - 1e-9),
    "gamma": (pc.Gamma, oracles.gamma_log_tails, oracles.gamma_logpdf, np.inf),
}
HARD = [(1000, 1e9), (2, 1.04e9), (31, 33), (1e7, 3e7), (1.01, 50)]
CASES = HARD + extreme(np.random.default_rng(0), (12, 2))


@pytest.fixture(params=FAMILIES)
def family(request):
    return FAMILIES[request.param]


@pytest.mark.slow
@pytest.mark.parametrize("parameters", CASES)
def test_quantiles_tails_and_densities(family, parameters):
    make, log_tails, logpdf, top = family
    belief = make(*parameters)
    for side, tail in [(0, 0.025), (1, 0.025), (0, 1e-80), (1, 1e-7)]:
        x = (belief.ppf, belief.isf)[side](tail)
        if 1e-290 < x < top:
            tails, height = log_tails(*parameters, x), logpdf(*parameters, x)
            assert abs(mp.exp(tails[side]) - tail) / mp.exp(height) < 1e-11 * x
            assert_close([belief.logcdf(x), belief.logsf(x)], tails)
            assert_close(belief.logpdf(x), height, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("parameters", [*HARD, (3, 2), (1.5, 1e12)])
def test_a_highest_density_interval_is_level_and_holds_its_mass(family, parameters):
    make, log_tails, logpdf, _ = family
    ((lower, upper),) = make(*parameters).hpd_region(0.9)
    assert abs(logpdf(*parameters, lower) - logpdf(*parameters, upper)) < 1e-10
    outside = mp.exp(log_tails(*parameters, lower)[0]) + mp.exp(log_tails(*parameters, upper)[1])
    assert_close(0.1, outside)


def test_j_shaped_regions_touch_the_edge():
    assert_close(pc.Beta(1, 10).hpd_region(0.9), [(0, 1 - 0.1**0.1)])
    assert_close(pc.Beta(0.5, 1).hpd_region(0.9), [(0, 0.81)])
    assert_close(pc.Beta(4, 1).hpd_region(0.9), [(0.1**0.25, 1)])
    assert_close(pc.Beta(1, 0.5).hpd_region(0.9), [(0.19, 1)])
    assert_close(pc.Gamma(1, 2).hpd_region(0.9), [(0, np.log(10) / 2)])


def test_a_u_shaped_region_has_two_pieces_and_its_shortest_interval_one():
    edge = np.sin(np.pi * 0.4 / 2) ** 2
    assert_close(pc.Beta(0.5, 0.5).hpd_region(0.8), [(0, edge), (1 - edge, 1)])
    lopsided = pc.Beta(0.6, 0.2)
    (_, left), (right, _) = lopsided.hpd_region(0.8)
    assert_close(lopsided.to_scipy().pdf(left), lopsided.to_scipy().pdf(right))
    assert_close(np.diff(lopsided.to_scipy().cdf([left, right])), 0.2)
    assert_close(lopsided.hdi(0.8), (lopsided.to_scipy().ppf(0.2), 1))


def test_values_that_overflow_outside_log_space():
    assert_close(pc.Beta(600, 600).pdf(0.5), mp.exp(oracles.beta_logpdf(600, 600, 0.5)))
    assert_close(pc.Beta(2, 2000).logsf(0.5), -1379.385606, 1e-9)
    assert_close(pc.Normal(0, 1).logsf(100), mp.log(mp.ncdf(-100)))
    assert_close(pc.StudentT(1).logsf(1e200), -np.log(np.pi * 1e200))


@pytest.mark.parametrize("make", [pc.Beta, pc.Gamma, lambda df, _: pc.StudentT(df)])
def test_nothing_is_nan_anywhere(make):
    sizes = np.array([1e-12, 1e-3, 0.5, 1, 1 + 1e-12, 2, 1e4, 1e9, 1e18])
    beliefs = make(sizes[:, None, None], sizes[:, None])
    x = [-np.inf, -1, 0, 5e-324, 1e-30, 0.3, 1 - 1e-16, 1, 1e300, np.inf]
    assert not np.isnan(beliefs.logpdf(x)).any()
    assert_close(beliefs.cdf(x) + beliefs.sf(x), 1)
    assert np.all(np.diff(beliefs.cdf(x)) >= -1e-15)
    quantiles = beliefs.ppf([0, 1e-300, 1e-20, 0.01, 0.5, 0.99, 1 - 1e-15, 1])
    assert np.all(quantiles[..., 1:] >= quantiles[..., :-1])
    lower, upper = beliefs.hdi([1e-6, 0.5, 1 - 1e-12])
    assert np.all(lower <= upper)
