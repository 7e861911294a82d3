import numpy as np
import pytest
from oracles import assert_close, exact, extreme, log_beta, mp

from pseudocount.numerics import special
from pseudocount.numerics.arrays import BLOCK, elementwise, sum_of_others
from pseudocount.numerics.exact import cross, log_cross_ratio


@pytest.mark.parametrize(
    ("function", "plainly", "arguments"),
    [
        (special.log_rising, lambda a, m: mp.loggamma(a + m) - mp.loggamma(a), 2),
        (special.digamma_rising, lambda a, m: mp.digamma(a + m) - mp.digamma(a), 2),
        (special.log_beta_moment, lambda a, b, m: log_beta(a + m, b) - log_beta(a, b), 3),
        (special.log_poisson_peak, lambda k: k * mp.log(k) - k - mp.loggamma(k + 1), 1),
    ],
)
def test_functions_keep_their_digits_at_every_size(function, plainly, arguments):
    rows = np.array(extreme(np.random.default_rng(0), (300, arguments)))
    assert_close(function(*rows.T), [plainly(*exact(*row)) for row in rows], 1e-11, 1e-16)


def test_exp_excess_near_zero():
    x = np.outer([-1, 1], np.geomspace(1e-12, 30, 100)).ravel()
    assert_close(special.exp_excess(x), [mp.expm1(v) - v for v in exact(*x)], 1e-14)


def test_products_that_differ_only_past_their_last_digit():
    a, b, c = np.array([1e15 + 1, 1e15 - 1, 1e15])
    assert cross(a, b, c, c) == -1
    assert_close(log_cross_ratio(a, b, c, c), -1e-30)


def test_a_small_rest_survives_beside_a_large_entry():
    assert sum_of_others(np.array([1e-9, 1e12, 2e-9]))[1] == 1e-9 + 2e-9


@pytest.mark.parametrize("values", [10, 10**9])
def test_elementwise_solves_each_distinct_row_once(values):
    solved = []

    @elementwise
    def both(a, b, c):
        solved.append(len(a))
        return np.stack([a + b + c, a * b])

    a, b = np.random.default_rng(0).integers(values, size=(2, 5, BLOCK + 1))
    assert_close(both(a, b, 3), [a + b + 3, a * b], 1e-15)
    assert sum(solved) == len(set(zip(a.flat, b.flat, strict=True)))
