"""Evidence at extreme sizes, against the textbook formulas in 60 digits."""

import numpy as np
import pytest
from oracles import assert_close, exact, extreme, log_beta, mp

import pseudocount as pc


def measurements(rng):
    centre = rng.choice([0, 1, 1e6, 1e9, 1e12])
    noise = rng.choice([0, 1e-3, 1, 1e9])
    return centre, (centre + noise * rng.normal(size=rng.choice([1, 2, 30]))).tolist()


@pytest.mark.slow
def test_binomial():
    rng = np.random.default_rng(0)
    for _ in range(300):
        (a, b), (k, rest) = extreme(rng, 2), extreme(rng, 2, whole=True)
        found = pc.BinomialModel(pc.Beta(a, b)).update(successes=k, trials=k + rest).log_evidence()
        a, b = exact(a, b)
        assert_close(found, log_beta(a + k, b + rest) - log_beta(a, b), 1e-11)


def test_multinomial():
    rng = np.random.default_rng(1)
    for size in rng.integers(2, 7, 100):
        alpha, counts = extreme(rng, size), extreme(rng, size, whole=True)
        found = pc.MultinomialModel(pc.Dirichlet(alpha)).update(counts=counts).log_evidence()
        alpha = exact(*alpha)
        wanted = sum(
            mp.loggamma(a + n) - mp.loggamma(a) for a, n in zip(alpha, counts, strict=True)
        )
        wanted -= mp.loggamma(sum(alpha) + sum(counts)) - mp.loggamma(sum(alpha))
        assert_close(found, wanted, 1e-11)


def test_poisson():
    rng = np.random.default_rng(2)
    for size in rng.integers(1, 7, 150):
        shape, rate, level, unit = extreme(rng, 4)
        exposure = unit * rng.uniform(0.5, 2, size)
        events = rng.poisson(level * exposure / unit)
        rate = rng.choice([rate, shape * unit / level])
        model = pc.PoissonModel(pc.Gamma(shape, rate)).update(events=events, exposure=exposure)
        (shape, rate), events, exposure = exact(shape, rate), exact(*events), exact(*exposure)
        wanted = sum(
            k * mp.log(e) - mp.loggamma(k + 1) for k, e in zip(events, exposure, strict=True)
        )
        wanted += shape * mp.log(rate) - (shape + sum(events)) * mp.log(rate + sum(exposure))
        assert_close(
            model.log_evidence(), wanted + mp.loggamma(shape + sum(events)) - mp.loggamma(shape)
        )


def test_normal():
    rng = np.random.default_rng(3)
    for _ in range(150):
        centre, values = measurements(rng)
        prior = [rng.choice([0, centre]), *extreme(rng, 3)]
        found = pc.NormalModel(pc.NormalInverseGamma(*prior)).update(values=values).log_evidence()
        (m, k, a, b), x, n = exact(*prior), exact(*values), len(values)
        mean = sum(x) / n
        after = b + sum((v - mean) ** 2 for v in x) / 2 + k * n / (k + n) * (mean - m) ** 2 / 2
        wanted = (
            mp.loggamma(a + n / 2) - mp.loggamma(a) + a * mp.log(b) - (a + n / 2) * mp.log(after)
        )
        assert_close(found, wanted + (mp.log(k / (k + n)) - n * mp.log(2 * mp.pi)) / 2, 1e-11)


def test_one_shared_mean_against_two():
    def log_evidence(x, noise, spread):
        precision = len(x) / noise**2 + 1 / spread**2
        return ((sum(x) / noise**2) ** 2 / precision - mp.log(precision * spread**2)) / 2

    rng = np.random.default_rng(4)
    for _ in range(150):
        (noise, spread), (centre, _) = extreme(rng, 2), measurements(rng)
        x, y = (centre + noise * rng.normal(size=n) for n in rng.integers(1, 30, 2))
        model = pc.NormalMeanModel(pc.Normal(0, spread), noise_sd=noise)
        found = model.update(values=x, by="x").update(values=y, by="y").log_bayes_factor_pooled()
        x, y, scales = exact(*x), exact(*y), exact(noise, spread)
        wanted = log_evidence(x + y, *scales) - log_evidence(x, *scales) - log_evidence(y, *scales)
        assert_close(found, wanted)
