"""Writes `reference_values.json`: 20-digit answers from mpmath and exact fractions.

Run it as ``python tests/reference_values.py``. It uses nothing from the package.
"""

import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
from oracles import beta_log_tails, exact, extreme, gamma_log_tails, log_beta, log_choose, mp
from scipy import stats

CASES = 16


def beta_log_evidence(rng):
    given = dict(zip("abml", extreme(rng, 2) + extreme(rng, 2, whole=True), strict=True))
    a, b, hits, misses = exact(*given.values())
    return given, log_beta(a + hits, b + misses) - log_beta(a, b)


def beta_binomial_logpmf(rng):
    given = dict(zip("abkn", extreme(rng, 2) + sorted(extreme(rng, 2, whole=True)), strict=True))
    a, b, k, n = exact(*given.values())
    return given, log_choose(n, k) + log_beta(a + k, b + n - k) - log_beta(a, b)


def log_rising(start, steps):
    return mp.loggamma(start + steps) - mp.loggamma(start)


def dirichlet_log_evidence(rng):
    given = {"alpha": extreme(rng, 4), "counts": extreme(rng, 4, whole=True)}
    alpha, counts = (exact(*each) for each in given.values())
    return given, sum(map(log_rising, alpha, counts)) - log_rising(sum(alpha), sum(counts))


def gamma_poisson_log_evidence(rng):
    given = dict(zip(["shape", "rate"], extreme(rng, 2), strict=True))
    shape, rate = exact(*given.values())
    given |= {"counts": extreme(rng, 3, whole=True), "exposures": extreme(rng, 3)}
    counts, sizes = exact(*given["counts"]), exact(*given["exposures"])
    own = sum(k * mp.log(e) - mp.loggamma(k + 1) for k, e in zip(counts, sizes, strict=True))
    rates = shape * mp.log(rate) - (shape + sum(counts)) * mp.log(rate + sum(sizes))
    return given, own + log_rising(shape, sum(counts)) + rates


def normal_inverse_gamma_log_evidence(rng):
    """As the product of each value's Student-t predictive."""
    centre = extreme(rng)
    given = dict(zip(["m0", "k0", "a0", "b0"], [centre, *extreme(rng, 3)], strict=True))
    (mean, k, a, b), total = exact(*given.values()), 0
    given["data"] = rng.normal(centre, 2, 6).tolist()
    for x in exact(*given["data"]):
        gain = k * (x - mean) ** 2 / (2 * (k + 1))
        total += log_rising(a, 0.5) - mp.log(2 * mp.pi * b * (k + 1) / k) / 2
        total -= (a + 0.5) * mp.log1p(gain / b)
        mean, k, a, b = (k * mean + x) / (k + 1), k + 1, a + 0.5, b + gain
    return given, total


def two_means_log_bayes_factor(rng):
    sigma, sigma_m = (10 ** rng.uniform(-2, 3, 2)).tolist()
    x1, x2 = (rng.normal(rng.normal(0, sigma_m), sigma, size).tolist() for size in (3, 5))

    def log_density(values):
        x, (noise, prior) = mp.matrix(values), exact(sigma, sigma_m)
        covariance = mp.eye(len(x)) * noise**2 + mp.ones(len(x)) * prior**2
        return -(mp.log(mp.det(covariance)) + (x.T * mp.lu_solve(covariance, x))[0]) / 2

    given = {"sigma": sigma, "sigma_m": sigma_m, "x1": x1, "x2": x2}
    return given, log_density(x1 + x2) - log_density(x1) - log_density(x2)


def tails(log_tails, *parameters):
    """The two tails beyond a point. The oracle takes doubles, so the last step is along a line."""

    def at(x, log_density):
        below, above = map(mp.exp, log_tails(*parameters, float(x)))
        step = (x - float(x)) * mp.exp(log_density(x))
        return below + step, above - step

    return at


def shapes(rng, count):
    return (1.5 + 10 ** rng.uniform(-1, 7, count)).tolist()


