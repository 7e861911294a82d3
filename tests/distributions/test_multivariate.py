import numpy as np
import pytest
from oracles import assert_close

import pseudocount as pc
from pseudocount.distributions.coefficients import MultivariateNormal, MultivariateT

ROOT = [[2, 1], [0, 0.5]]
CASES = [
    (pc.Dirichlet([0.5, 2, 7]), "logpdf", [0.2, 0.3, 0.5]),
    (pc.Dirichlet([1, 2, 7]), "logpdf", [0, 0.5, 0.5]),
    (pc.Multinomial(9, [0.2, 0.3, 0.5]), "logpmf", [4, 0, 5]),
    (pc.DirichletMultinomial(9, [0.5, 2, 7]), "logpmf", [0, 4, 5]),
    (MultivariateNormal([1, -2], ROOT), "logpdf", [0.5, 3]),
    (MultivariateT([1, -2], ROOT, 6, 2), "logpdf", [0.5, 3]),
]


@pytest.mark.parametrize(("ours", "name", "point"), CASES)
def test_densities_match_scipy(ours, name, point):
    assert_close(getattr(ours, name)(point), getattr(ours.to_scipy(), name)(point))


@pytest.mark.parametrize("ours", [case[0] for case in CASES] + [pc.NormalInverseGamma(1, 2, 12, 3)])
def test_samples_have_the_stated_moments(ours):
    draws = ours.sample(100_000, rng=0)
    assert_close(draws.mean(axis=0), ours.mean(), 0.02)
    assert_close(draws.var(axis=0), ours.var(), 0.05)


def test_normal_inverse_gamma_matches_scipy():
    ours = pc.NormalInverseGamma(mean=1, strength=2, shape=5, scale=3)
    assert_close(ours.logpdf(0.3, 1.7), ours.to_scipy().logpdf(0.3, 1.7))
    nearby = np.array(ours.mode()) + np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]) * 1e-3
    assert np.all(ours.logpdf(*ours.mode()) > ours.logpdf(*nearby.T))


def test_each_share_is_a_beta():
    shares = pc.Dirichlet([2, 3, 5])
    assert_close(shares.interval(), pc.Beta([2, 3, 5], [8, 7, 5]).to_scipy().interval(0.95))
    assert_close(shares.mode(), [1 / 7, 2 / 7, 4 / 7])


def test_tiny_pseudocounts_still_give_shares():
    assert_close(pc.Dirichlet([1e-5] * 3).sample(100, rng=0).sum(axis=1), 1)


def test_counts_with_the_wrong_total_are_impossible():
    assert pc.DirichletMultinomial(3, [1, 1]).pmf([1, 1]) == 0
