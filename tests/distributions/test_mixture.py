"""The highest-density regions of mixtures, against quadrature and SciPy's densities."""

import numpy as np
import pytest
from scipy import integrate, stats

import pseudocount as pc

CASES = {
    "two humps": ([pc.Beta(20, 80), pc.Beta(60, 30)], [0.3, 0.7], 0.95, 2),
    "the lower hump left out": ([pc.Beta(20, 80), pc.Beta(60, 30)], [0.1, 0.9], 0.5, 1),
    "the lower hump just in": ([pc.Normal(0, 1), pc.Normal(9, 1)], [0.25, 0.75], 0.6464, 2),
    "humps that join": ([pc.Normal(0, 1), pc.Normal(3, 1)], [0.5, 0.5], 0.95, 1),
    "far apart": ([pc.Normal(0, 1e-3), pc.Normal(1e4, 1e-2)], [0.5, 0.5], 0.9, 2),
    "three": ([pc.Gamma(0.5, 1), pc.Gamma(90, 9), pc.Gamma(900, 30)], [0.3, 0.3, 0.4], 0.8, 3),
    "heavy tails": ([pc.StudentT(1, 0, 1), pc.StudentT(2, 40, 1)], [0.5, 0.5], 0.9, 2),
    "a hump on a floor": ([pc.Beta(1, 1), pc.Beta(50, 50)], [0.5, 0.5], 0.9, 1),
    "steps": ([pc.Pareto(9, 1), pc.Pareto(9, 5)], [0.5, 0.5], 0.8, 2),
}


@pytest.mark.slow
@pytest.mark.parametrize(("parts", "weights", "mass", "pieces"), CASES.values(), ids=CASES)
def test_the_region_holds_its_mass_and_is_denser_than_the_rest(parts, weights, mass, pieces):
    peers = [each.to_scipy() for each in parts]

    def density(x):
        return np.dot(weights, [each.pdf(x) for each in peers])

    region = pc.Mixture(parts, np.log(weights)).hpd_region(mass)
    assert len(region) == pieces
    assert sum(integrate.quad(density, *ends)[0] for ends in region) == pytest.approx(mass, 1e-6)
    x = np.concatenate([each.ppf(np.linspace(1e-6, 1 - 1e-6, 2000)) for each in peers])
    inside = np.any([(lower <= x) & (x <= upper) for lower, upper in region], axis=0)
    assert density(x[inside]).min() >= density(x[~inside]).max() * (1 - 1e-8)


def test_a_point_mass_comes_first():
    mixture = pc.MixtureModel(pc.BinomialModel, [0.5, pc.Beta(80, 20)], weights=[1, 3]).prior
    assert mixture.hpd_region(0.2) == [(0.5, 0.5)]
    wanted = [(0.5, 0.5), pc.Beta(80, 20).hdi(0.8)]
    np.testing.assert_allclose(mixture.hpd_region(0.85), wanted, rtol=1e-7)


def test_a_point_mass_lies_at_or_below_its_value():
    mixture = pc.MixtureModel(pc.BinomialModel, [0.3, pc.Beta(1, 1)], weights=[4, 1]).prior
    np.testing.assert_allclose([mixture.cdf(0.3), mixture.sf(0.3)], [0.86, 0.14])
    assert mixture.interval(0.5) == (0.3, 0.3)


def test_the_region_of_counts_has_the_likeliest():
    mixture = pc.Mixture([pc.Binomial(50, 0.2), pc.Binomial(50, 0.8)], np.log([0.4, 0.6]))
    chances = stats.binom.pmf(np.arange(51)[:, None], 50, [0.2, 0.8]) @ [0.4, 0.6]
    (a, b), (c, d) = np.array(mixture.hpd_region(0.9), int)
    inside = np.r_[a : b + 1, c : d + 1]
    assert 0.9 <= chances[inside].sum() < 0.9 + chances[inside].min()
    assert chances[inside].min() >= np.delete(chances, inside).max()
    lower, upper = mixture.hdi(0.5)
    assert 25 < lower < 40 < upper


def test_the_shortest_single_interval_may_lie_in_one_hump():
    mixture = pc.Mixture([pc.Normal(0, 1), pc.Normal(50, 1)], np.log([0.2, 0.8]))
    np.testing.assert_allclose(mixture.hdi(0.4), stats.norm(50).interval(0.5), rtol=1e-7)


@pytest.mark.parametrize(
    ("first", "second", "weights"),
    [
        ([1, 2], [7, 9], [0.3, 0.7]),
        (1, 9, [[0.1, 0.9], [0.8, 0.2]]),
        (1, [[7], [8], [9]], [[0.1, 0.9], [0.8, 0.2]]),
    ],
)
def test_weights_and_components_broadcast_to_independent_mixtures(first, second, weights):
    many = pc.Mixture([pc.Normal(first, 1), pc.Normal(second, 2)], np.log(weights).tolist())
    each = [many[at] for at in np.ndindex(many.batch_shape)]
    draws = many.sample(5000, 0).reshape(5000, -1)
    assert many.mean().ravel() == pytest.approx([one.mean() for one in each])
    assert many.std().ravel() == pytest.approx([one.std() for one in each])
    assert draws.mean(axis=0) == pytest.approx(many.mean().ravel(), abs=0.2)
    assert np.corrcoef(draws.T) == pytest.approx(np.eye(len(each)), abs=0.06)


def test_a_grid_of_many_priors_can_be_drawn_from():
    coin = pc.MixtureModel(pc.BinomialModel, np.linspace(0, 1, 101)).update(successes=3, trials=10)
    assert coin.posterior.sample(2000, 0).mean() == pytest.approx(1 / 3, abs=0.01)


def test_weights_must_sum_to_one():
    with pytest.raises(pc.InputError, match="sum to 1"):
        pc.Mixture([pc.Beta(1, 2), pc.Beta(2, 1)], np.log([1, 3]))
