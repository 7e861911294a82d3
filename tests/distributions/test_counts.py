"""Probabilities of counts at extreme sizes."""

import numpy as np
import pytest
from oracles import assert_close, exact, extreme, log_beta, log_choose, mp

import pseudocount as pc


def beta_binomial(k, n, a, b):
    k, n, a, b = exact(k, n, a, b)
    return log_choose(n, k) + log_beta(a + k, b + n - k) - log_beta(a, b)


@pytest.mark.slow
def test_beta_binomial_probabilities():
    rng = np.random.default_rng(0)
    for _ in range(300):
        (a, b), (k, rest) = extreme(rng, 2), extreme(rng, 2, whole=True)
        counts = pc.BetaBinomial(k + rest, a, b)
        for at in (k, counts.sample(1, rng)[0]):
            assert_close(counts.logpmf(at), beta_binomial(at, k + rest, a, b), 1e-11, 1e-17)


def test_binomial_probabilities():
    rng = np.random.default_rng(1)
    for _ in range(200):
        counts = pc.Binomial(extreme(rng, whole=True), rng.random() ** rng.choice([1, 20]))
        k, n, p = exact(counts.sample(1, rng)[0], counts.trials, counts.p)
        wanted = log_choose(n, k) + k * mp.log(p) + (n - k) * mp.log1p(-p)
        assert_close(counts.logpmf(float(k)), wanted, 1e-11, 1e-40)


@pytest.mark.parametrize(
    ("k", "n", "a", "b"),
    [(90, 100, 2, 200), (4950, 5000, 2, 100), (4950, 5000, 2, 9000), (10**9 - 9, 10**9, 3, 0.5)],
)
def test_far_tails_of_a_prediction(k, n, a, b):
    wanted = mp.log(sum(mp.exp(beta_binomial(j, n, a, b)) for j in range(k + 1, n + 1)))
    assert_close(pc.BetaBinomial(n, a, b).logsf(k), wanted)


def test_cases_that_lose_digits_elsewhere():
    assert_close(pc.BinomialModel(pc.Beta(1e15, 1e15)).predictive(trials=2).pmf(1), 0.5, 1e-13)
    assert_close(pc.BinomialModel(pc.Beta(2, 200)).predictive(trials=100).sf(90), 2.6e-65, 0.02)
    events = pc.PoissonModel(pc.Gamma(2, 1)).predictive(exposure=10)
    assert (events.mean(), events.var()) == (20, 220)
    assert_close(pc.BetaBinomial(10**12 - 1, 1, 1).cdf(10**11 - 1), 0.1)


@pytest.mark.parametrize(
    ("certain", "value"),
    [
        (pc.Binomial(5, 0), 0),
        (pc.Binomial(5, 1), 5),
        (pc.Binomial(0, 0.5), 0),
        (pc.BetaBinomial(0, 1, 2), 0),
        (pc.NegativeBinomial(2, 1, 0), 0),
    ],
)
def test_counts_that_are_certain(certain, value):
    assert certain.pmf([value - 1, value, value + 1]).tolist() == [0, 1, 0]
    assert certain.interval() == certain.hdi() == (value, value)


def test_a_quantile_exactly_on_a_step():
    assert pc.Binomial(2, 0.5).ppf([0.25, 0.75, 1]).tolist() == [0, 1, 2]