def ends(peer, log_density, beyond, mass, shortest):
    """By Newton's method, from SciPy's equal tails."""
    low, high = exact(*peer.interval(mass))
    for _ in range(60):
        below, above = beyond(low, log_density)[0], beyond(high, log_density)[1]
        heights = [mp.exp(log_density(x)) for x in (low, high)]
        second = below - above, heights
        if shortest:
            slopes = [mp.diff(log_density, low), -mp.diff(log_density, high)]
            second = log_density(low) - log_density(high), slopes
        errors = [below + above - (1 - mp.mpf(mass)), second[0]]
        step = mp.lu_solve(mp.matrix([[heights[0], -heights[1]], second[1]]), errors)
        low, high = max(low - step[0], low / 4), min(high - step[1], (high + peer.support()[1]) / 2)
        if max(abs(step[0] / low), abs(step[1] / high)) < 1e-21:
            return [[low, high]]
    raise ArithmeticError(f"No interval for {peer.args}.")


def beta_interval(rng, shortest):
    (a, b), mass = shapes(rng, 2), float(rng.choice([0.5, 0.95, 0.999]))
    p, q = exact(a, b)

    def log_density(x):
        return (p - 1) * mp.log(x) + (q - 1) * mp.log1p(-x) - log_beta(p, q)

    found = ends(stats.beta(a, b), log_density, tails(beta_log_tails, a, b), mass, shortest)
    return {"a": a, "b": b, "mass": mass}, found


def beta_central_interval(rng):
    return beta_interval(rng, shortest=False)


def beta_hdi(rng):
    return beta_interval(rng, shortest=True)


def gamma_hdi(rng):
    (shape,), rate, mass = shapes(rng, 1), extreme(rng), float(rng.choice([0.5, 0.95, 0.999]))
    a, b = exact(shape, rate)

    def log_density(x):
        return a * mp.log(b * x) - mp.log(x) - b * x - mp.loggamma(a)

    peer, beyond = stats.gamma(shape, scale=1 / rate), tails(gamma_log_tails, shape, rate)
    return {"shape": shape, "rate": rate, "mass": mass}, ends(peer, log_density, beyond, mass, True)


def prob_greater(rng):
    """A finite sum, since the first parameter is whole."""
    x = [int(rng.integers(1, 3000)), 10 ** rng.uniform(1, 11)]
    y = (x * rng.uniform(0.8, 1.2, 2)).tolist()
    b, c, d = exact(x[1], *y)
    logs = (log_beta(c + i, b + d) - mp.log(b + i) - log_beta(1 + i, b) for i in range(x[0]))
    return {"x": x, "y": y}, sum(map(mp.exp, logs)) / mp.exp(log_beta(c, d))


def _largest(arms):
    """For each arm, P(it is largest) and its mean where it is, from polynomial densities."""
    densities = []
    for a, b in arms:
        terms = [(-1) ** i * math.comb(b - 1, i) for i in range(b)]
        densities.append(np.array([0] * (a - 1) + terms, object) * a * math.comb(a + b - 1, a))

    def integral(polynomial):
        return np.array([0, *(Fraction(c) / (i + 1) for i, c in enumerate(polynomial))], object)

    for at, product in enumerate(densities):
        for other in densities[:at] + densities[at + 1 :]:
            product = np.convolve(product, integral(other))
        yield sum(integral(product)), sum(integral([0, *product]))


def prob_best(rng):
    arms = rng.integers(1, 60, (rng.integers(3, 6), 2)).tolist()
    return {"arms": arms}, [chance for chance, _ in _largest(arms)]


def expected_loss(rng):
    arms = rng.integers(1, 60, (rng.integers(2, 5), 2)).tolist()
    best = sum(part for _, part in _largest(arms))
    return {"arms": arms}, [best - Fraction(a, a + b) for a, b in arms]


KINDS = [
    *(beta_log_evidence, beta_binomial_logpmf, dirichlet_log_evidence, gamma_poisson_log_evidence),
    *(normal_inverse_gamma_log_evidence, two_means_log_bayes_factor),
    *(beta_central_interval, beta_hdi, gamma_hdi, prob_greater, prob_best, expected_loss),
]


def digits(value):
    if isinstance(value, list):
        return list(map(digits, value))
    if isinstance(value, Fraction):
        value = mp.mpf(value.numerator) / value.denominator
    return mp.nstr(value, 20)


def case(kind, number):
    inputs, answer = kind(np.random.default_rng([KINDS.index(kind), number]))
    name = kind.__name__
    return {"id": f"{name}-{number}", "kind": name, "inputs": inputs, "reference": digits(answer)}


if __name__ == "__main__":
    lines = ",\n".join(json.dumps(case(kind, n)) for kind in KINDS for n in range(CASES))
    Path(__file__).with_suffix(".json").write_text(f'{{"cases": [\n{lines}\n]}}\n')
