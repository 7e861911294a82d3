"""Quantiles of counts, against SciPy, sums in high precision, and closed forms."""

import itertools

import numpy as np
import pytest
from oracles import exact, log_beta, log_choose, mp

import pseudocount as pc
from pseudocount.distributions.count_family import _BETAINC_DOUBT

LEVELS = np.array([0.001, 0.025, 0.4, 0.975])[:, None]


def spread(rng, low, high, size=30):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


@pytest.mark.parametrize(
    "make",
    [
        lambda r: pc.BetaBinomial(r.integers(400, size=30), *spread(r, 0.01, 1e4, (2, 30))),
        lambda r: pc.Binomial(np.floor(spread(r, 1, 1e9)), spread(r, 1e-6, 1)),
        lambda r: pc.NegativeBinomial(spread(r, 0.01, 1e5), spread(r, 0.1, 99), spread(r, 1, 1e3)),
        lambda r: pc.BetaNegativeBinomial(3, spread(r, 3, 99), spread(r, 0.1, 99)),
    ],
)
def test_quantiles_agree_with_scipy(make):
    counts = make(np.random.default_rng(0))
    wanted = counts.to_scipy().ppf(LEVELS)
    np.testing.assert_array_equal(counts.ppf(LEVELS), wanted)
    np.testing.assert_array_equal(counts.isf(1 - LEVELS), wanted)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("a", "b"), list(itertools.product([1e-9, 0.3, 40, 1e14], [2e-9, 3e13, 2]))
)
def test_extreme_shapes_and_far_tails(a, b):
    n, counts = 60, pc.BetaBinomial(60, a, b)
    a, b = exact(a, b)
    logs = [log_choose(n, k) + log_beta(a + k, b + (n - k)) - log_beta(a, b) for k in range(n + 1)]
    terms = list(map(mp.exp, logs))
    for q in (1e-40, 1e-12, 0.025, 0.45):
        assert counts.ppf(q) == next(k for k in range(n + 1) if sum(terms[: k + 1]) >= q)
        assert counts.isf(q) == next(k for k in range(n + 1) if sum(terms[k + 1 :]) <= q)


@pytest.mark.parametrize("n", [10**5, 10**9])
@pytest.mark.parametrize("a", [0.2, 3, 5000])
def test_many_trials(n, a):
    def cdf(k):
        """With b = 1 the sum telescopes."""
        k, trials, shape = exact(k, n, a)
        return mp.exp(log_beta(trials + 1, shape) - log_beta(k + 1, shape)) if k >= 0 else 0

    for k, q in zip(pc.BetaBinomial(n, a, 1).interval(), (0.025, 0.975), strict=True):
        assert cdf(k - 1) < q <= cdf(k)


@pytest.mark.slow
def test_a_level_on_a_step_of_a_long_sum():
    steps = np.arange(1, 40)
    np.testing.assert_array_equal(pc.BetaBinomial(39, 1, 1).ppf(steps / 40), steps - 1)
    np.testing.assert_array_equal(pc.BetaBinomial(39, 1, 1).isf(steps / 40), 39 - steps)


def test_a_tail_too_heavy_for_a_mean():
    """Here ``sf(k) = 1 / (k + 2)``."""
    assert pc.BetaNegativeBinomial(1, 1, 1).isf([0.3, 3e-7]).tolist() == [2, 3_333_332]


def test_ordinary_groups_need_no_integrals(monkeypatch):
    monkeypatch.delattr(pc.BetaBinomial, "_inner_log_tails")
    a, b = spread(np.random.default_rng(0), 0.5, 500, (2, 20_000))
    counts = pc.BetaBinomial(100, a, b)
    wanted = counts[::500].to_scipy().interval(0.95)
    np.testing.assert_array_equal(np.array(counts.interval())[:, ::500], wanted)


@pytest.mark.parametrize("q", [1e-30, 0.025, 0.6])
def test_quick_tails_find_what_the_exact_tails_would(q):
    rng = np.random.default_rng(1)
    shape, exposure = spread(rng, 1e-6, 1e12, 300), spread(rng, 1e-12, 1e2, 300)
    binomial = pc.Binomial(np.floor(spread(rng, 1, 1e12, 300)), spread(rng, 1e-12, 1, 300))
    for counts in (pc.NegativeBinomial(shape, 1, exposure), binomial):
        low, high = counts.ppf(q), counts.isf(q)
        assert np.all((counts.cdf(low - 1) < q) & (q <= counts.cdf(low)))
        assert np.all((counts.sf(high) <= q) & (q < counts.sf(high - 1)))


def test_quick_tails_err_by_less_than_is_allowed_for():
    rng = np.random.default_rng(2)
    sizes, shares = np.floor(spread(rng, 1, 4e7, 2000)), spread(rng, 1e-7, 1, 2000)
    for counts in (pc.NegativeBinomial(sizes * shares, shares, 1), pc.Binomial(sizes + 9, shares)):
        k = counts.ppf(rng.random(2000))
        assert np.nanmax(np.abs(counts._quick_cdf(k) - counts.cdf(k))) < _BETAINC_DOUBT / 10
