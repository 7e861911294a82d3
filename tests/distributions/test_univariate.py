"""Every distribution of one number, against SciPy at ordinary parameters."""

import pickle

import numpy as np
import pytest
from oracles import assert_close

import pseudocount as pc

CONTINUOUS = [
    pc.Beta(3, 7.5),
    pc.Beta(0.7, 2),
    pc.Gamma(2.5, 4),
    pc.Gamma(0.6, 0.1),
    pc.Normal(-3, 2),
    pc.StudentT(7, 1, 3),
    pc.Lomax(6, 2),
    pc.Pareto(5, 2),
    pc.BetaPrime(2.5, 6, 3),
]
DISCRETE = [
    pc.Bernoulli(0.3),
    pc.Binomial(30, 0.25),
    pc.BetaBinomial(25, 2, 3.5),
    pc.BetaBinomial(12, 0.4, 0.6),
    pc.BetaBinomial(3000, 20, 30),
    pc.NegativeBinomial(2.5, 2, 7),
    pc.BetaNegativeBinomial(4, 9.5, 7),
    pc.Categorical([0.11, 0.52, 0.02, 0.35]),
]
LEVELS = [0.001, 0.2, 0.5, 0.75, 0.999]


@pytest.mark.parametrize("ours", CONTINUOUS + DISCRETE, ids=repr)
class TestEveryDistribution:
    def test_matches_scipy(self, ours):
        theirs = ours.to_scipy()
        x = np.append(theirs.ppf(LEVELS), [-1, 0, 0.5, 1])
        assert_close([ours.mean(), ours.var()], [theirs.mean(), theirs.var()])
        assert_close(ours.ppf(LEVELS), theirs.ppf(LEVELS))
        assert_close(ours.isf(LEVELS), theirs.isf(LEVELS))
        assert_close(ours.interval(0.9), theirs.interval(0.9))
        assert_close(ours.cdf(x), theirs.cdf(x), 1e-9)
        assert_close(ours.sf(x), theirs.sf(x), 1e-8, 1e-15)
        name = "logpdf" if ours in CONTINUOUS else "logpmf"
        assert_close(getattr(ours, name)(x), getattr(theirs, name)(x))

    def test_the_mode_is_highest(self, ours):
        height = ours.logpdf if ours in CONTINUOUS else ours.logpmf
        step = 1e-4 if ours in CONTINUOUS else 1
        others = np.append(ours.ppf(LEVELS), ours.mode() + np.array([-step, step]))
        assert np.all(height(ours.mode()) >= height(others))

    def test_samples_are_seeded_and_right(self, ours):
        draws = ours.sample(20_000, rng=1)
        assert np.array_equal(draws, ours.sample(20_000, rng=np.random.default_rng(1)))
        x = ours.ppf(LEVELS)
        assert_close((draws[:, None] <= x).mean(axis=0), ours.cdf(x), 0, 0.015)

    @pytest.mark.slow
    def test_an_array_equals_a_loop(self, ours):
        many = type(ours)(*(np.stack([value] * 2) for value in ours.parameters.values()))
        assert list(many) == [ours, ours]
        assert many.sample(3, rng=0).shape == (3, 2)
        for question in ("interval", "hdi"):
            wanted = np.transpose([getattr(ours, question)(mass) for mass in (0.5, 0.9)])
            assert_close(getattr(many, question)([0.5, 0.9]), wanted)
        with pytest.raises(pc.InputError, match="one distribution"):
            many.hpd_region()

    def test_is_an_immutable_value(self, ours):
        assert {ours} == {pickle.loads(pickle.dumps(ours))}
        assert eval(repr(ours), {type(ours).__name__: type(ours)}) == ours
        with pytest.raises(AttributeError):
            setattr(ours, next(iter(ours.parameters)), 1)


@pytest.mark.parametrize("ours", CONTINUOUS, ids=repr)
def test_no_interval_is_shorter_than_the_hdi(ours):
    theirs, starts = ours.to_scipy(), np.linspace(0, 0.2, 2001)
    lower, upper = ours.hdi(0.8)
    assert_close(theirs.cdf(upper) - theirs.cdf(lower), 0.8)
    assert_close(upper - lower, np.min(theirs.ppf(starts + 0.8) - theirs.ppf(starts)), 1e-6)


@pytest.mark.parametrize("ours", DISCRETE, ids=repr)
def test_discrete_regions_against_enumeration(ours):
    counts = np.arange(3001)
    shares = ours.to_scipy().pmf(counts)
    inside = sum((counts >= low) & (counts <= high) for low, high in ours.hpd_region(0.8)) > 0
    assert shares[inside].sum() >= 0.8 > shares[inside].sum() - shares[inside].min()
    assert shares[inside].min() >= shares[~inside].max()
    lower, upper = map(int, ours.hdi(0.8))
    assert shares[lower : upper + 1].sum() >= 0.8
    assert np.convolve(shares, np.ones(upper - lower)).max() < 0.8


def test_worked_numbers():
    coins = pc.Binomial(10, 0.25)
    assert_close([coins.mean(), coins.var(), coins.pmf(2)], [2.5, 1.875, 0.2816], 0, 5e-5)


def test_priors_as_people_state_them():
    for family, ends in [
        (pc.Beta, (0.1, 0.3)),
        (pc.Beta, (1e-7, 3e-6)),
        (pc.Beta, (0.001, 0.999)),
        (pc.Gamma, (0.5, 400)),
        (pc.Normal, (-2, 5)),
    ]:
        assert_close(family.from_interval(*ends, mass=0.9).to_scipy().interval(0.9), ends, 1e-9)
    assert pc.Gamma.from_mean(3, strength=2) == pc.Gamma(6, 2)
    assert pc.Dirichlet.from_mean([0.25, 0.75], strength=8) == pc.Dirichlet([2, 6])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: pc.Beta(0, 1), "a: 0 is not a finite number above 0"),
        (lambda: pc.Beta(1, [2, np.nan]), "b, row 1: nan"),
        (lambda: pc.Beta([1, 2], [1, 2, 3]), "shapes do not match"),
        (lambda: pc.Gamma("many", 1), "shape must be numbers"),
        (lambda: pc.Normal(np.inf, 1), "mean: inf"),
        (lambda: pc.Binomial(2.5, 0.5), "trials: 2.5 is not a whole"),
        (lambda: pc.Categorical([0.5, 0.6]), "sum to 1.1"),
        (lambda: pc.Beta(1, 1).interval(95), "mass: 95"),
        (lambda: pc.Beta(1, 1).cdf(np.nan), "x: nan"),
        (lambda: pc.Beta([1, 2], 1).cdf([0.1, 0.2, 0.3]), "shapes do not match"),
        (lambda: pc.Beta.from_interval(0.5, 0.2), "must be below"),
        (lambda: pc.StudentT(1).mean(), "no mean"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(pc.InputError, match=message):
        mistake()
